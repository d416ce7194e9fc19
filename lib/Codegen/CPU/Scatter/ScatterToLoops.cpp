//===- ScatterToLoops.cpp - CPU strategies for a scatter ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Unless their order cannot matter, all updates of one position go to one task,
// which applies them in order. The result therefore does not depend on the
// number of tasks. A *row* is what one point of the index loops updates.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Kernels.h"
#include "Codegen/CPU/Prefetch.h"
#include "Codegen/CPU/Scatter/PrecomputedValues.h"
#include "Codegen/CPU/Scatter/Prefetcher.h"
#include "Codegen/CPU/Scatter/PrivateBins.h"
#include "Codegen/CPU/Scatter/ScatterNest.h"
#include "Codegen/CPU/Vector/Packer.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

using Scope = ScatterNest::Scope;

//===----------------------------------------------------------------------===//
// Facts
//===----------------------------------------------------------------------===//

namespace {
/// The loops whose extent is not 1, and those of each kind among them.
struct ScatterLoops {
  explicit ScatterLoops(ScatterOp op) {
    for (auto [loop, extent] : llvm::enumerate(op.getExtents())) {
      if (isOneInteger(extent))
        continue;
      all.push_back(loop);
      bool isIndex = llvm::is_contained(op.getIndexLoops(), loop);
      (isIndex ? index : window).push_back(loop);
    }
  }

  SmallVector<unsigned> all, index, window;
};
} // namespace

static bool readsDest(ScatterOp op) {
  auto getRoot = [](Value buffer) {
    return memref::skipViewLikeOps(cast<MemrefValue>(buffer));
  };
  auto findLoad = [&](memref::LoadOp load) {
    return getRoot(load.getMemRef()) == getRoot(op.getDest())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return !op.getCombineOp().getBody().getArgument(0).use_empty() ||
         op.walk(findLoad).wasInterrupted();
}

static cpu::ScatterFacts getFacts(ScatterOp op, const KernelBody &body,
                                  const ScatterLoops &loops) {
  auto count = [&](ArrayRef<unsigned> part) {
    return getStaticProduct(llvm::map_to_vector(
        part, [&](unsigned loop) -> Value { return op.getExtents()[loop]; }));
  };
  ArrayRef<unsigned> all = loops.all;
  ArrayRef<unsigned> leading = all.take_until(
      [&](unsigned loop) { return llvm::is_contained(loops.index, loop); });

  cpu::ScatterFacts facts;
  facts.points = count(all);
  facts.rowElements = count(loops.window);
  facts.innermostExtent = count(all.take_back());
  facts.destElements = getStaticSize(op.getDest());
  facts.elementBytes = getElementBytes(op.getDest());
  facts.numLoops = all.size();
  facts.numLeadingLoops = leading.size();
  facts.leadingPoints = count(leading);
  if (const auto *it = llvm::find(all, op.getOrderedLoop()); it != all.end())
    facts.orderedLoop = it - all.begin();
  facts.mayCollide =
      !loops.index.empty() && !bitEnumContainsAny(op.getFlags(), Flags::Unique);
  facts.isSorted = bitEnumContainsAny(op.getFlags(), Flags::Sorted);
  facts.hasEffects = !onlyReads(op.getCombineOp().getBody());
  facts.onlyOverwrites = op.getIndexLoops().empty() && !all.empty() &&
                         !isOneInteger(op.getExtents().back()) &&
                         !readsDest(op);
  if (facts.mayCollide) {
    facts.isOrderFree = PrivateBins::match(op).has_value();
    PrecomputedValues values(op, body, loops.index, loops.window);
    facts.numRowValues = values.size();
    facts.numRowOps = values.countVectorOps();
  }
  return facts;
}

namespace {
class ScatterEmitter {
public:
  ScatterEmitter(ScatterOp op, const TargetInfo &target)
      : b(op), op(op), target(target), body(op), loops(op),
        plan(cpu::planScatter(getFacts(op, body, loops), target)),
        nest(b, op, body, target, plan.hasNontemporalStores) {}

  Plan run();

private:
  struct Row {
    /// The offset in the destination, leaving out what the windows add.
    Value key;
    Value isUpdated;
  };

  /// A task's part of the hashes, from `first` to `first + span` inclusive.
  /// They have 32 bits to suit vectors.
  struct HashRange {
    Value first, span;
  };

  void emitChoices(ArrayRef<Plan::Choice> choices, const Scope &scope,
                   Value tasks);
  Value buildCondition(Strategy strategy, const Scope &scope);
  void emit(Strategy strategy, const Scope &scope, Value tasks);

  void emitLoops(const Scope &scope, PointRange range);
  void emitSerialRows(const Scope &scope);
  void emitSplitRuns(const Scope &scope, Value tasks);
  void emitPrivateBins(const Scope &scope, Value tasks);
  void emitHashPartition(const Scope &scope, Value tasks);

  void updateInOrder(const Scope &scope, PointRange range);
  Row computeRow(const Scope &scope, ValueRange coordinates);
  Value findRunBoundary(const Scope &scope, Value number, Value total);
  Value sampleRowLocality(const Scope &scope);
  HashRange getHashRange(Value task, Value tasks);
  Value isInHashRange(const Row &row, const HashRange &range);
  void updateFiltered(const Scope &scope,
                      const std::optional<PrecomputedValues> &precomputed,
                      Value first, Value list, Value count);

  SmallVector<unsigned> getIndexLoopsFirst() const {
    return llvm::to_vector(
        llvm::concat<const unsigned>(loops.index, loops.window));
  }
  Value countPoints(ArrayRef<unsigned> part) {
    return b.product(nest.getExtents(part));
  }
  Value countDestElements() { return b.product(b.getSizes(op.getDest())); }
  /// Builds how many tasks have enough updates to repay their private bins.
  Value countBinTasks() {
    Value bins = b.div(countPoints(loops.all), target.minUpdatesPerBin);
    return b.div(bins, b.max(countDestElements(), 1));
  }

  IndexBuilder b;
  ScatterOp op;
  const TargetInfo &target;
  KernelBody body;
  ScatterLoops loops;
  cpu::ScatterPlan plan;
  ScatterNest nest;
};
} // namespace

//===----------------------------------------------------------------------===//
// Following the plan
//===----------------------------------------------------------------------===//

Plan ScatterEmitter::run() {
  Scope outer{{}, op.getCombineOp().getConditions()};
  for (auto [loop, extent] : llvm::enumerate(op.getExtents()))
    if (isOneInteger(extent))
      outer.values.map(body.getCoordinate(loop), b.index(0));

  // Values are hoisted out of loops, which is safe only if those loops run.
  b.ifThen(b.logicalNot(b.anyIsZero(op.getExtents())), [&] {
    nest.enter(outer, [&](Scope &scope) {
      if (plan.getFirst() == Strategy::PlainLoops)
        return emitLoops(scope, /*range=*/{});
      emitChoices(plan.choices, scope,
                  countTasks(b, countPoints(loops.all), target));
    });
  });
  return plan;
}

void ScatterEmitter::emitChoices(ArrayRef<Plan::Choice> choices,
                                 const Scope &scope, Value tasks) {
  Strategy first = choices.front().strategy;
  if (choices.size() == 1)
    return emit(first, scope, tasks);
  b.ifThen(
      buildCondition(first, scope), [&] { emit(first, scope, tasks); },
      [&] { emitChoices(choices.drop_front(), scope, tasks); });
}

/// Builds the run-time test that the plan gives as the reason for `strategy`.
Value ScatterEmitter::buildCondition(Strategy strategy, const Scope &scope) {
  Value size = countDestElements();
  Value isDivided = isLarge(b, countPoints(loops.all), target);
  if (strategy == Strategy::PrivateBins)
    return b.all({b.le(size, target.maxBinElements), isDivided,
                  b.lt(1, countBinTasks())});

  assert(strategy == Strategy::SerialRows && "has no run-time test");
  Value isCached = b.le(b.mul(size, getElementBytes(op.getDest())),
                        target.maxCachedDestBytes);
  Value isNarrow = b.lt(countPoints(loops.window), target.minWideRowElements);
  Value staysInCache = b.ifElse(
      b.all({isDivided, isNarrow, b.logicalNot(isCached)}),
      [&] { return sampleRowLocality(scope); }, isCached);
  return b.either(b.logicalNot(isDivided), b.both(isNarrow, staysInCache));
}

void ScatterEmitter::emit(Strategy strategy, const Scope &scope, Value tasks) {
  switch (strategy) {
  case Strategy::SplitLoops: {
    Value total =
        countPoints(ArrayRef(loops.all).take_front(plan.numSplitLoops));
    return forEachTask(b, tasks, [&](Value task) {
      emitLoops(scope, getShare(b, total, task, tasks));
    });
  }
  case Strategy::SplitRuns:
    return emitSplitRuns(scope, tasks);
  case Strategy::PrivateBins:
    return emitPrivateBins(scope, tasks);
  case Strategy::SerialRows:
    return emitSerialRows(scope);
  case Strategy::HashPartition:
    return emitHashPartition(scope, tasks);
  default:
    llvm_unreachable("not a strategy for a large scatter on the CPU");
  }
}

//===----------------------------------------------------------------------===//
// Consecutive points
//===----------------------------------------------------------------------===//

/// Builds the loops in their own order. `range` restricts the split loops.
void ScatterEmitter::emitLoops(const Scope &scope, PointRange range) {
  nest.emit(loops.all, scope, range, plan.numSplitLoops);
  if (plan.hasNontemporalStores)
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::seq_cst);
}

/// Builds the updates of `range` of the index loops, in the block of a task.
void ScatterEmitter::updateInOrder(const Scope &scope, PointRange range) {
  if (!plan.precomputes)
    return nest.emit(getIndexLoopsFirst(), scope, range, loops.index.size());
  int64_t size = target.precomputedBlockPoints;
  PrecomputedValues precomputed(op, body, loops.index, loops.window);
  precomputed.allocate(
      [&](Type type) { return allocateOnStack(b, size, type); });
  forEachBlock(b, range, size, [&](PointRange block) {
    parallelForEach(b, nest.getExtents(loops.index), block,
                    [&](ValueRange coordinates, Value offset) {
                      IRMapping values = scope.values;
                      nest.bind(loops.index, coordinates, values);
                      precomputed.store(b, offset, values);
                    });
    forUnrolled(b, b.sub(block.end, block.begin), [&](Value offset) {
      Scope inner = scope;
      nest.bindNumber(loops.index, b.add(block.begin, offset), inner.values);
      precomputed.load(b, offset, inner.values);
      nest.emit(loops.window, inner);
    });
  });
}

void ScatterEmitter::emitSerialRows(const Scope &scope) {
  if (!plan.precomputes)
    return nest.emit(getIndexLoopsFirst(), scope);
  // A single task gives the buffers a stack frame of their own.
  forEachTask(b, b.index(1), [&](Value) {
    updateInOrder(scope, {b.index(0), countPoints(loops.index)});
  });
}

/// Gives each task a share of the indices, and a destination of its own.
void ScatterEmitter::emitPrivateBins(const Scope &scope, Value tasks) {
  tasks = b.min(tasks, countBinTasks());
  Value total = countPoints(loops.index);
  PrivateBins::match(op)->emit(b, tasks, target, [&](Value task, Value bins) {
    Scope inner = scope;
    inner.values.map(op.getDest(), bins);
    updateInOrder(inner, getShare(b, total, task, tasks));
  });
}

/// Evaluates the row at a point of the index loops.
ScatterEmitter::Row ScatterEmitter::computeRow(const Scope &scope,
                                               ValueRange coordinates) {
  IRMapping values = scope.values;
  nest.bind(loops.index, coordinates, values);
  auto computeOr = [&](Value value, Value otherwise) {
    return body.isComputable(value, values) ? body.compute(b, value, values)
                                            : otherwise;
  };

  SmallVector<Value> position, conditions;
  for (Value coordinate : op.getCombineOp().getPosition())
    position.push_back(computeOr(coordinate, b.index(0)));
  for (Value condition : scope.untestedConditions)
    conditions.push_back(computeOr(condition, b.boolean(true)));
  return {b.linearize(position, b.getSizes(op.getDest())), b.all(conditions)};
}

//===----------------------------------------------------------------------===//
// Sorted indices
//===----------------------------------------------------------------------===//

/// Moves a boundary between shares to the end of the first run at or after it.
/// Dropped indices belong to no run.
Value ScatterEmitter::findRunBoundary(const Scope &scope, Value number,
                                      Value total) {
  constexpr int64_t kNoKey = -1;
  Value limit = b.select(b.eq(number, 0), 0, total);
  SmallVector<Value> inits = {number, b.index(kNoKey)};
  auto search = scf::WhileOp::create(
      b, ValueRange(inits).getTypes(), inits,
      [&](OpBuilder &, Location, ValueRange state) {
        Row row =
            computeRow(scope, b.delinearize(b.min(state[0], b.sub(total, 1)),
                                            nest.getExtents(loops.index)));
        Value key = b.select(row.isUpdated, row.key, state[1]);
        Value isInRun = b.either(b.eq(key, state[1]), b.eq(state[1], kNoKey));
        scf::ConditionOp::create(b, b.both(b.lt(state[0], limit), isInRun),
                                 ValueRange{state[0], key});
      },
      [&](OpBuilder &, Location, ValueRange state) {
        scf::YieldOp::create(b, ValueRange{b.add(state[0], 1), state[1]});
      });
  return search.getResult(0);
}

/// Gives each task a share of the indices that does not cut a run of equal
/// ones.
void ScatterEmitter::emitSplitRuns(const Scope &scope, Value tasks) {
  Value total = countPoints(loops.index);
  forEachTask(b, tasks, [&](Value task) {
    PointRange share = getShare(b, total, task, tasks);
    share = {findRunBoundary(scope, share.begin, total),
             findRunBoundary(scope, share.end, total)};
    updateInOrder(scope, share);
  });
}

//===----------------------------------------------------------------------===//
// Any indices
//===----------------------------------------------------------------------===//

Value ScatterEmitter::sampleRowLocality(const Scope &scope) {
  auto getKey = [&](Value number) {
    return computeRow(scope,
                      b.delinearize(number, nest.getExtents(loops.index)))
        .key;
  };
  return sampleLocality(b, op.getDest(), b.index(0), countPoints(loops.index),
                        target, getKey);
}

static Value toWord(IndexBuilder &b, Value index) {
  return b.createOrFold<arith::IndexCastUIOp>(b.getI32Type(), index);
}

ScatterEmitter::HashRange ScatterEmitter::getHashRange(Value task,
                                                       Value tasks) {
  constexpr int64_t kNumHashes = int64_t(1) << 32;
  Value first = b.div(b.mul(task, kNumHashes), tasks);
  Value end = b.div(b.mul(b.add(task, 1), kNumHashes), tasks);
  return {toWord(b, first), toWord(b, b.sub(b.sub(end, first), 1))};
}

Value ScatterEmitter::isInHashRange(const Row &row, const HashRange &range) {
  // Rows in one page share a hash, so that tasks seldom share a cache line.
  // Fibonacci hashing spreads the pages evenly, even neighbouring hot ones.
  constexpr int64_t kGoldenRatio = 0x9E3779B9;
  int64_t pageElements = llvm::bit_floor(uint64_t(
      std::clamp<int64_t>(target.pageBytes / getElementBytes(op.getDest()), 1,
                          target.maxPartitionElements)));
  Value hash =
      b.mul(b.div(toWord(b, row.key), toWord(b, b.index(pageElements))),
            toWord(b, b.index(kGoldenRatio)));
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
    nest.bindNumber(loops.index, b.add(first, entry), values);
    if (precomputed)
      precomputed->load(b, entry, values);
  };
  Prefetcher prefetcher(op, body, loops.index, loops.window, /*skips=*/true,
                        target);
  auto prefetch = [&](Value offset) {
    IRMapping ahead = scope.values;
    bindEntry(offset, ahead);
    prefetcher.emit(b, ahead);
  };
  auto update = [&](Value offset) {
    Scope inner = scope;
    bindEntry(offset, inner.values);
    nest.emit(loops.window, inner);
  };
  if (!prefetcher.hasWork())
    return list ? b.forLoop(0, count, 1, update)
                : forUnrolled(b, count, update);
  b.forLoop(0, b.min(count, prefetcher.getDistance()), 1, prefetch);
  b.forLoop(0, count, 1, [&](Value offset) {
    Value next = b.add(offset, prefetcher.getDistance());
    b.ifThen(b.lt(next, count), [&] { prefetch(next); });
    update(offset);
  });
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
          b, nest.getExtents(loops.index), block,
          [&](ValueRange coordinates, Value offset) {
            Scope inner = scope;
            nest.bind(loops.index, coordinates, inner.values);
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

Plan iu::emitScatter(ScatterOp op, const TargetInfo &target) {
  return ScatterEmitter(op, target).run();
}
