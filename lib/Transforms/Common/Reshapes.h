//===- Reshapes.h - Positions on both sides of a reshape ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_RESHAPES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_RESHAPES_H

#include "Builders/IndexBuilder.h"
#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"

namespace mlir::iu {

/// Maps a `position` in the result of an `expand_shape`, which has the extents
/// `sizes`, to the position in its source.
inline SmallVector<Value> linearizeGroups(IndexBuilder &b,
                                          ArrayRef<ReassociationIndices> groups,
                                          ValueRange position,
                                          ValueRange sizes) {
  return llvm::map_to_vector(groups, [&](const ReassociationIndices &group) {
    return b.linearize(position.slice(group.front(), group.size()),
                       sizes.slice(group.front(), group.size()));
  });
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_RESHAPES_H
