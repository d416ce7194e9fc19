//===- ExpandDenseOps.h - Simpler forms of dense ops ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_LEGALIZE_EXPANDDENSEOPS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_LEGALIZE_EXPANDDENSEOPS_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// Applies the rewrites of `iu-expand-dense-ops` to the ops under `root`.
void expandDenseOps(Operation *root);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_LEGALIZE_EXPANDDENSEOPS_H
