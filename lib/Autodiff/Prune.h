//===- Prune.h - Erases what no result needs ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_PRUNE_H
#define INDEXEDUPDATE_LIB_AUTODIFF_PRUNE_H

#include "mlir/IR/Block.h"

namespace mlir::iu {

/// Erases the ops, carries and branch results in `block` that neither its
/// terminator nor a side effect needs.
void eraseDeadValues(Block &block);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_PRUNE_H
