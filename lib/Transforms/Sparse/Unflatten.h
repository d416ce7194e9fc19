//===- Unflatten.h - Reductions of flattened tensors ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_UNFLATTEN_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_UNFLATTEN_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// If `op` flattens a tensor, makes the reductions of its result, as in
/// `abs(x.ravel()).max()`, run over the tensor's own axes. The terms keep their
/// order. Returns whether it changed anything. It erases no op.
bool unflattenReductions(Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_UNFLATTEN_H
