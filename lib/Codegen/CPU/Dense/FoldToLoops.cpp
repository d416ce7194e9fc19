//===- FoldToLoops.cpp - CPU loops for a fold -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Tasks share the results and their chunks of terms. The lanes of a fold are a
// buffer on the task's stack, which an `scf.parallel` updates. So the order
// holds whether or not that loop is vectorized.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Dense/States.h"
#include "Codegen/CPU/Kernels.h"
#include "Codegen/CPU/Scatter/Prefetcher.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;

using State = ReductionBody::State;

namespace {
class FoldEmitter {
public:
  FoldEmitter(FoldOp op, const TargetInfo &target)
      : b(op), op(op), target(target), body(op), loops(body),
        plan(cpu::planFold(loops.getFacts(body), target)) {}

  Plan run();

private:
  void emitVectorsOfTerms();
  void mergeRow(const StateArray &lanes, const IRMapping &scope, PointRange row,
                Value firstLane);
  void mergeTerms(const StateArray &states, const IRMapping &scope,
                  PointRange block, Value first, int64_t count, Value base);
  void emitVectorsOfResults();

  Value count(ArrayRef<unsigned> part) {
    return b.product(body.getExtents(part));
  }
  PointRange getTerms(Value chunk);
  void prefetch(ArrayRef<unsigned> walked, ArrayRef<unsigned> inside,
                Value number);
  /// Finishes a result, or saves the state of one of its several chunks.
  void deliver(function_ref<void(bool isFinal)> emit);
  void mergeChunks();

  IndexBuilder b;
  FoldOp op;
  const TargetInfo &target;
  ReductionBody body;
  FoldLoops loops;
  cpu::FoldPlan plan;

  IRMapping units;
  /// The kept loops, in the order in which `partials` numbers the results.
  ReductionBody::Loops kept;
  Value numTerms, numChunks, numResults, tasks;
  /// The state of each chunk and result, if there may be several chunks.
  std::optional<StateArray> partials;
};
} // namespace

PointRange FoldEmitter::getTerms(Value chunk) {
  if (isOneInteger(numChunks))
    return {b.index(0), numTerms};
  Value begin = b.mul(chunk, plan.chunkTerms);
  return {begin, b.min(b.add(begin, plan.chunkTerms), numTerms)};
}

/// Prefetches the rows that a later point of `walked` than `number` gathers.
void FoldEmitter::prefetch(ArrayRef<unsigned> walked, ArrayRef<unsigned> inside,
                           Value number) {
  Prefetcher prefetcher(op, body, walked, inside, /*skips=*/false, target);
  if (!prefetcher.hasWork())
    return;
  IRMapping ahead = units;
  body.bindNumber(
      b, walked,
      b.min(b.add(number, prefetcher.getDistance()), b.sub(count(walked), 1)),
      ahead);
  prefetcher.emit(b, ahead);
}

void FoldEmitter::deliver(function_ref<void(bool)> emit) {
  if (getConstantIntValue(numChunks))
    return emit(isOneInteger(numChunks));
  b.ifThen(b.eq(numChunks, 1), [&] { emit(true); }, [&] { emit(false); });
}

//===----------------------------------------------------------------------===//
// A vector of terms
//===----------------------------------------------------------------------===//

/// Merges the terms of `row`, a range of the last reduced loop. The first goes
/// to `firstLane`.
void FoldEmitter::mergeRow(const StateArray &lanes, const IRMapping &scope,
                           PointRange row, Value firstLane) {
  auto mergeVector = [&](Value first, bool isWhole) {
    forEachLane(b, plan.lanes, [&](Value lane) {
      Value coordinate = b.add(lane, first);
      State old = lanes.load(lane);
      auto mergeTerm = [&] {
        IRMapping point = scope;
        if (!loops.reduced.empty())
          body.bind(loops.reduced.back(), coordinate, point);
        return body.merge(b, old, body.compute(b, body.getTerm(), point));
      };
      if (isWhole)
        return lanes.store(mergeTerm(), lane);
      // Every lane is stored, so that LLVM can keep the states in registers.
      auto next = scf::IfOp::create(
          b, b.inRange(b.sub(coordinate, row.begin), b.sub(row.end, row.begin)),
          [&](OpBuilder &, Location) { scf::YieldOp::create(b, mergeTerm()); },
          [&](OpBuilder &, Location) { scf::YieldOp::create(b, old); });
      lanes.store(next.getResults(), lane);
    });
  };
  auto mergePart = [&](Value isNeeded, Value first) {
    if (!isZeroInteger(isNeeded))
      b.ifThen(isNeeded, [&] { mergeVector(first, /*isWhole=*/false); });
  };

  Value begin = row.begin;
  if (!isZeroInteger(firstLane)) {
    Value isInside = b.ne(firstLane, 0), first = b.sub(begin, firstLane);
    mergePart(isInside, first);
    begin = b.select(isInside, b.min(b.add(first, plan.lanes), row.end), begin);
  }
  Value rest = b.rem(b.sub(row.end, begin), plan.lanes);
  Value end = b.sub(row.end, rest);
  b.forLoop(begin, end, plan.lanes,
            [&](Value first) { mergeVector(first, /*isWhole=*/true); });
  mergePart(b.ne(rest, 0), end);
}

/// Returns the state that no further term changes, as in `any` and `all`.
static std::optional<int64_t> getFinalState(const ReductionBody &body) {
  Operation *step = body.getIntegerMerge();
  auto widened = body.getTerm().front().getDefiningOp<arith::ExtUIOp>();
  if (isa_and_present<arith::AndIOp, arith::MinUIOp>(step))
    return 0;
  if (isa_and_present<arith::OrIOp, arith::MaxUIOp>(step) && widened &&
      widened.getIn().getType().isInteger(1))
    return 1;
  return std::nullopt;
}

void FoldEmitter::emitVectorsOfTerms() {
  SmallVector<Value> extents = body.getExtents(loops.reduced);
  // A row that follows another of uneven length starts in the middle lanes.
  bool rowsMayShift =
      op.getLanes() && extents.size() > 1 &&
      getConstantIntValue(extents.back()).value_or(1) % plan.lanes != 0;
  SmallVector<Value> space = body.getExtents(kept);
  space.push_back(numChunks);
  std::optional<int64_t> finalState =
      partials ? getFinalState(body) : std::nullopt;

  forEachTask(b, tasks, [&](Value task) {
    StateArray lanes(b, body, plan.lanes);
    // `settled` is the result whose remaining chunks cannot matter, if any.
    auto foldChunk = [&](ValueRange point, Value settled) {
      IRMapping scope = units;
      body.bind(kept, point.drop_back(), scope);
      Value result = b.linearize(point.drop_back(), body.getExtents(kept));
      auto visitRow = [&](PointRange row, ValueRange outer, Value number) {
        IRMapping inRow = scope;
        body.bind(ArrayRef(loops.reduced).take_front(outer.size()), outer,
                  inRow);
        body.hoist(b, body.getTerm(), inRow);
        mergeRow(lanes, inRow, row,
                 rowsMayShift ? b.rem(number, plan.lanes) : b.index(0));
        return b.add(number, b.sub(row.end, row.begin));
      };
      lanes.clear(plan.lanes);
      Value isOpen = finalState ? b.ne(result, settled) : b.boolean(true);
      b.ifThen(b.both(b.lt(0, numTerms), isOpen), [&] {
        prefetch(kept, loops.reduced, result);
        forEachRow(b, extents, partials ? getTerms(point.back()) : PointRange(),
                   b.index(0), visitRow);
      });
      for (int64_t half = plan.lanes / 2; half != 0; half /= 2)
        lanes.mergeInto(half, half);

      State total = lanes.load(b.index(0));
      deliver([&](bool isFinal) {
        if (isFinal)
          body.store(b, op.getDest(), total, scope);
        else
          partials->store(total,
                          b.add(b.mul(point.back(), numResults), result));
      });
      if (!finalState)
        return settled;
      return b.select(b.eq(b.toIndex(total.front()), *finalState), result,
                      settled);
    };
    // One chunk needs no loop, and a single result keeps one to walk.
    if (!partials && !kept.empty()) {
      forEachPoint(b, ValueRange(space).drop_back(),
                   getShare(b, numResults, task, tasks), task,
                   [&](ValueRange position, Value unused) {
                     SmallVector<Value> point = position;
                     point.push_back(b.index(0));
                     return foldChunk(point, unused);
                   });
      return;
    }
    forEachPoint(b, space, getShare(b, b.product(space), task, tasks),
                 b.index(-1), foldChunk);
  });
}

//===----------------------------------------------------------------------===//
// A vector of results
//===----------------------------------------------------------------------===//

/// Merges `count` terms from `first` on into each result of `block`, whose
/// states start at `base`.
void FoldEmitter::mergeTerms(const StateArray &states, const IRMapping &scope,
                             PointRange block, Value first, int64_t count,
                             Value base) {
  SmallVector<IRMapping, 0> rows(count, scope);
  for (auto [i, row] : llvm::enumerate(rows)) {
    body.bindNumber(b, loops.reduced, b.add(first, int64_t(i)), row);
    body.hoist(b, body.getTerm(), row);
  }
  ArrayRef<unsigned> inner = loops.inner;
  auto mergeLine = [&](PointRange line, ValueRange outer, Value offset) {
    for (IRMapping &row : rows) {
      body.bind(inner.drop_back(), outer, row);
      body.hoist(b, body.getTerm(), row);
    }
    Value length = b.sub(line.end, line.begin);
    forEachLane(b, length, [&](Value lane) {
      State state = states.load(b.add(lane, offset));
      for (IRMapping &row : rows) {
        body.bind(inner.back(), b.add(lane, line.begin), row);
        state = body.merge(b, state, body.compute(b, body.getTerm(), row));
      }
      states.store(state, b.add(lane, offset));
    });
    return b.add(offset, length);
  };
  forEachRow(b, body.getExtents(inner), block, base, mergeLine);
}

void FoldEmitter::emitVectorsOfResults() {
  Value numOuter = count(loops.outer), numInner = count(loops.inner);
  ResultBlocks blocks(b, plan, numInner, b.mul(numOuter, numChunks), tasks);
  SmallVector<Value> space = {numOuter, numChunks, blocks.getCount()};
  auto walked =
      llvm::to_vector(llvm::concat<unsigned>(loops.outer, loops.reduced));

  forEachTask(b, tasks, [&](Value task) {
    StateArray states(b, body, plan.lanes * plan.blockResults);
    PointRange share = getShare(b, b.product(space), task, tasks);
    b.forLoop(share.begin, share.end, 1, [&](Value number) {
      SmallVector<Value> point = b.delinearize(number, space);
      Value outer = point[0], chunk = point[1];
      IRMapping scope = units;
      body.bindNumber(b, loops.outer, outer, scope);
      PointRange block = blocks.getRange(b, point[2]), terms = getTerms(chunk);
      Value width = block ? b.sub(block.end, block.begin) : numInner;

      states.clear(b.mul(width, plan.lanes));
      auto mergeAll = [&](Value begin, Value end, int64_t step) {
        b.forLoop(begin, end, step, [&](Value term) {
          for (int64_t i : llvm::seq(step))
            prefetch(walked, loops.inner,
                     b.add(b.mul(outer, numTerms), b.add(term, i)));
          mergeTerms(states, scope, block, term, step,
                     b.mul(b.rem(term, plan.lanes), width));
        });
      };
      Value rest = b.rem(b.sub(terms.end, terms.begin), plan.termsPerStep);
      mergeAll(terms.begin, b.sub(terms.end, rest), plan.termsPerStep);
      if (!isZeroInteger(b.rem(numTerms, plan.termsPerStep)))
        mergeAll(b.sub(terms.end, rest), terms.end, 1);
      for (int64_t half = plan.lanes / 2; half != 0; half /= 2)
        states.mergeInto(b.mul(width, half), b.mul(width, half));

      deliver([&](bool isFinal) {
        if (isFinal)
          return forEachInParallel(
              b, body, loops.inner, block, scope, body.getFinishInputs(),
              [&](IRMapping &at, Value offset) {
                body.store(b, op.getDest(), states.load(offset), at);
              });
        Value first = b.add(b.mul(chunk, numResults), b.mul(outer, numInner));
        if (block)
          first = b.add(first, block.begin);
        forEachLane(b, width, [&](Value offset) {
          partials->store(states.load(offset), b.add(offset, first));
        });
      });
    });
  });
}

//===----------------------------------------------------------------------===//
// Chunks
//===----------------------------------------------------------------------===//

void FoldEmitter::mergeChunks() {
  b.forLoop(1, numChunks, 1, [&](Value chunk) {
    partials->mergeInto(numResults, b.mul(chunk, numResults));
  });
  forEachInParallel(b, body, kept, /*range=*/{}, units, body.getFinishInputs(),
                    [&](IRMapping &at, Value offset) {
                      body.store(b, op.getDest(), partials->load(offset), at);
                    });
}

Plan FoldEmitter::run() {
  bool holdsTerms = plan.getFirst() == Strategy::VectorOfTerms;
  kept =
      holdsTerms
          ? body.dropUnitLoops(body.getKeptLoops())
          : llvm::to_vector(llvm::concat<unsigned>(loops.outer, loops.inner));
  units = body.bindUnitLoops(b);
  numTerms = count(loops.reduced);
  numResults = count(kept);
  numChunks = b.max(b.ceilDiv(numTerms, plan.chunkTerms), 1);

  b.ifThen(b.lt(0, numResults), [&] {
    Value hasChunks = b.lt(1, numChunks);
    if (!isZeroInteger(hasChunks)) {
      Value size = b.select(hasChunks, b.mul(numChunks, numResults), 0);
      partials.emplace(b, body, [&](Type type) {
        return memref::AllocOp::create(
            b, MemRefType::get({ShapedType::kDynamic}, type), size);
      });
    }
    tasks = countTasks(b, b.mul(numTerms, numResults), target);
    if (holdsTerms)
      emitVectorsOfTerms();
    else
      emitVectorsOfResults();
    if (!partials)
      return;
    b.ifThen(hasChunks, [&] { mergeChunks(); });
    for (Value buffer : partials->getBuffers())
      memref::DeallocOp::create(b, buffer);
  });
  return plan;
}

Plan iu::emitFold(FoldOp op, const TargetInfo &target) {
  return FoldEmitter(op, target).run();
}
