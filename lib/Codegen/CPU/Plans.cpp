//===- Plans.cpp - Choosing a CPU strategy for each kernel ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Plans.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cpu;

using llvm::formatv;

/// Returns why `points` are known not to be worth two tasks, if they are.
static std::optional<std::string> explainOneTask(StaticCount points,
                                                 const TargetInfo &target) {
  if (target.minTaskPoints == 0)
    return "the grain is 0";
  if (points && *points < 2 * target.minTaskPoints)
    return formatv("it has fewer than {0} points", 2 * target.minTaskPoints);
  return std::nullopt;
}

static std::string describeTasks(StaticCount points, const TargetInfo &target) {
  return formatv("the number of tasks is chosen at run time, from the number "
                 "of threads{0}",
                 points ? "" : " and the extents");
}

/// Adds the choices for a scatter whose rows may collide anywhere.
static void chooseForAnyIndices(const ScatterFacts &facts,
                                const TargetInfo &target, Plan &plan) {
  StaticCount points = facts.points, size = facts.destElements;
  int64_t minUpdates = 2 * target.minUpdatesPerBin;
  if (facts.isOrderFree && size.value_or(0) <= target.maxBinElements &&
      (!points || *points / minUpdates >= size.value_or(0))) {
    plan.add(Strategy::PrivateBins,
             formatv("the order of its updates cannot matter, and {0}the "
                     "destination has at most {1} elements, with at least {2} "
                     "updates each",
                     points ? "" : "it has points for two tasks, and ",
                     target.maxBinElements, minUpdates));
    if (points && size)
      return;
  }

  // Narrow rows are cheaper to update than to assign to a task, unless the
  // update misses the cache.
  bool mayBeNarrow = facts.rowElements.value_or(0) < target.minWideRowElements;
  bool mayBeCached =
      size.value_or(0) <= target.maxCachedDestBytes / facts.elementBytes;
  std::string narrow = formatv("its rows have fewer than {0} elements",
                               target.minWideRowElements);
  std::string cached = formatv("the destination has at most {0} bytes",
                               target.maxCachedDestBytes);
  if (facts.rowElements && mayBeNarrow && size && mayBeCached)
    return plan.add(Strategy::SerialRows, narrow + " and " + cached);

  SmallVector<std::string> cases;
  if (!points)
    cases.push_back(*explainOneTask(0, target));
  if (mayBeNarrow)
    cases.push_back(narrow + " and " + (mayBeCached ? cached + " or " : "") +
                    "a sample shows that successive rows lie close together");
  if (!cases.empty())
    plan.add(Strategy::SerialRows, llvm::join(cases, ", or if "));
  plan.add(Strategy::HashPartition,
           formatv("its rows may collide, and have at least {0} elements",
                   target.minWideRowElements));
}

static void chooseStrategy(const ScatterFacts &facts, const TargetInfo &target,
                           ScatterPlan &plan) {
  auto splitLoops = [&](size_t count, const Twine &reason) {
    plan.numSplitLoops = count;
    plan.add(Strategy::SplitLoops, reason);
  };
  if (facts.hasEffects)
    return plan.add(Strategy::PlainLoops, "its body has side effects");
  if (std::optional<std::string> reason = explainOneTask(facts.points, target))
    return plan.add(Strategy::PlainLoops, *reason);
  if (facts.orderedLoop == 0U)
    return plan.add(Strategy::PlainLoops,
                    "its outermost loop reads what later iterations overwrite");
  if (facts.orderedLoop)
    return splitLoops(*facts.orderedLoop,
                      "only an inner loop has to run in order");
  if (!facts.mayCollide) {
    // A short innermost loop stays whole, so that its bounds stay constant.
    bool keepsInnermost = facts.numLoops > 1 && facts.innermostExtent &&
                          *facts.innermostExtent <= target.longLoopIterations;
    return splitLoops(facts.numLoops - (keepsInnermost ? 1 : 0),
                      "no two points write the same element");
  }
  if (!facts.leadingPoints || *facts.leadingPoints >= target.minLeadingPoints)
    return splitLoops(facts.numLeadingLoops,
                      "its outer loops write separate slices");
  if (facts.isSorted)
    return plan.add(Strategy::SplitRuns, "its indices are sorted");
  chooseForAnyIndices(facts, target, plan);
}

/// Precomputing saves time if loading a row's operands is most of the work, as
/// it is for narrow rows, or if they take much arithmetic.
static bool shouldPrecompute(const ScatterFacts &facts,
                             const TargetInfo &target) {
  // The ops that load an index, and add the extent if it is negative.
  constexpr int64_t kPlainIndexOps = 5;
  if (!facts.numRowOps || facts.numRowValues > target.maxPrecomputedValues)
    return false;
  if (facts.rowElements)
    return *facts.rowElements < target.minWideRowElements;
  return *facts.numRowOps > kPlainIndexOps + facts.numRowValues;
}

/// A result that outgrows the caches is evicted before its next use, so there
/// is no gain in fetching the lines that it overwrites.
static bool shouldBypassCaches(const ScatterFacts &facts,
                               const TargetInfo &target) {
  return facts.onlyOverwrites && !facts.hasEffects &&
         facts.innermostExtent >= target.longRowBytes / facts.elementBytes &&
         facts.points >= target.sharedCacheBytes / facts.elementBytes;
}

ScatterPlan cpu::planScatter(const ScatterFacts &facts,
                             const TargetInfo &target) {
  ScatterPlan plan;
  chooseStrategy(facts, target, plan);
  Strategy first = plan.getFirst();
  if (first != Strategy::PlainLoops &&
      (first != Strategy::SerialRows || plan.choices.size() > 1))
    plan.notes.push_back(describeTasks(facts.points, target));

  plan.precomputes = first != Strategy::PlainLoops &&
                     first != Strategy::SplitLoops &&
                     shouldPrecompute(facts, target);
  if (plan.precomputes)
    plan.notes.emplace_back(
        "positions and values are precomputed in vectors, a block at a time");
  plan.hasNontemporalStores = shouldBypassCaches(facts, target);
  if (plan.hasNontemporalStores)
    plan.notes.emplace_back("the stores bypass the caches");
  return plan;
}

Plan cpu::planDense(const DenseFacts &facts) {
  if (facts.hasEffects)
    return {Strategy::PlainLoops, "its body has side effects"};
  if (facts.numOutputs != 1)
    return {Strategy::PlainLoops,
            formatv("it has {0} results", facts.numOutputs)};
  if (!facts.hasParallelLoop)
    return {Strategy::PlainLoops, "it reduces to one element, in order"};
  return {Strategy::PlainLoops, "its points may write the same element"};
}

Plan cpu::planReduction(const ReductionFacts &facts, const TargetInfo &target) {
  if (std::optional<std::string> reason = explainOneTask(facts.points, target))
    return {Strategy::PlainLoops, *reason};
  if (!facts.isInFunction)
    return {Strategy::PlainLoops, "it is not in a function"};
  Plan plan(Strategy::PartialResults, "integers can be reduced in any order");
  plan.notes.push_back(describeTasks(facts.points, target));
  return plan;
}

Plan cpu::planCompaction(const CompactionFacts &facts) {
  if (!facts.hasPartialCounts)
    return {Strategy::PlainLoops, "its count is computed by one thread"};
  if (!facts.canPack)
    return {Strategy::PackScalars,
            "its count is computed by tasks, but vectors cannot store its "
            "elements"};
  return {Strategy::PackVectors, "its count is computed by tasks"};
}
