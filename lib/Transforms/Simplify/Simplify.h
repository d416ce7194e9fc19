//===- Simplify.h - What the passes of the stage share --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// Points each `tensor.dim` under `root` at the earliest tensor of that shape,
/// and merges equal reshapes, so rewrites can compare SSA values and count
/// uses.
void unifyShapes(Operation *root);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_SIMPLIFY_H
