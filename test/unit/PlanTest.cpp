//===- PlanTest.cpp - The choice of a strategy, from facts alone ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Plans.h"
#include "Codegen/CUDA/Plans.h"

#include "gtest/gtest.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr std::nullopt_t kDynamic = std::nullopt;

/// Describes `x[ids] += v` in `f32`.
static cpu::ScatterFacts describeUpdate(StaticCount indices, StaticCount width,
                                        StaticCount destElements) {
  cpu::ScatterFacts facts;
  facts.points = indices && width ? StaticCount(*indices * *width) : kDynamic;
  facts.rowElements = facts.innermostExtent = width;
  facts.destElements = destElements;
  facts.numLoops = 2;
  facts.mayCollide = true;
  return facts;
}

static std::string choose(const cpu::ScatterFacts &facts,
                          const TargetInfo &target = TargetInfo()) {
  return cpu::planScatter(facts, target).getName();
}

static std::string choose(const cuda::ScatterFacts &facts,
                          const TargetInfo &target = TargetInfo()) {
  return cuda::planScatter(facts, target).getName();
}

TEST(CPUPlanTest, ThreadsStartAtTwoGrains) {
  EXPECT_EQ(choose(describeUpdate(1023, 64, 6400)), "plain-loops");
  EXPECT_EQ(choose(describeUpdate(1024, 64, 6400)), "hash-partition");
  EXPECT_EQ(choose(describeUpdate(1, 64, 64), TargetInfo(32)),
            "hash-partition");
  for (int64_t grain : {int64_t(0), INT64_MAX})
    EXPECT_EQ(choose(describeUpdate(1 << 30, 64, 6400), TargetInfo(grain)),
              "plain-loops");

  EXPECT_EQ(cpu::planReduction({65535}, TargetInfo()).getName(), "plain-loops");
  for (StaticCount points : {StaticCount(65536), StaticCount()})
    EXPECT_EQ(cpu::planReduction({points}, TargetInfo()).getName(),
              "partial-results");
}

TEST(CPUPlanTest, OrderIsKeptWhereItMatters) {
  cpu::ScatterFacts facts = describeUpdate(1 << 20, 64, 1 << 26);
  facts.mayCollide = false;
  facts.orderedLoop = 0;
  EXPECT_EQ(choose(facts), "plain-loops");
  facts.orderedLoop = 1;
  facts.innermostExtent = kDynamic;
  EXPECT_EQ(cpu::planScatter(facts, TargetInfo()).numSplitLoops, 1U);
  facts.hasEffects = true;
  EXPECT_EQ(choose(facts), "plain-loops");
}

TEST(CPUPlanTest, ShortInnermostLoopsStayWhole) {
  auto countSplitLoops = [](StaticCount width) {
    cpu::ScatterFacts facts = describeUpdate(1000, width, kDynamic);
    facts.mayCollide = false;
    return cpu::planScatter(facts, TargetInfo()).numSplitLoops;
  };
  EXPECT_EQ(countSplitLoops(4096), 1U);
  EXPECT_EQ(countSplitLoops(4097), 2U);
  EXPECT_EQ(countSplitLoops(kDynamic), 2U);
}

TEST(CPUPlanTest, LeadingLoopsComeBeforeSortedRuns) {
  cpu::ScatterFacts facts = describeUpdate(1 << 20, 8, 1 << 20);
  facts.isSorted = true;
  facts.numLeadingLoops = 1;
  facts.leadingPoints = 7;
  EXPECT_EQ(choose(facts), "split-runs");
  facts.leadingPoints = 8;
  EXPECT_EQ(choose(facts), "split-loops");
}

TEST(CPUPlanTest, BinsNeedASmallAndBusyDestination) {
  auto chooseOrderFree = [](StaticCount indices, StaticCount destElements) {
    cpu::ScatterFacts facts = describeUpdate(indices, 8, destElements);
    facts.isOrderFree = true;
    return choose(facts);
  };
  EXPECT_EQ(chooseOrderFree(1 << 20, 1 << 20), "private-bins");
  EXPECT_EQ(chooseOrderFree((1 << 20) - 1, 1 << 20), "stable-partition");
  EXPECT_EQ(chooseOrderFree(1 << 30, (1 << 20) + 1), "stable-partition");
  EXPECT_EQ(chooseOrderFree(1 << 20, kDynamic),
            "private-bins or stable-partition or hash-partition");
  EXPECT_EQ(
      chooseOrderFree(kDynamic, 256),
      "private-bins or stable-partition or serial-rows or hash-partition");
}

TEST(CPUPlanTest, NarrowRowsFollowTheCache) {
  constexpr int64_t kCached = 768 * 1024 / 4;
  EXPECT_EQ(choose(describeUpdate(1 << 14, 7, kCached)), "serial-rows");
  EXPECT_EQ(choose(describeUpdate(kDynamic, 7, kCached)),
            "stable-partition or serial-rows");
  EXPECT_EQ(choose(describeUpdate(1 << 14, 8, kCached)), "hash-partition");

  cpu::ScatterFacts larger = describeUpdate(1 << 14, 7, kCached + 1);
  EXPECT_EQ(cpu::planScatter(larger, TargetInfo()).getReason(),
            "the choice is made at run time: serial-rows if its rows have "
            "fewer than 8 elements and a sample shows that successive rows lie "
            "close together; otherwise hash-partition");
  TargetInfo roomy;
  roomy.maxCachedDestBytes *= 2;
  EXPECT_EQ(choose(larger, roomy), "serial-rows");
}

TEST(CPUPlanTest, RowsAreSortedForManyTasksOrForReuse) {
  constexpr int64_t kEightGrains = 8 * kDefaultGrain;
  EXPECT_EQ(choose(describeUpdate(kEightGrains - 1, 1, 256)), "serial-rows");
  EXPECT_EQ(choose(describeUpdate(kEightGrains, 1, 256)),
            "stable-partition or serial-rows");
  EXPECT_EQ(choose(describeUpdate(3 << 16, 16, 1 << 20)), "stable-partition");
  EXPECT_EQ(choose(describeUpdate((3 << 16) - 1, 16, 1 << 20)),
            "stable-partition or hash-partition");

  cpu::ScatterFacts inLoop = describeUpdate(1 << 16, 1, 256);
  inLoop.hasFixedPositions = true;
  EXPECT_EQ(choose(inLoop), "stable-partition");
  EXPECT_TRUE(cpu::planScatter(inLoop, TargetInfo()).reusesPartition);
}

TEST(CPUPlanTest, TasksShareTheTermsOfASmallProduct) {
  auto sharesTerms = [](const cpu::ProductFacts &facts) {
    return cpu::planProduct(facts, TargetInfo()).termBlocksPerTask != 0;
  };
  EXPECT_TRUE(sharesTerms({128, 128, 4096}));
  EXPECT_TRUE(sharesTerms({128, 128, kDynamic}));
  EXPECT_FALSE(sharesTerms({128, 128, 4095}));
  EXPECT_FALSE(sharesTerms({256, 256, 4096}));
  EXPECT_FALSE(sharesTerms({kDynamic, 128, 4096}));
}

TEST(CPUPlanTest, NarrowOrCostlyRowsArePrecomputed) {
  auto precomputes = [](StaticCount width, std::optional<int64_t> ops) {
    cpu::ScatterFacts facts = describeUpdate(1 << 20, width, 1 << 20);
    facts.numRowValues = 2;
    facts.numRowOps = ops;
    return cpu::planScatter(facts, TargetInfo()).precomputes;
  };
  EXPECT_TRUE(precomputes(1, 2));
  EXPECT_FALSE(precomputes(1, std::nullopt));
  EXPECT_FALSE(precomputes(8, 99));
  EXPECT_FALSE(precomputes(kDynamic, 7));
  EXPECT_TRUE(precomputes(kDynamic, 8));
}

TEST(CPUPlanTest, OnlyLargeResultsWithLongRowsBypassTheCaches) {
  auto bypasses = [](StaticCount rows, int64_t width) {
    cpu::ScatterFacts facts = describeUpdate(rows, width, kDynamic);
    facts.mayCollide = false;
    facts.onlyOverwrites = true;
    return cpu::planScatter(facts, TargetInfo()).hasNontemporalStores;
  };
  EXPECT_TRUE(bypasses(1 << 15, 256));
  EXPECT_FALSE(bypasses((1 << 15) - 1, 256));
  EXPECT_FALSE(bypasses(1 << 20, 255));
  EXPECT_FALSE(bypasses(kDynamic, 256));
}

TEST(CPUPlanTest, CompactionFollowsItsCount) {
  EXPECT_EQ(cpu::planCompaction({false, true}).getName(), "plain-loops");
  EXPECT_EQ(cpu::planCompaction({true, true}).getName(), "pack-vectors");
  EXPECT_EQ(cpu::planCompaction({true, false}).getName(), "pack-scalars");
}

TEST(CPUPlanTest, FewPositionsOfALongLineAreSelected) {
  auto choose = [](StaticCount length, std::optional<int64_t> kept) {
    return cpu::planOrder({length, length, kept}, TargetInfo()).getName();
  };
  EXPECT_EQ(choose(800, std::nullopt), "vector-sort");
  EXPECT_EQ(choose(800, 100), "vector-sort");
  EXPECT_EQ(choose(800, 99), "selection");
  EXPECT_EQ(choose(kDynamic, 99), "selection or vector-sort");
}

/// Each fact that is added selects a strategy of higher priority.
TEST(GPUPlanTest, ScatterStrategiesHaveAnOrder) {
  cuda::ScatterFacts facts;
  EXPECT_EQ(choose(facts), "linked-rows or sort");
  facts.rows = 257;
  EXPECT_EQ(choose(facts), "sort");
  facts.canUseAtomics.reset();
  EXPECT_EQ(choose(facts), "atomics or sort");
  facts.canUseAtomics = facts.canUseSharedAtomics = true;
  EXPECT_EQ(choose(facts), "atomics");
  facts.isSorted = true;
  facts.destBytes = 16385;
  EXPECT_EQ(choose(facts), "sorted-runs");
  facts.destBytes = 16384;
  EXPECT_EQ(choose(facts), "shared-bins");
  facts.overwrites = true;
  EXPECT_EQ(choose(facts), "last-writer");
  facts.rows = 32;
  EXPECT_EQ(choose(facts), "linked-rows");
  facts.rowElements = 32768;
  EXPECT_EQ(choose(facts), "row-by-row");
  EXPECT_EQ(choose(facts, TargetInfo(0)), "last-writer");
  facts.rows = 1;
  EXPECT_EQ(choose(facts), "thread-per-chunk");
  facts.serialReason = "its body has side effects";
  EXPECT_EQ(choose(facts), "one-thread");
}

TEST(GPUPlanTest, ThreadsAreMappedToTheFewerOfKeysAndRows) {
  auto mapsToKeys = [](StaticCount keys) {
    cuda::ScatterFacts facts;
    facts.rows = 1000;
    facts.keys = keys;
    return cuda::planScatter(facts, TargetInfo()).mapsThreadsToKeys;
  };
  EXPECT_EQ(mapsToKeys(1000), true);
  EXPECT_EQ(mapsToKeys(1001), false);
  EXPECT_FALSE(mapsToKeys(kDynamic).has_value());
}

TEST(GPUPlanTest, ReductionsFollowTheirPlacement) {
  cuda::ReductionFacts facts;
  EXPECT_EQ(cuda::planReduction(facts).getName(), "grid-reduction");
  EXPECT_EQ(cuda::planCompaction(facts).getName(), "tile-scan");
  facts.countsForCompaction = true;
  EXPECT_EQ(cuda::planReduction(facts).getName(), "tile-counts");
  facts.isInBlock = true;
  EXPECT_EQ(cuda::planReduction(facts).getName(), "warp-reduction");
  EXPECT_EQ(cuda::planCompaction(facts).getName(), "thread-per-point");
  facts.hasWarps = facts.hasTeams = false;
  EXPECT_EQ(cuda::planCompaction(facts).getName(), "one-thread");
  EXPECT_EQ(cuda::planReduction(facts).getName(), "one-thread");
}

TEST(GPUPlanTest, LongFoldsAndScansGetTeams) {
  cuda::FoldFacts facts;
  auto choose = [&] { return cuda::planFold(facts, TargetInfo()).getName(); };
  EXPECT_EQ(choose(), "thread-per-result or thread-per-lane");
  facts.terms = 32;
  EXPECT_EQ(choose(), "thread-per-result");
  facts.terms = 33;
  facts.isScan = true;
  EXPECT_EQ(choose(), "tree-scan");
  facts.isOrdered = true;
  EXPECT_EQ(choose(), "staged-terms");
  facts.canStage = false;
  EXPECT_EQ(choose(), "thread-per-result");
}

TEST(GPUPlanTest, ProductsAreTiledUnlessSmall) {
  cuda::ProductFacts facts;
  EXPECT_EQ(cuda::planProduct(facts).getName(),
            "thread-per-result or shared-tiles");
  facts.hasHalves = true;
  facts.isSmall = false;
  EXPECT_EQ(cuda::planProduct(facts).getName(), "tensor-cores");
  facts.isSmall = true;
  EXPECT_EQ(cuda::planProduct(facts).getName(), "thread-per-result");
}

TEST(CPUPlanTest, AFoldRunsAlongMemory) {
  cpu::FoldFacts facts;
  facts.stridedAlongResults = 1;
  facts.widestBytes = 1;
  cpu::FoldPlan plan = cpu::planFold(facts, TargetInfo());
  EXPECT_EQ(plan.getName(), "vector-of-terms");
  EXPECT_EQ(plan.lanes, 64);

  facts.stridedAlongTerms = 2;
  EXPECT_EQ(cpu::planFold(facts, TargetInfo()).getName(), "vector-of-results");
}

TEST(CPUPlanTest, AFoldKeepsItsOrder) {
  cpu::FoldFacts facts;
  facts.stridedAlongResults = 1;
  facts.lanes = 1;
  EXPECT_EQ(cpu::planFold(facts, TargetInfo()).getName(), "vector-of-results");

  facts.lanes = 16;
  facts.stridedAlongTerms = 2;
  for (int64_t grain : {int64_t(0), int64_t(1), kDefaultGrain}) {
    cpu::FoldPlan plan = cpu::planFold(facts, TargetInfo(grain));
    EXPECT_EQ(plan.lanes, 16);
    EXPECT_EQ(plan.chunkTerms, 2048);
  }
}

TEST(CPUPlanTest, LongRowsShareAVector) {
  cpu::FoldFacts facts;
  facts.stridedAlongResults = 1;
  facts.lanes = 16;
  facts.innerResults = facts.terms = 1000;
  EXPECT_EQ(cpu::planFold(facts, TargetInfo()).resultsPerStep, 1);
  facts.hasSharedLoad = true;
  EXPECT_EQ(cpu::planFold(facts, TargetInfo()).resultsPerStep, 4);
  facts.terms = 40;
  EXPECT_EQ(cpu::planFold(facts, TargetInfo()).resultsPerStep, 1);
}

TEST(CPUPlanTest, ATileFitsTheRegistersAndTheResult) {
  auto chooseTile = [](int64_t registerBytes, StaticCount rows,
                       StaticCount columns) {
    TargetInfo target;
    target.registerBytes = registerBytes;
    cpu::ProductPlan plan = cpu::planProduct({rows, columns, kDynamic}, target);
    return std::pair(int(plan.tileRows), int(plan.tileColumns));
  };
  EXPECT_EQ(chooseTile(32, kDynamic, kDynamic), std::pair(6, 16));
  EXPECT_EQ(chooseTile(64, kDynamic, kDynamic), std::pair(6, 64));
  EXPECT_EQ(chooseTile(64, kDynamic, 40), std::pair(8, 48));
  EXPECT_EQ(chooseTile(64, 2, 5), std::pair(2, 16));
}
