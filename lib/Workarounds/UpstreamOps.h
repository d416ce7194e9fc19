//===- UpstreamOps.h - What upstream's verifiers let through --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_WORKAROUNDS_UPSTREAMOPS_H
#define INDEXEDUPDATE_LIB_WORKAROUNDS_UPSTREAMOPS_H

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"
#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// Reports an op in `root` whose indexing maps divide by a number that is not
/// positive, or whose reassociation names an axis that does not exist. A pass
/// that looks into either must call this first.
LogicalResult verifyUpstreamOps(Operation *root);

/// Makes each `dim` op in `root` ask for axis 0 in place of one that is out of
/// range. Upstream's patterns crash if such an axis is or becomes a constant,
/// even behind a check.
void clampAxes(Operation *root);

/// Builds a `memref.collapse_shape`. Upstream's builder takes the product of
/// `?` and 0 to be 0, which its verifier refuses.
Value collapseBuffer(ImplicitLocOpBuilder &b, Value buffer,
                     ArrayRef<ReassociationIndices> groups);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_WORKAROUNDS_UPSTREAMOPS_H
