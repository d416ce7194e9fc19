//===- IndexingMaps.h - What linalg's verifier lets through ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_UTILS_INDEXINGMAPS_H
#define INDEXEDUPDATE_LIB_UTILS_INDEXINGMAPS_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// Reports a linalg op in `root` whose indexing maps divide by a number that is
/// not positive. Upstream accepts one on dynamic shapes, but cannot flatten or
/// expand it, so a pass that does either must call this first.
LogicalResult verifyIndexingMaps(Operation *root);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_UTILS_INDEXINGMAPS_H
