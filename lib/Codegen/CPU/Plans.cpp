//===- Plans.cpp - Choosing a CPU strategy for each kernel ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Plans.h"

#include "IR/CoreOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cpu;

using llvm::formatv;

/// Returns why `points` are known not to be worth two tasks, if they are.
static std::optional<std::string> explainOneTask(StaticCount points,
                                                 const TargetInfo &target) {
  if (target.isInsideTask)
    return "threads share the strips of rows that it and its neighbours run on";
  if (target.minTaskPoints == 0)
    return "the grain is 0";
  if (points && *points < 2 * target.minTaskPoints)
    return formatv("it has fewer than {0} points", 2 * target.minTaskPoints);
  return std::nullopt;
}

static std::string describeTasks(StaticCount points) {
  return formatv("the number of tasks is chosen at run time, from the number "
                 "of threads{0}",
                 points ? "" : " and the extents");
}

/// Adds a stable partition, and returns whether it is taken in every case.
static bool choosePartition(const ScatterFacts &facts, const TargetInfo &target,
                            ScatterPlan &plan) {
  StaticCount points = facts.points, size = facts.destElements;
  auto choose = [&](const std::string &reason, bool isCertain) {
    plan.add(Strategy::StablePartition, reason);
    return isCertain;
  };
  if (facts.hasFixedPositions) {
    plan.reusesPartition = true;
    return choose(
        formatv("its positions are the same in each turn of a loop{0}",
                points ? "" : ", and it has points for two tasks"),
        points.has_value());
  }

  int64_t minSize = (target.coreCacheBytes / facts.elementBytes) + 1;
  bool mayBeBusy =
      facts.rowElements.value_or(INT64_MAX) >= target.minWideRowElements &&
      size.value_or(minSize) >= minSize &&
      points.value_or(INT64_MAX) / target.minPartitionUses >=
          size.value_or(minSize);
  std::string busy = formatv(
      "its rows have at least {0} elements, and the destination has over {1} "
      "bytes, with at least {2} updates for each element",
      target.minWideRowElements, target.coreCacheBytes,
      target.minPartitionUses);
  if (mayBeBusy && points && size)
    return choose(busy, /*isCertain=*/true);

  if (points && *points / target.minTaskPoints < target.minPartitionTasks)
    return mayBeBusy && choose(busy, /*isCertain=*/false);
  return choose(formatv("it has at least {0} tasks{1}",
                        target.minPartitionTasks,
                        mayBeBusy ? ", or if " + busy : ""),
                /*isCertain=*/false);
}

/// Adds the choices for a scatter whose rows may collide anywhere.
static void chooseForAnyIndices(const ScatterFacts &facts,
                                const TargetInfo &target, ScatterPlan &plan) {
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

  if (choosePartition(facts, target, plan))
    return;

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
    cases.push_back(narrow + " and " +
                    (mayBeCached ? "either " + cached + " or " : "") +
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
    plan.notes.push_back(describeTasks(facts.points));

  plan.precomputes = first != Strategy::PlainLoops &&
                     first != Strategy::SplitLoops &&
                     plan.getLast() != Strategy::StablePartition &&
                     shouldPrecompute(facts, target);
  plan.findsRuns = plan.precomputes && facts.rowElements == 1 &&
                   first != Strategy::PrivateBins;
  if (plan.precomputes)
    plan.notes.emplace_back(
        "positions and values are precomputed in vectors, a block at a time");
  plan.hasNontemporalStores = shouldBypassCaches(facts, target);
  if (plan.hasNontemporalStores)
    plan.notes.emplace_back("the stores bypass the caches");
  return plan;
}

/// The fewest lanes of a vector of terms, and the unit of a block of results
/// and of a tile.
static constexpr int64_t kLeastLanes = 16;

/// Rounds `count` down to whole units, of which there is at least one.
static int64_t roundToUnits(int64_t count) {
  return std::max(count / kLeastLanes, int64_t(1)) * kLeastLanes;
}

bool cpu::fillsVectors(StaticCount extent) {
  return extent.value_or(kLeastLanes) >= kLeastLanes;
}

bool cpu::shouldTile(StaticCount points, StaticCount read, StaticCount written,
                     const TargetInfo &target) {
  return points.value_or(INT64_MAX) >= target.longLoopIterations / 4 &&
         read.value_or(2) > 1 && written.value_or(2) > 1 &&
         (fillsVectors(read) || fillsVectors(written));
}

TilePlan cpu::planTiles(const TileFacts &facts, const TargetInfo &target) {
  TilePlan plan;
  if (std::optional<std::string> reason =
          explainOneTask(facts.points, target)) {
    plan.add(Strategy::PlainLoops, *reason);
  } else {
    plan.add(Strategy::SplitLoops, "no two points write the same element");
    plan.notes.push_back(describeTasks(facts.points));
  }

  // Each column of a tile covers a few cache lines, and the rows take the rest.
  constexpr int64_t kHeight = 64;
  int64_t elements = target.maxStateBytes / facts.transposedBytes;
  plan.height = std::min(kHeight, facts.rows.value_or(kHeight));
  plan.width = std::min(roundToUnits(elements / plan.height),
                        facts.columns.value_or(INT64_MAX));
  plan.height = std::min(roundToUnits(elements / plan.width),
                         facts.rows.value_or(INT64_MAX));
  // Padding keeps the rows from sharing a few sets of the cache.
  plan.pitch = int64_t(llvm::alignTo(plan.width, kLeastLanes)) | kLeastLanes;
  plan.notes.push_back(
      formatv("it transposes, in tiles of {0} x {1}", plan.height, plan.width));
  return plan;
}

static void chooseBlocks(const FoldFacts &facts, const TargetInfo &target,
                         FoldPlan &plan) {
  // Only one lane of states is in use at a time. The others may wait in the L2
  // cache, which keeps the rows of a block long.
  constexpr int64_t kMaxWaitingLanes = 8;
  int64_t laneBytes = target.maxStateBytes *
                      std::min(plan.lanes, kMaxWaitingLanes) / plan.lanes;
  int64_t most = roundToUnits(laneBytes / facts.stateBytes);
  // A tile of transposed terms reads one stream of memory for each result.
  constexpr int64_t kMaxStreams = 32;
  if (plan.tileHeight != 0)
    most = std::min(most, kMaxStreams);
  int64_t inner = facts.innerResults.value_or(INT64_MAX);
  plan.blockResults = std::clamp<int64_t>(inner, 1, most);
  bool hasOtherWork =
      facts.outerResults >= target.minLeadingPoints ||
      (plan.chunkTerms != 0 &&
       facts.terms >= plan.chunkTerms * target.minLeadingPoints);
  plan.hasOneBlock =
      inner <= most && (inner <= target.maxUndividedResults || hasOtherWork ||
                        explainOneTask(facts.points, target));
}

static void noteTasks(StaticCount points, const TargetInfo &target,
                      Plan &plan) {
  std::optional<std::string> reason = explainOneTask(points, target);
  if (reason && !target.isInsideTask)
    reason = "it runs on one thread, since " + *reason;
  plan.notes.push_back(reason.value_or(describeTasks(points)));
}

/// Returns why a vector should hold terms of one result, if it should.
static StringRef explainVectorOfTerms(const FoldFacts &facts) {
  if (!facts.stridedAlongResults)
    return "it has one result";
  if (facts.lanes == 1 ||
      facts.stridedAlongTerms > *facts.stridedAlongResults ||
      (facts.stridedAlongTerms == *facts.stridedAlongResults &&
       !facts.isLastLoopReduced))
    return "";
  return "successive terms lie closest in memory";
}

/// A short body may be copied so many times. The copies of a long one would
/// cost more to compile than they save.
static constexpr int64_t kCopies = 4, kMaxCopiedOps = 8;

static void planVectorOfTerms(const FoldFacts &facts, const TargetInfo &target,
                              FoldPlan &plan) {
  plan.lanes = facts.lanes.value_or(
      std::max(target.vectorBytes / facts.widestBytes, kLeastLanes));
  // Several long rows at once keep more loads in flight, and share the others.
  if (facts.lanes && facts.hasSharedLoad && facts.transposedForTerms == 0 &&
      facts.numTermOps <= kMaxCopiedOps && fillsVectors(facts.innerResults) &&
      facts.terms.value_or(INT64_MAX) >=
          target.longRowBytes / facts.widestBytes)
    plan.resultsPerStep = kCopies;
  int64_t row = facts.rowTerms.value_or(0);
  if (row == 0 || row > plan.chunkTerms)
    return;
  if (!facts.lanes) {
    plan.hasWholeRows = true;
    plan.chunkTerms -= plan.chunkTerms % row;
    return;
  }
  if (facts.transposedForTerms == 0) {
    plan.hasShortRows = row <= plan.lanes / 4;
    return;
  }
  // A tile has whole rows, and enough to take a cache line from each column.
  int64_t rows =
      llvm::divideCeilSigned(target.cacheLineBytes, facts.transposedForTerms);
  int64_t terms = int64_t(llvm::alignTo(rows * row, plan.chunkTerms));
  if (terms * facts.transposedForTerms > target.coreCacheBytes / 4)
    return;
  plan.tileTerms = terms;
  plan.tileHeight = ((terms - 1) / row) + 2;
}

static void planVectorOfResults(const FoldFacts &facts,
                                const TargetInfo &target, FoldPlan &plan) {
  plan.lanes = facts.lanes.value_or(1);
  if (facts.points.value_or(INT64_MAX) <= target.longLoopIterations)
    return;
  if (facts.numTermOps <= kMaxCopiedOps) {
    int64_t rounds = facts.terms.value_or(INT64_MAX) / plan.lanes;
    plan.termsPerStep = int64_t(
        llvm::bit_floor(uint64_t(std::clamp<int64_t>(rounds, 1, kCopies))));
    plan.hasOneRound = plan.lanes > 1 && rounds < kCopies;
  }
  constexpr int64_t kTileColumnBytes = 512, kMinTileWidth = 4;
  if (plan.lanes == 1 && facts.transposedForResults != 0 &&
      fillsVectors(facts.terms) &&
      facts.innerResults.value_or(kMinTileWidth) >= kMinTileWidth)
    plan.tileHeight =
        roundToUnits(kTileColumnBytes / facts.transposedForResults);
  // Still shorter rows would ask for each cache line too often.
  plan.prefetchesRows =
      plan.tileHeight == 0 && !fillsVectors(facts.innerResults) &&
      *facts.innerResults * facts.widestBytes >= target.cacheLineBytes / 4;
}

FoldPlan cpu::planFold(const FoldFacts &facts, const TargetInfo &target) {
  FoldPlan plan;
  plan.chunkTerms = FoldOp::kChunkTerms;
  if (!facts.lanes)
    plan.chunkTerms =
        int64_t(llvm::bit_floor(uint64_t(target.unorderedChunkTerms)));
  if (StringRef reason = explainVectorOfTerms(facts); !reason.empty()) {
    plan.add(Strategy::VectorOfTerms, reason);
    planVectorOfTerms(facts, target, plan);
  } else {
    plan.add(Strategy::VectorOfResults,
             facts.lanes == 1 ? "the terms of a result are added one by one"
                              : "successive results lie closest in memory");
    planVectorOfResults(facts, target, plan);
  }
  // Lanes that get no term change nothing.
  while (plan.lanes > 1 && facts.terms && *facts.terms <= plan.lanes / 2)
    plan.lanes /= 2;
  chooseBlocks(facts, target, plan);
  noteTasks(facts.points, target, plan);
  if (plan.tileHeight != 0)
    plan.notes.emplace_back("it transposes its terms, in tiles");
  return plan;
}

FoldPlan cpu::planScan(const FoldFacts &facts, const TargetInfo &target) {
  FoldPlan plan;
  if (facts.innerResults == 1 && facts.outerResults == 1 &&
      facts.isAssociative && !explainOneTask(facts.points, target))
    plan.add(Strategy::TwoPasses, "it is one line of integers");
  else if (facts.innerResults == 1)
    plan.add(Strategy::SplitLoops, "it runs along its last axis");
  else
    plan.add(Strategy::VectorOfResults, "its lines lie side by side in memory");
  chooseBlocks(facts, target, plan);
  noteTasks(facts.points, target, plan);
  return plan;
}

ProductPlan cpu::planProduct(const ProductFacts &facts,
                             const TargetInfo &target) {
  ProductPlan plan;
  plan.add(Strategy::PackedTiles, "it is a matrix product");
  if (target.isInsideTask)
    noteTasks(/*points=*/std::nullopt, target, plan);
  plan.lanes = target.registerBytes / facts.elementBytes;

  // The sums take three quarters of the registers. Of the tiles that do so,
  // take the one that wastes the least on padding and on loads.
  int64_t numSums = target.getNumRegisters() * 3 / 4;
  constexpr int64_t kMaxTileRows = 12;
  auto countTiles = [](StaticCount extent, int64_t tile) {
    constexpr int64_t kAssumedExtent = 3 << 10;
    return llvm::divideCeilSigned(
        std::clamp<int64_t>(extent.value_or(kAssumedExtent), 1, INT32_MAX),
        tile);
  };
  double least = INFINITY;
  for (int64_t vectors = 1; vectors <= numSums / 6; ++vectors) {
    int64_t panels =
        countTiles(facts.rows, std::min(numSums / vectors, kMaxTileRows));
    int64_t rows = countTiles(facts.rows, panels);
    double cost = double(panels) *
                  double(countTiles(facts.columns, vectors * plan.lanes)) *
                  double((4 * rows * vectors) + rows + vectors);
    if (cost >= least)
      continue;
    least = cost;
    plan.tileRows = rows;
    plan.tileColumns = vectors * plan.lanes;
  }

  auto chooseBlock = [&](StaticCount extent, int64_t tile, int64_t most) {
    int64_t tiles = std::max<int64_t>(most / tile, 1);
    return tile * (extent ? std::min(tiles, countTiles(extent, tile)) : tiles);
  };
  plan.blockRows =
      chooseBlock(facts.rows, plan.tileRows, target.productBlockRows);
  plan.blockColumns =
      chooseBlock(facts.columns, plan.tileColumns,
                  target.productBlockRowBytes / facts.elementBytes);

  // Tasks that shared so small a result would each pack a whole factor.
  constexpr int64_t kMinBlocksPerTask = 3;
  int64_t sumsBytes = plan.blockRows * plan.blockColumns * facts.elementBytes;
  if (target.minTaskPoints != 0 && facts.batches == 1 &&
      facts.rows.value_or(INT64_MAX) <= plan.blockRows &&
      facts.columns.value_or(INT64_MAX) <= plan.blockColumns &&
      facts.terms.value_or(INT64_MAX) >= target.minSharedTerms &&
      sumsBytes <= target.maxBlockSumsBytes / kMinBlocksPerTask) {
    plan.termBlocksPerTask = target.maxBlockSumsBytes / sumsBytes;
    plan.notes.emplace_back(
        "its result is small, so tasks share the blocks of terms");
  }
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
  Plan plan(Strategy::PartialResults,
            "it is large, and its result does not depend on the order");
  plan.notes.push_back(describeTasks(facts.points));
  return plan;
}

Plan cpu::planCompaction(const CompactionFacts &facts) {
  if (!facts.hasPartialCounts)
    return {Strategy::PlainLoops, "its count is computed by one thread"};
  if (!facts.canPack)
    return {Strategy::PackScalars,
            "its count is computed by tasks, but vectors cannot store its "
            "elements"};
  return {Strategy::PackVectors,
          "each task has counted its own share, and so knows where to write"};
}

Plan cpu::planOrder(const OrderFacts &facts, const TargetInfo &target) {
  Plan plan;
  if (facts.kept && *facts.kept < facts.lineLength.value_or(INT64_MAX) /
                                      target.minKeysPerSelected)
    plan.add(
        Strategy::Selection,
        formatv("only {0} positions of a long line are read", *facts.kept));
  if (plan.choices.empty() || !facts.lineLength)
    plan.add(Strategy::VectorSort, "much of each line is read");
  noteTasks(facts.points, target, plan);
  return plan;
}
