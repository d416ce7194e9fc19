//===- Partitioner.h - Rewrites ops to work on shards ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_PARTITIONER_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_PARTITIONER_H

#include "Transforms/Sharding/Ranks.h"
#include "Transforms/Sharding/ShardingAnalysis.h"

namespace mlir::iu {

/// Rewrites the functions of an analysis. Each sharded value first gets the
/// type of a shard, and then the ops are mended in order.
///
/// An operand that is not sharded, but meets all rows of one that is, must be
/// the same on all ranks. Otherwise the result would depend on who owns a row.
class Partitioner {
public:
  explicit Partitioner(ShardingAnalysis &analysis) : analysis(analysis) {}

  void run();

private:
  /// The owner of each row that a subscript selects, and its place there.
  struct Targets {
    Value owners, places;
    /// Whether the selection is one row, for which the two have one element.
    bool isSingle;
  };
  struct KnownTargets {
    Block *block;
    Access access;
    Sharding sharding;
    size_t rowRank;
    SmallVector<int64_t> keyShape;
    Targets targets;
  };

  // Partition.cpp
  void rewrite(func::FuncOp function);
  void rewrite(Operation *op);
  void rewriteControlFlow(Operation *op);
  void replace(Operation *op, ValueRange values);
  /// Builds the extent of the first axis, on all ranks together.
  static Value buildExtent(TensorBuilder &b, const Sharding &sharding);
  /// Requires that the scalars that the regions of `op` use are the same.
  static void requireSameCaptures(TensorBuilder &b, Operation *op);

  // Dense.cpp
  void rewriteDense(linalg::LinalgOp op, unsigned rowLoop, Value shard);
  void rewriteExpansion(Operation *op);
  /// Has `use` take this rank's rows. `like` is a sharded value of that extent.
  void conform(OpOperand &use, Value like);
  Value takeOwnRows(TensorBuilder &b, Value whole, Value like, Value count);

  // Indexed.cpp
  void rewriteLocal(IndexedOpInterface op);
  /// For a read as by `take_along_axis`, whose indices are sharded too.
  void rewriteAlongRows(AtOp op, Value shard);
  void rewriteRemote(IndexedOpInterface op);
  Targets findTargets(TensorBuilder &b, IndexedOpInterface op, size_t rowRank);

  ShardingAnalysis &analysis;
  SmallVector<KnownTargets, 0> knownTargets;
};

/// Returns `type` with a first extent that is not known.
RankedTensorType getShardType(Type type);

/// Builds the results on all ranks of `op`, a reduction that the analysis
/// has accepted, and whose inputs are
/// shards.
SmallVector<Value> reduceAcrossRanks(linalg::LinalgOp op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_PARTITIONER_H
