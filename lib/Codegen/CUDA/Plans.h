//===- Plans.h - Choosing a GPU strategy for each kernel ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_PLANS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_PLANS_H

#include "Codegen/Common/Plan.h"

namespace mlir::iu::cuda {

/// What is known of every kernel.
struct KernelFacts {
  /// Why its points must run in order, from `findSerialReason`; or empty.
  StringRef serialReason;
  /// Whether `Placement` has put it in a single block, and not in a grid.
  bool isInBlock = false;
  /// Whether its threads can work together: a single block may have too few.
  bool hasTeams = true;
};

/// Describes an `iu.scatter`. A *row* is what one point of the index loops
/// updates; with `unique`, the whole scatter is one row. A row's *key* numbers
/// its position in the destination.
struct ScatterFacts : KernelFacts {
  StaticCount rows, rowElements, keys, destBytes;
  /// Whether two rows either have the same key or do not overlap.
  bool hasKeys = true;
  /// Whether rows with the same key are adjacent.
  bool isSorted = false;
  /// Whether the combiner ignores the old element.
  bool overwrites = false;
  /// Whether the order of updates cannot matter and atomics can apply them.
  /// Absent if that depends on a dynamic row length, as for pairs of `f16`.
  std::optional<bool> canUseAtomics = false;
  bool canUseSharedAtomics = false;
  /// Whether a team can load a run's values for the thread that applies them.
  bool canStage = false;
};

struct ScatterPlan : Plan {
  /// For runs of equal keys, whether threads are mapped to keys or to rows.
  /// Absent if the counts are compared at run time.
  std::optional<bool> mapsThreadsToKeys;
  /// Whether long runs are left to teams.
  bool stagesLongRuns = false;
};

/// Returns whether each thread is to visit all rows of a scatter, in order.
bool hasFewRows(StaticCount rows, StaticCount rowElements,
                const TargetInfo &target);

ScatterPlan planScatter(const ScatterFacts &facts, const TargetInfo &target);

/// Describes an `iu.fold`, an `iu.scan`, or a `linalg` op that reduces.
struct FoldFacts : KernelFacts {
  StaticCount terms;
  bool isScan = false;
  /// Whether terms must be merged one by one, and not in lanes or in a tree.
  bool isOrdered = false;
  /// Whether its terms can be passed through shared memory.
  bool canStage = true;
};

Plan planFold(const FoldFacts &facts, const TargetInfo &target);

/// A product is *small* if it has fewer terms than this, or else fewer results
/// for each batch and only one block of terms. These decide whether tensor
/// cores round its sums, so they are not tuned for a target.
inline constexpr int64_t kMinTiledTerms = 16, kMinTiledResults = 64;

/// Describes an `iu.contract`.
struct ProductFacts : KernelFacts {
  /// Absent if that depends on dynamic extents.
  std::optional<bool> isSmall;
  /// Whether both factors are `f16`, or both `bf16`.
  bool hasHalves = false;
};

Plan planProduct(const ProductFacts &facts);

/// Describes an `iu.reduce`.
struct ReductionFacts : KernelFacts {
  StaticCount points;
  /// Whether its block has whole warps, and not a single thread.
  bool hasWarps = true;
  /// Whether it is the count of an `iu.compact` over the same points.
  bool countsForCompaction = false;
};

Plan planReduction(const ReductionFacts &facts);

Plan planCompaction(const KernelFacts &facts);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_PLANS_H
