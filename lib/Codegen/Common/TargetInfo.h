//===- TargetInfo.h - What code generation assumes of the machine ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_COMMON_TARGETINFO_H
#define INDEXEDUPDATE_LIB_CODEGEN_COMMON_TARGETINFO_H

#include "IndexedUpdate/Codegen/Passes.h"

namespace mlir::iu {

/// The parameters of the machine, and the thresholds that are tuned for it.
/// They affect speed alone, and are not read from the compiling machine. A
/// *point* is one iteration of a kernel's loop nest.
struct TargetInfo {
  explicit TargetInfo(int64_t grain = kDefaultGrain, unsigned chip = 80)
      : grain(std::clamp<int64_t>(grain, 0, int64_t(1) << 48)), chip(chip) {}

private:
  /// The user's `grain` option. Several thresholds are proportional to it, so
  /// that with a small grain, small inputs reach every strategy.
  int64_t grain;

  /// Shrinks the size of a block along with the grain.
  int64_t scale(int64_t size) const {
    return grain == 0 || grain >= kDefaultGrain
               ? size
               : std::max<int64_t>(size * grain / kDefaultGrain, 1);
  }

public:
  // The CPU.
  int64_t cacheLineBytes = 64;
  int64_t pageBytes = 4096;
  /// LLVM splits vectors that are wider than the CPU's registers.
  int64_t vectorBytes = 64;
  /// The CPU's own vector registers, which alone are read from the machine.
  int64_t registerBytes = 32;
  int64_t getNumRegisters() const { return registerBytes == 64 ? 32 : 16; }
  /// The cache of one core (L2), and the cache that all cores share (L3).
  int64_t coreCacheBytes = 1 << 20, sharedCacheBytes = 32 << 20;
  /// In a contiguous row of this size, the hardware prefetcher takes over, and
  /// most cache lines are covered whole.
  int64_t longRowBytes = 1024;
  /// A loop this long repays a run-time test, or the loss of constant bounds.
  int64_t longLoopIterations = 4096;

  // CPU threads.
  /// The fewest points that are worth a task. 0 builds no threaded code.
  int64_t minTaskPoints = grain;
  int64_t maxTasks = 256;
  bool isInsideTask = false;
  /// Returns the target for the kernels that a task runs.
  TargetInfo getForTask() const {
    TargetInfo inner = *this;
    inner.minTaskPoints = 0;
    inner.isInsideTask = true;
    return inner;
  }
  /// The fewest points in front of the index loops that tasks can share evenly.
  int64_t minLeadingPoints = 8;
  /// A shorter row costs as much to assign to a task as to update.
  int64_t minWideRowElements = 8;
  /// A scatter's destination stays in a core's cache if it leaves a quarter of
  /// that to the indices and values.
  int64_t maxCachedDestBytes = coreCacheBytes * 3 / 4 / kDefaultGrain * grain;
  /// Fewer 64-bit indices fit in that quarter, so a second read is cheap.
  int64_t minUncachedIndices = coreCacheBytes / 4 / 8;
  /// A private copy of the destination must be initialized and merged, so it
  /// must be small, and each of its elements updated several times.
  int64_t maxBinElements = 32 * grain, minUpdatesPerBin = 4;
  /// The most consecutive elements that a hash partition keeps together.
  int64_t maxPartitionElements = grain;

  // Stable partitions on the CPU.
  /// From this many tasks on, sorting the rows by owner costs less than a scan
  /// of all rows in each task.
  int64_t minPartitionTasks = 8;
  /// A partition also pays if it serves so many turns of a loop, or if it keeps
  /// wide rows in cache that are updated so many times each.
  int64_t minPartitionUses = 3;
  /// Making an entry takes as long as this many points of another kernel.
  int64_t pointsPerEntry = 8;
  /// The most rows in a partition that is used once, which bounds its memory.
  int64_t maxPartitionRows = 128 * grain;
  /// Several buckets for each task even out their loads.
  int64_t bucketsPerTask = 4, maxBuckets = bucketsPerTask * maxTasks;
  /// Up to `maxCacheBuckets` buckets are made for the cache's sake. The part of
  /// the destination in each fits in L2, or in L1 if the partition is reused.
  int64_t maxCacheBuckets = 256;
  int64_t bucketBytes = scale(256 << 10), reusedBucketBytes = scale(16 << 10);

  // The number of points that a CPU task buffers on its stack.
  /// Short enough that the CPU overlaps computing a block with using the last.
  int64_t precomputedBlockPoints = 128;
  int64_t maxPrecomputedValues = 8;
  /// For a hash partition, without and with precomputed values.
  int16_t filterBlockPoints = 4096, precomputedFilterBlockPoints = 1024;
  int64_t compactionBlockPoints = 256;

  // Dense reductions on the CPU.
  /// The running states that a task keeps on its stack, and in its L1 cache.
  int64_t maxStateBytes = scale(24 << 10);
  /// Up to this many results stay in one block, even if threads go idle.
  int64_t maxUndividedResults = scale(128);
  /// The terms of a chunk, if their order cannot matter.
  int64_t unorderedChunkTerms = std::max<int64_t>(scale(16384), 64);
  /// A block of a matrix product has so many rows, and columns of so many
  /// bytes. Its packed factors and its sums then share a core's cache.
  int64_t productBlockRows = scale(384), productBlockRowBytes = scale(2048);
  /// Tasks share the terms of a product that has so many, if the sums of a
  /// block fit in the bytes that a task may keep.
  int64_t minSharedTerms = scale(4096), maxBlockSumsBytes = scale(256 << 10);
  /// How many multiply-adds take as long as one point of another kernel.
  int64_t productsPerPoint = 16;

  // Sorts on the CPU.
  /// The least keys are selected, and not all sorted, if they are so few.
  int64_t minKeysPerSelected = 8;
  /// A task selects from so many keys at a time, or from one line.
  int64_t selectedKeysPerTask = scale(65536);
  /// Sorting a key takes as long as this many points of another kernel.
  int64_t pointsPerKey = 8;

  // Strips of rows on the CPU.
  /// The rows that a group of kernels works on at once, in all its buffers.
  int64_t stripBytes = scale(coreCacheBytes * 3 / 4);
  /// A smaller buffer is found in the cache anyway.
  int64_t minStrippedBytes = 4 * stripBytes;
  /// Longer rows would be too few to share evenly.
  int64_t minStripRows = 8;
  /// A product packs its right factor for each strip, which so many rows repay.
  int64_t minProductStripRows = scale(192);
  /// Shorter rows are better merged into one loop.
  int64_t minStripRowElements = scale(16);

  // Software prefetching on the CPU.
  /// How many cache lines an indirect access, as in `x[ids[i]]`, looks ahead.
  int64_t indirectPrefetchLines = 64;
  /// How far a sequential access looks ahead, and how many in one loop do.
  int64_t sequentialPrefetchBytes = 2048, maxSequentialPrefetches = 8;

  // The GPU.
  /// The oldest chip that the code must run on: 80 for sm_80.
  unsigned chip;
  /// A kernel runs in a single block, together with its neighbours, if it has
  /// so few points, and no result or position has more than so many steps. One
  /// thread of the block stands for each step.
  int64_t maxBlockPoints = llvm::divideCeilSigned(grain, 4);
  int64_t maxThreadSteps = std::clamp<int64_t>(grain / 128, 1, 256);
  /// Bounds the parameters and the compile time of such a block.
  int64_t maxOpsPerBlock = 96;
  /// The most rows of a scatter that each thread visits in order. It may visit
  /// more if the rows are so wide that they keep the GPU busy.
  int64_t maxLoopedRows = std::min<int64_t>(grain / 8, 4);
  int64_t maxWideLoopedRows = std::max(grain / 1024, maxLoopedRows);
  int64_t minWideLoopedElements = 32768;
  /// The most terms of a result, and rows of a run of equal indices, that one
  /// thread loads by itself.
  int64_t maxSerialTerms = scale(32), maxRunRows = scale(64);
  /// A longer run is divided among more teams, at the cost of more loads.
  int64_t maxWideRunRows = scale(2048);
  /// Lines are cut into pieces, and the terms of a product are shared out, if
  /// there would be fewer teams than this.
  int64_t minTeams = 512, minProductTiles = 256;
  /// The most teams in a launch in which each takes many turns.
  int64_t maxLoopingTeams = 1024;
  /// The shared memory for bins, which leaves room for several blocks at once.
  int64_t maxSharedBinBytes = 16 << 10;
  /// The most blocks in a launch whose blocks or warps end with global atomics.
  int64_t maxBinBlocks = 512, maxReductionBlocks = 1024;
  /// How many points each lane of a warp counts and compacts.
  int64_t tilePointsPerLane = 16;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_TARGETINFO_H
