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

static constexpr StringLiteral kHasNoTeam = "it is in a block of few threads";

bool cuda::hasFewRows(StaticCount rows, StaticCount rowElements,
                      const TargetInfo &target) {
  bool areWide = rowElements >= target.minWideLoopedElements;
  return rows &&
         *rows <= (areWide ? target.maxWideLoopedRows : target.maxLoopedRows);
}

static void chooseStrategy(const ScatterFacts &facts, const TargetInfo &target,
                           Plan &plan) {
  if (!facts.serialReason.empty())
    return plan.add(Strategy::OneThread, facts.serialReason);
  if (facts.rows == 1)
    return plan.add(Strategy::ThreadPerChunk,
                    "no two points write the same element");
  if (!facts.hasKeys || hasFewRows(facts.rows, facts.rowElements, target))
    return plan.add(Strategy::RowByRow, "it has few rows for their length");
  if (!facts.hasTeams)
    return plan.add(Strategy::RowByRow, kHasNoTeam);
  std::string fitsInTeam =
      formatv("it has at most {0} rows", target.maxThreadSteps);
  if (facts.isInBlock || (facts.rows && *facts.rows <= target.maxThreadSteps))
    return plan.add(Strategy::LinkedRows, fitsInTeam);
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
  else if (!facts.rows)
    plan.add(Strategy::LinkedRows, fitsInTeam);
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
  plan.stagesLongRuns =
      facts.canStage && (!facts.rows || *facts.rows > target.maxRunRows);
  if (plan.stagesLongRuns)
    plan.notes.push_back(
        formatv("a run of more than {0} rows is staged in shared memory",
                target.maxRunRows));
  return plan;
}

Plan cuda::planFold(const FoldFacts &facts, const TargetInfo &target) {
  std::string isShort =
      formatv("it has at most {0} terms", target.maxSerialTerms);
  if (facts.terms && *facts.terms <= target.maxSerialTerms)
    return {Strategy::ThreadPerResult, isShort};
  if (!facts.hasTeams)
    return {Strategy::ThreadPerResult, kHasNoTeam};
  if (!facts.canStage)
    return {Strategy::ThreadPerResult,
            "its terms cannot be passed through shared memory"};
  Plan plan;
  if (!facts.terms)
    plan.add(Strategy::ThreadPerResult, isShort);
  if (facts.isOrdered)
    plan.add(Strategy::StagedTerms, "its terms must be merged one by one");
  else if (facts.isScan)
    plan.add(Strategy::TreeScan, "the grouping of its terms cannot matter");
  else
    plan.add(Strategy::ThreadPerLane, "its terms can be merged in lanes");
  return plan;
}

Plan cuda::planProduct(const ProductFacts &facts) {
  Plan plan;
  if (facts.isSmall != false)
    plan.add(Strategy::ThreadPerResult, "it is too small to fill a tile");
  if (facts.isSmall == true)
    return plan;
  if (!facts.hasTeams)
    return {Strategy::ThreadPerResult, kHasNoTeam};
  if (facts.hasHalves)
    plan.add(Strategy::TensorCores, "its factors have 16 bits");
  else
    plan.add(Strategy::SharedTiles, "each factor serves many results");
  return plan;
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
  if (!facts.hasTeams)
    return {Strategy::OneThread, kHasNoTeam};
  if (facts.isInBlock)
    return {Strategy::ThreadPerPoint, kFitsInBlock};
  return {Strategy::TileScan, "it may be too large for one block"};
}
