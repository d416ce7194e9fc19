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
#include "Codegen/CPU/Scatter/PrivateBins.h"
#include "Codegen/CPU/Scatter/RowEntry.h"
#include "Codegen/CPU/Scatter/ScatterEmitter.h"
#include "IR/Values.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

//===----------------------------------------------------------------------===//
// Facts
//===----------------------------------------------------------------------===//

ScatterLoops::ScatterLoops(ScatterOp op) {
  for (auto [loop, extent] : llvm::enumerate(op.getExtents())) {
    if (isOneInteger(extent))
      continue;
    all.push_back(loop);
    bool isIndex = llvm::is_contained(op.getIndexLoops(), loop);
    (isIndex ? index : window).push_back(loop);
  }
}

static bool readsDest(ScatterOp op) {
  auto getRoot = [](Value buffer) {
    return memref::skipViewLikeOps(cast<MemrefValue>(buffer));
  };
  auto loadsDest = [&](Operation *step) {
    auto load = dyn_cast<memref::LoadOp>(step);
    return load && getRoot(load.getMemRef()) == getRoot(op.getDest());
  };
  return !op.getCombineOp().getBody().getArgument(0).use_empty() ||
         containsOp(op, loadsDest);
}

static cpu::ScatterFacts getFacts(ScatterOp op, const KernelBody &body,
                                  const ScatterLoops &loops,
                                  const TargetInfo &target) {
  auto count = [&](ArrayRef<unsigned> part) {
    return getStaticProduct(body.getExtents(part));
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
    facts.hasFixedPositions =
        RowEntry(op, body, loops.index, target).getLoop() != nullptr;
    PrecomputedValues values(op, body, loops.index, loops.window);
    facts.numRowValues = values.size();
    facts.numRowOps = values.countVectorOps();
  }
  return facts;
}

ScatterEmitter::ScatterEmitter(ScatterOp op, const TargetInfo &target)
    : b(op), op(op), target(target), body(op), loops(op),
      plan(cpu::planScatter(getFacts(op, body, loops, target), target)),
      nest(b, op, body, target, plan.hasNontemporalStores) {}

//===----------------------------------------------------------------------===//
// Following the plan
//===----------------------------------------------------------------------===//

Plan ScatterEmitter::run() {
  Scope outer{body.bindUnitLoops(b), op.getCombineOp().getConditions()};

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
      buildCondition(first, scope, tasks), [&] { emit(first, scope, tasks); },
      [&] { emitChoices(choices.drop_front(), scope, tasks); });
}

/// Builds the run-time test that the plan gives as the reason for `strategy`.
Value ScatterEmitter::buildCondition(Strategy strategy, const Scope &scope,
                                     Value tasks) {
  Value size = countDestElements();
  Value isDivided = isLarge(b, countPoints(loops.all), target);
  if (strategy == Strategy::PrivateBins)
    return b.all({b.le(size, target.maxBinElements), isDivided,
                  b.lt(1, countBinTasks())});

  Value bytes = b.mul(size, getElementBytes(op.getDest()));
  Value isNarrow = b.lt(countPoints(loops.window), target.minWideRowElements);
  if (strategy == Strategy::StablePartition) {
    Value pays =
        plan.reusesPartition
            ? isDivided
            : b.either(b.le(target.minPartitionTasks, tasks),
                       b.all({b.logicalNot(isNarrow),
                              b.lt(target.coreCacheBytes, bytes), isBusy()}));
    return b.both(pays,
                  RowEntry(op, body, loops.index, target).assumeSmallSizes(b));
  }

  assert(strategy == Strategy::SerialRows && "has no run-time test");
  Value isCached = b.le(bytes, target.maxCachedDestBytes);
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
  case Strategy::StablePartition:
    return emitStablePartition(scope, tasks);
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
    parallelForEach(b, body.getExtents(loops.index), block,
                    [&](ValueRange coordinates, Value offset) {
                      IRMapping values = scope.values;
                      body.bind(loops.index, coordinates, values);
                      precomputed.store(b, offset, values);
                    });
    auto getRow = [&](Value offset) {
      Scope inner = scope;
      body.bindNumber(b, loops.index, b.add(block.begin, offset), inner.values);
      precomputed.load(b, offset, inner.values);
      return inner;
    };
    Value count = b.sub(block.end, block.begin);
    auto updateEach = [&] {
      forUnrolled(b, count, [&](Value offset) {
        nest.emit(loops.window, getRow(offset));
      });
    };
    if (!plan.findsRuns)
      return updateEach();
    b.ifThen(
        isOneRun(count, getRow), [&] { updateRun(count, getRow); }, updateEach);
  });
}

/// Builds whether `count` rows all update one element.
Value ScatterEmitter::isOneRun(Value count, RowGetter getRow) {
  auto getKey = [&](Value offset) {
    Scope row = getRow(offset);
    Row found = computeRow(row.values, row.untestedConditions);
    return b.select(found.isUpdated, found.key, -1);
  };
  Value first = getKey(b.index(0));
  auto visit = [&](Value offset, ValueRange sofar) -> IndexBuilder::Values {
    return {b.both(sofar.front(), b.eq(getKey(offset), first))};
  };
  return b.ifElse(
      b.both(b.eq(first, getKey(b.sub(count, 1))), b.le(0, first)),
      [&] { return b.forLoop(0, count, b.boolean(true), visit).front(); },
      b.boolean(false));
}

/// Keeps that element in a register. In memory, each update would wait for the
/// store of the one before.
void ScatterEmitter::updateRun(Value count, RowGetter getRow) {
  Scope first = getRow(b.index(0));
  SmallVector<Value> position =
      body.compute(b, op.getCombineOp().getPosition(), first.values);
  Value dest = first.values.lookupOrDefault(op.getDest());
  auto combine = [&](Value offset, ValueRange old) -> IndexBuilder::Values {
    Scope row = getRow(offset);
    return {body.computeCombined(b, old.front(), row.values)};
  };
  Value old = memref::LoadOp::create(b, dest, position);
  memref::StoreOp::create(b, b.forLoop(0, count, old, combine).front(), dest,
                          position);
}

Value ScatterEmitter::sampleRowLocality(const Scope &scope) {
  auto getKey = [&](Value number) {
    return computeRow(scope,
                      b.delinearize(number, body.getExtents(loops.index)))
        .key;
  };
  return sampleLocality(b, op.getDest(), b.index(0), countPoints(loops.index),
                        target, getKey);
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
  body.bind(loops.index, coordinates, values);
  return computeRow(values, scope.untestedConditions);
}

ScatterEmitter::Row ScatterEmitter::computeRow(IRMapping &values,
                                               ValueRange untested) {
  auto computeOr = [&](Value value, Value otherwise) {
    return body.isComputable(value, values) ? body.compute(b, value, values)
                                            : otherwise;
  };

  SmallVector<Value> position, conditions;
  for (Value coordinate : op.getCombineOp().getPosition())
    position.push_back(computeOr(coordinate, b.index(0)));
  for (Value condition : untested)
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
                                            body.getExtents(loops.index)));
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

Plan iu::emitScatter(ScatterOp op, const TargetInfo &target) {
  if (std::optional<Plan> plan = emitTiles(op, target))
    return *plan;
  return ScatterEmitter(op, target).run();
}
