//===- Partitions.cpp - Scatters whose tasks own parts of the result ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A hash of a row's position names its *owner*: the task that updates it.
// Either each task scans all rows for its own, or the rows are sorted by owner
// first.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Scatter/Prefetcher.h"
#include "Codegen/CPU/Scatter/RowEntry.h"
#include "Codegen/CPU/Scatter/ScatterEmitter.h"
#include "Codegen/CPU/Threads/StablePartition.h"
#include "Codegen/CPU/Vector/Packer.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr int64_t kNumHashes = int64_t(1) << 32;

static Value toWord(IndexBuilder &b, Value index) {
  return b.createOrFold<arith::IndexCastUIOp>(b.getI32Type(), index);
}

static int64_t countPageElements(ScatterOp op, const TargetInfo &target) {
  return std::clamp<int64_t>(target.pageBytes / getElementBytes(op.getDest()),
                             1, target.maxPartitionElements);
}

/// Hashes an offset in the destination. A piece of `2^shift` elements shares a
/// hash, so that tasks seldom share a cache line. Fibonacci hashing spreads the
/// pieces evenly, even neighbouring hot ones.
static Value hashPiece(IndexBuilder &b, Value offset, Value shift) {
  constexpr int64_t kGoldenRatio = 0x9E3779B9;
  Value piece = b.createOrFold<arith::ShRUIOp>(toWord(b, offset), shift);
  return b.mul(piece, toWord(b, b.index(kGoldenRatio)));
}

/// Updates `range` of a list of rows. `bindRow` adds a row to a scope, with the
/// values in `known`.
void ScatterEmitter::updateListed(
    const Scope &scope, PointRange range, ValueRange known,
    function_ref<void(Value, IRMapping &)> bindRow, bool unrolls) {
  Prefetcher prefetcher(op, body, loops.index, loops.window, /*skips=*/true,
                        target, known);
  auto prefetch = [&](Value number) {
    IRMapping ahead = scope.values;
    bindRow(number, ahead);
    prefetcher.emit(b, ahead);
  };
  auto update = [&](Value number) {
    Scope inner = scope;
    bindRow(number, inner.values);
    nest.emit(loops.window, inner);
  };
  if (!prefetcher.hasWork() && unrolls)
    return forUnrolled(b, b.sub(range.end, range.begin), [&](Value offset) {
      update(b.add(range.begin, offset));
    });
  if (!prefetcher.hasWork())
    return b.forLoop(range.begin, range.end, 1, update);
  int64_t distance = prefetcher.getDistance();
  b.forLoop(range.begin, b.min(range.end, b.add(range.begin, distance)), 1,
            prefetch);
  b.forLoop(range.begin, range.end, 1, [&](Value number) {
    Value next = b.add(number, distance);
    b.ifThen(b.lt(next, range.end), [&] { prefetch(next); });
    update(number);
  });
}

//===----------------------------------------------------------------------===//
// A scan by each task
//===----------------------------------------------------------------------===//

ScatterEmitter::HashRange ScatterEmitter::getHashRange(Value task,
                                                       Value tasks) {
  Value first = b.div(b.mul(task, kNumHashes), tasks);
  Value end = b.div(b.mul(b.add(task, 1), kNumHashes), tasks);
  return {toWord(b, first), toWord(b, b.sub(b.sub(end, first), 1))};
}

Value ScatterEmitter::isInHashRange(const Row &row, const HashRange &range) {
  Value hash = hashPiece(
      b, row.key,
      toWord(b, b.index(llvm::Log2_64(countPageElements(op, target)))));
  Value isOutside = b.inRange(range.span, b.sub(hash, range.first));
  return b.both(b.logicalNot(isOutside), row.isUpdated);
}

/// Updates `count` rows of the block that starts at `first`. `list` has their
/// offsets; if it is null, they are packed at the front of `precomputed`.
void ScatterEmitter::updateFiltered(
    const Scope &scope, const std::optional<PrecomputedValues> &precomputed,
    Value first, Value list, Value count) {
  auto bindEntry = [&](Value offset, IRMapping &values) {
    Value entry =
        list ? b.toIndex(memref::LoadOp::create(b, list, offset)) : offset;
    body.bindNumber(b, loops.index, b.add(first, entry), values);
    if (precomputed)
      precomputed->load(b, entry, values);
  };
  updateListed(scope, {b.index(0), count}, /*known=*/{}, bindEntry,
               /*unrolls=*/!list);
}

/// Every task scans all indices, and updates the rows in its range of hashes.
void ScatterEmitter::emitHashPartition(const Scope &scope, Value tasks) {
  Value total = countPoints(loops.index);
  forEachTask(b, tasks, [&](Value task) {
    std::optional<PrecomputedValues> precomputed;
    if (plan.precomputes)
      precomputed.emplace(op, body, loops.index, loops.window);
    int64_t size = precomputed ? target.precomputedFilterBlockPoints
                               : target.filterBlockPoints;
    Packer packer(b, size);
    if (precomputed)
      precomputed->allocate([&](Type type) { return packer.allocate(type); });
    bool isPacked = precomputed && precomputed->canBePacked();
    Value list = isPacked ? nullptr : packer.allocate(b.getI16Type());
    HashRange range = getHashRange(task, tasks);
    forEachBlock(b, {b.index(0), total}, size, [&](PointRange block) {
      parallelForEach(
          b, body.getExtents(loops.index), block,
          [&](ValueRange coordinates, Value offset) {
            Scope inner = scope;
            body.bind(loops.index, coordinates, inner.values);
            if (precomputed)
              precomputed->store(b, offset, inner.values);
            packer.setFlag(
                offset, isInHashRange(computeRow(inner, coordinates), range));
          });
      Value length = b.sub(block.end, block.begin);
      Value count = isPacked ? packer.pack(length, precomputed->getBuffers())
                             : packer.listFlagged(length, list);
      updateFiltered(scope, precomputed, block.begin, list, count);
    });
  });
}

//===----------------------------------------------------------------------===//
// A sort by owner
//===----------------------------------------------------------------------===//

Value ScatterEmitter::countBuckets(Value tasks) {
  Value forCache = b.div(
      b.mul(countDestElements(), getElementBytes(op.getDest())),
      plan.reusesPartition ? target.reusedBucketBytes : target.bucketBytes);
  // More buckets scatter the reads of the values, which only reuse makes up
  // for.
  if (!plan.reusesPartition)
    forCache = b.select(isBusy(), forCache, 0);
  return b.max(b.mul(tasks, target.bucketsPerTask),
               b.min(forCache, target.maxCacheBuckets));
}

void ScatterEmitter::fillPartition(const StablePartition &partition,
                                   const RowEntry &entry, const Scope &scope,
                                   PointRange range, Value numBuckets) {
  // A small destination is cut finer than pages, so that all buckets get some.
  int64_t most = countPageElements(op, target);
  int64_t least = std::clamp<int64_t>(
      2 * target.cacheLineBytes / getElementBytes(op.getDest()), 1, most);
  Value piece = b.clamp(b.div(countDestElements(), 8 * target.maxCacheBuckets),
                        least, most);
  Value shift =
      b.sub(toWord(b, b.index(31)),
            b.createOrFold<math::CountLeadingZerosOp>(toWord(b, piece)));

  auto tested =
      llvm::filter_to_vector(scope.untestedConditions, [&](Value condition) {
        return entry.canTest(condition);
      });
  auto getBucket = [&](ValueRange coordinates, IRMapping &values) {
    values = scope.values;
    body.bind(loops.index, coordinates, values);
    Row row = computeRow(values, tested);
    Value hash = arith::IndexCastUIOp::create(b, b.getIndexType(),
                                              hashPiece(b, row.key, shift));
    return b.select(row.isUpdated, b.div(b.mul(hash, numBuckets), kNumHashes),
                    numBuckets);
  };
  partition.fill(b, body.getExtents(loops.index), range, numBuckets, getBucket,
                 [&](IRMapping &values) { return entry.compute(b, values); });
}

/// Sorts the rows into buckets by their hash, and gives each task some buckets.
/// It updates one at a time, so that part of the destination stays in cache.
void ScatterEmitter::emitStablePartition(const Scope &scope, Value tasks) {
  RowEntry entry(op, body, loops.index, target);
  // `buildCondition` has tested this, if there is another strategy.
  if (plan.getLast() != Strategy::StablePartition)
    entry.assumeSmallSizes(b);
  Scope rest = scope;
  llvm::erase_if(rest.untestedConditions,
                 [&](Value condition) { return entry.canTest(condition); });
  auto update = [&](const StablePartition &partition) {
    forEachTask(b, tasks, [&](Value task) {
      updateListed(
          rest, partition.getShare(b, task, tasks), entry.getValues(),
          [&](Value number, IRMapping &values) {
            entry.bind(b, partition.load(b, number), values);
          },
          /*unrolls=*/false);
    });
  };
  PointRange all = {b.index(0), countPoints(loops.index)};
  Value numBuckets = countBuckets(tasks);

  if (!plan.reusesPartition) {
    StablePartition partition(b, b.min(all.end, target.maxPartitionRows),
                              entry.getTypes(), target);
    forEachBlock(b, all, target.maxPartitionRows, [&](PointRange block) {
      fillPartition(partition, entry, scope, block, numBuckets);
      update(partition);
    });
    return partition.deallocate(b);
  }

  // The partition lives as long as the loop. It is filled by the first turn
  // that gets here, and so after that turn's bounds checks.
  IndexBuilder outside(entry.getLoop());
  outside.setLoc(b.getLoc());
  Value capacity = outside.index(1);
  for (Value extent : body.getExtents(loops.index)) {
    std::optional<int64_t> known = getConstantIntValue(extent);
    capacity = outside.mul(
        capacity, outside.max(known ? outside.index(*known) : extent, 0));
  }
  StablePartition partition(outside, capacity, entry.getTypes(), target);
  outside.setInsertionPointAfter(entry.getLoop());
  partition.deallocate(outside);
  b.ifThen(partition.isEmpty(b),
           [&] { fillPartition(partition, entry, scope, all, numBuckets); });
  update(partition);
}
