//===- Plan.h - The strategy of a kernel, with its reason -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A back end lowers a kernel in three steps. It gathers *facts* from the IR. A
// pure function, in CPU/Plans.cpp or CUDA/Plans.cpp, maps the facts and the
// `TargetInfo` to a plan. An emitter then builds what the plan says.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_COMMON_PLAN_H
#define INDEXEDUPDATE_LIB_CODEGEN_COMMON_PLAN_H

#include "Codegen/Common/TargetInfo.h"

namespace mlir::iu {

/// `docs/cpu.md` and `docs/gpu.md` describe each.
enum class Strategy : uint8_t {
  // For the CPU.
  PlainLoops,
  SplitLoops,
  SplitRuns,
  PrivateBins,
  StablePartition,
  SerialRows,
  HashPartition,
  PartialResults,
  PackVectors,
  PackScalars,
  VectorOfTerms,
  VectorOfResults,
  TwoPasses,
  PackedTiles,
  VectorSort,
  Selection,
  // For the GPU.
  OneThread,
  ThreadPerChunk,
  RowByRow,
  LinkedRows,
  LastWriter,
  SharedBins,
  SortedRuns,
  Atomics,
  Sort,
  ThreadPerResult,
  ThreadPerLane,
  StagedTerms,
  TreeScan,
  SharedTiles,
  TensorCores,
  ThreadPerPoint,
  WarpReduction,
  GridReduction,
  TileCounts,
  TileScan,
};

/// Returns the name in reports, such as "plain-loops".
StringRef stringifyStrategy(Strategy strategy);

struct Plan {
  struct Choice {
    Strategy strategy;
    /// A clause about the kernel, such as "its indices are sorted".
    std::string reason;
  };

  Plan() = default;
  Plan(Strategy strategy, const Twine &reason) { add(strategy, reason); }
  void add(Strategy strategy, const Twine &reason) {
    choices.push_back({strategy, reason.str()});
  }

  Strategy getFirst() const { return choices.front().strategy; }
  Strategy getLast() const { return choices.back().strategy; }
  /// Returns the names of the choices, joined by "or".
  std::string getName() const;
  std::string getReason() const;

  /// If there are several, all are emitted. At run time the first whose reason
  /// holds is taken, or else the last.
  SmallVector<Choice, 1> choices;
  /// Clauses about the plan's lesser decisions.
  SmallVector<std::string, 1> notes;
};

/// A number that is absent if it is known only at run time.
using StaticCount = std::optional<int64_t>;

/// Returns the product of `extents`, which saturates.
StaticCount getStaticProduct(ValueRange extents);
/// Returns the number of elements of `buffer`.
StaticCount getStaticSize(Value buffer);

/// A callback that the conversion calls for each kernel, after it has emitted
/// the kernel's plan and before it erases the kernel.
using PlanObserver = std::function<void(Operation *kernel, const Plan &plan)>;

std::unique_ptr<Pass>
createConvertToLoopsPass(ConvertToLoopsPassOptions options,
                         PlanObserver observer);
std::unique_ptr<Pass> createConvertToGPUPass(ConvertToGPUPassOptions options,
                                             PlanObserver observer);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_PLAN_H
