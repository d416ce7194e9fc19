//===- Plans.cpp - Choosing a GPU strategy for each kernel ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Plans.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

using llvm::formatv;

static constexpr StringLiteral kFitsInBlock =
    "it is small enough for one block";

static void chooseStrategy(const ScatterFacts &facts, const TargetInfo &target,
                           Plan &plan) {
  if (!facts.serialReason.empty())
    return plan.add(Strategy::OneThread, facts.serialReason);
  if (facts.rows == 1)
    return plan.add(Strategy::ThreadPerChunk,
                    "no two points write the same element");
  if (facts.isInBlock)
    return plan.add(Strategy::RowByRow, kFitsInBlock);
  if (facts.rows && *facts.rows <= target.maxLoopedRows)
    return plan.add(Strategy::RowByRow,
                    formatv("it has at most {0} rows", target.maxLoopedRows));
  if (!facts.hasKeys)
    return plan.add(Strategy::RowByRow, "its rows may overlap in part");
  if (facts.overwrites)
    return plan.add(Strategy::LastWriter,
                    "only the last update of an element matters");
  if (facts.canUseSharedAtomics && facts.destBytes > 0 &&
      facts.destBytes <= target.maxSharedBinBytes)
    return plan.add(Strategy::SharedBins,
                    formatv("the order of its updates cannot matter, and the "
                            "destination has at most {0} bytes",
                            target.maxSharedBinBytes));
  if (facts.isSorted)
    return plan.add(Strategy::SortedRuns, "its indices are sorted");
  if (facts.canUseAtomics == true)
    return plan.add(Strategy::Atomics,
                    "the order of its updates cannot matter");
  if (!facts.canUseAtomics.has_value())
    plan.add(Strategy::Atomics, "its rows divide into packed atomics");
  plan.add(Strategy::Sort, "its rows may collide, and atomics would change the "
                           "result or do not exist for its type");
}

ScatterPlan cuda::planScatter(const ScatterFacts &facts,
                              const TargetInfo &target) {
  ScatterPlan plan;
  chooseStrategy(facts, target, plan);
  if (plan.getLast() != Strategy::Sort &&
      plan.getLast() != Strategy::SortedRuns)
    return plan;
  // With more rows than keys, runs are long, and most rows start none.
  if (facts.keys && facts.rows)
    plan.mapsThreadsToKeys = *facts.keys <= *facts.rows;
  plan.notes.emplace_back(
      !plan.mapsThreadsToKeys.has_value()
          ? "threads are mapped to positions or to rows, whichever are fewer "
            "at run time"
      : *plan.mapsThreadsToKeys ? "threads are mapped to positions"
                                : "threads are mapped to rows");
  return plan;
}

Plan cuda::planDense(const KernelFacts &facts) {
  if (!facts.serialReason.empty())
    return {Strategy::OneThread, facts.serialReason};
  return {Strategy::ThreadPerResult, "it reduces, or has several results"};
}

Plan cuda::planReduction(const ReductionFacts &facts) {
  if (facts.isInBlock && facts.points == 1)
    return {Strategy::OneThread, "it has one point"};
  if (facts.isInBlock && !facts.hasWarps)
    return {Strategy::OneThread, "it is in a block of one thread"};
  if (facts.isInBlock)
    return {Strategy::WarpReduction, kFitsInBlock};
  if (facts.countsForCompaction)
    return {Strategy::TileCounts, "a compaction needs the count of each tile"};
  return {Strategy::GridReduction, "it may be too large for one block"};
}

Plan cuda::planCompaction(const KernelFacts &facts) {
  if (facts.isInBlock)
    return {Strategy::OneThread, kFitsInBlock};
  return {Strategy::TileScan, "it may be too large for one block"};
}
