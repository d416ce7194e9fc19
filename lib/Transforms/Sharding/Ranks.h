//===- Ranks.h - Builds what every rank computes alike --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_RANKS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_RANKS_H

#include "Transforms/Common/Access.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Marks a result of a partitioned function that is this rank's shard.
inline constexpr StringLiteral kShardAttrName = "iu.shard";

inline bool isSharded(func::FuncOp function, unsigned argument) {
  return bool(function.getArgAttr(argument, IUDialect::kShardedAttrName));
}

/// Returns whether all ranks must call `function` together, since it has a
/// sharded argument or reaches an `iu.all_sum`.
bool isCollective(func::FuncOp function);

/// Build the number of this rank, and the number of ranks.
Value buildRank(TensorBuilder &b);
Value buildNumRanks(TensorBuilder &b);

/// Has the call fail unless `array` has the same bits on all ranks.
void requireSame(TensorBuilder &b, Value array);

/// Builds a list that has `array` once for each rank.
Value repeatForRanks(TensorBuilder &b, Value array);

/// Returns the access that takes the elements with these row-major `numbers`
/// from the leading axes of a tensor, whose extents are `extents`.
Access selectNumbers(TensorBuilder &b, Value numbers, ValueRange extents);
/// Likewise, for the rows of `shard`, which have `rowRank` axes.
Access selectPlaces(TensorBuilder &b, Value shard, Value places,
                    size_t rowRank);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_RANKS_H
