//===- Plans.h - Choosing a CPU strategy for each kernel ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_PLANS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_PLANS_H

#include "Codegen/Common/Plan.h"

namespace mlir::iu::cpu {

/// Describes an `iu.scatter`, leaving out its loops of extent 1. A *row* is
/// what one point of the index loops updates. Elementwise ops become scatters.
struct ScatterFacts {
  StaticCount points, rowElements, innermostExtent, destElements;
  int64_t elementBytes = 4;
  size_t numLoops = 1;
  /// The loops in front of the first index loop, and their points.
  size_t numLeadingLoops = 0;
  StaticCount leadingPoints = 1;
  /// Which loop must run in order, if any.
  std::optional<size_t> orderedLoop;
  /// Whether two points may update one element.
  bool mayCollide = false;
  bool isSorted = false;
  /// Whether the combiner may fail or print.
  bool hasEffects = false;
  /// Whether the updates may be applied in any order and grouping.
  bool isOrderFree = false;
  /// Whether the positions are the same in every turn of a loop around it.
  bool hasFixedPositions = false;
  /// Whether it has no index loop, and never reads the destination.
  bool onlyOverwrites = false;
  /// The values that depend on the row alone, and the ops that compute them.
  /// The latter count is absent if those ops cannot be vectorized.
  int64_t numRowValues = 0;
  std::optional<int64_t> numRowOps;
};

struct ScatterPlan : Plan {
  /// For `SplitLoops`, how many of the outer loops the tasks share.
  size_t numSplitLoops = 0;
  /// Whether the strategy uses `PrecomputedValues`.
  bool precomputes = false;
  /// Whether it looks for blocks of those that all update one element.
  bool findsRuns = false;
  /// Whether a `StablePartition` is made once for all turns of a loop.
  bool reusesPartition = false;
  bool hasNontemporalStores = false;
};

ScatterPlan planScatter(const ScatterFacts &facts, const TargetInfo &target);

/// Returns whether a loop of `extent` is worth running innermost.
bool fillsVectors(StaticCount extent);

/// Returns whether a map should work on tiles, given the extents of the two
/// loops along which it reads and writes.
bool shouldTile(StaticCount points, StaticCount read, StaticCount written,
                const TargetInfo &target);

/// Describes such a map. Vectors run along the `columns`.
struct TileFacts {
  StaticCount points, rows, columns;
  /// The bytes that are transposed for each point.
  int64_t transposedBytes = 4;
};

struct TilePlan : Plan {
  /// The rows of a buffer for a tile lie `pitch` elements apart.
  int64_t height = 1, width = 1, pitch = 1;
};

TilePlan planTiles(const TileFacts &facts, const TargetInfo &target);

/// Describes an `iu.fold` or an `iu.scan`.
struct FoldFacts {
  StaticCount points, terms;
  /// The lanes that the op demands, unless the order of terms cannot matter.
  std::optional<int64_t> lanes;
  /// The bytes of a whole state, and of the widest scalar that is loaded for a
  /// term or is part of a state.
  int64_t stateBytes = 8, widestBytes = 8;
  /// How many loads are not contiguous along the last reduced loop, and along
  /// the best kept loop, if there is a kept loop.
  int64_t stridedAlongTerms = 0;
  std::optional<int64_t> stridedAlongResults;
  bool isLastLoopReduced = true;
  /// Whether the inner results share a load, as in a matrix times a vector.
  bool hasSharedLoad = false;
  /// Whether the terms of a scan may be merged in any grouping.
  bool isAssociative = false;
  /// The ops that compute a term, and vary along a vector of results.
  int64_t numTermOps = 1;
  /// The results that a vector of results runs along, and all the others.
  StaticCount innerResults = 1, outerResults = 1;
  /// The extent of the last reduced loop, if there are several.
  StaticCount rowTerms;
  /// The bytes of a term that can be transposed for a vector of terms, and for
  /// one of results.
  int64_t transposedForTerms = 0, transposedForResults = 0;
};

struct FoldPlan : Plan {
  int64_t lanes = 1, chunkTerms = 0;
  /// The most inner results that a task works on at once.
  int64_t blockResults = 1;
  /// Whether one block has all inner results, whatever the number of tasks.
  bool hasOneBlock = true;
  /// How many terms a vector of results takes for each load of its states.
  int64_t termsPerStep = 1;
  /// How many results take their vectors of terms in one loop.
  int64_t resultsPerStep = 1;
  /// Whether a vector of results takes all the terms of a lane in one step.
  bool hasOneRound = false;
  /// Whether each step prefetches, since its results are too few for a loop.
  bool prefetchesRows = false;
  /// Whether the rows of terms would fill so little of a vector that each term
  /// goes to its lane by itself.
  bool hasShortRows = false;
  /// Whether each chunk is whole rows of terms.
  bool hasWholeRows = false;
  /// The rows of a tile of transposed loads, or 0 if there is none.
  int64_t tileHeight = 0;
  /// For a vector of terms, those that one tile serves. They are whole chunks.
  int64_t tileTerms = 0;
};

FoldPlan planFold(const FoldFacts &facts, const TargetInfo &target);
FoldPlan planScan(const FoldFacts &facts, const TargetInfo &target);

/// Describes an `iu.contract` as a batch of matrix products.
struct ProductFacts {
  StaticCount rows, columns, terms;
  int64_t elementBytes = 4;
  StaticCount batches = 1;
};

/// A *tile* of the result is summed in registers. A *block* of the result is
/// whole tiles, for which the right factor is packed once.
struct ProductPlan : Plan {
  int64_t lanes = 1, tileRows = 1, tileColumns = 1;
  int64_t blockRows = 1, blockColumns = 1;
  /// If the tasks share the blocks of terms and not the result, how many each
  /// sums before they are added up. Otherwise 0.
  int64_t termBlocksPerTask = 0;
};

ProductPlan planProduct(const ProductFacts &facts, const TargetInfo &target);

/// Describes a `linalg` op that `convertToScatter` has refused.
struct DenseFacts {
  int64_t numOutputs = 1;
  bool hasEffects = false;
  bool hasParallelLoop = false;
};

Plan planDense(const DenseFacts &facts);

/// Describes an `iu.reduce`.
struct ReductionFacts {
  StaticCount points;
  /// Partial results need a function's stack.
  bool isInFunction = true;
};

Plan planReduction(const ReductionFacts &facts, const TargetInfo &target);

/// Describes an `iu.compact`.
struct CompactionFacts {
  /// Whether its count was computed with `PartialResults`.
  bool hasPartialCounts = false;
  /// Whether the destination is contiguous, with elements of 1 to 8 bytes.
  bool canPack = false;
};

Plan planCompaction(const CompactionFacts &facts);

/// Describes an `iu.order`.
struct OrderFacts {
  StaticCount points, lineLength;
  /// How many positions of a line are needed, if not all.
  std::optional<int64_t> kept;
};

Plan planOrder(const OrderFacts &facts, const TargetInfo &target);

} // namespace mlir::iu::cpu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_PLANS_H
