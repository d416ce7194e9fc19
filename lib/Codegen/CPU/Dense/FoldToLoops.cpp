//===- FoldToLoops.cpp - CPU loops for a fold -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Tasks share the results and their chunks of terms. The lanes of a fold are a
// buffer of the task, which an `scf.parallel` updates. So the order
// holds whether or not that loop is vectorized.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Dense/States.h"
#include "Codegen/CPU/Kernels.h"
#include "Codegen/CPU/Prefetch.h"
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
  /// The terms that each result of a block takes for one load of its state.
  struct Step {
    Value first;
    int64_t count;
    /// The first term of the tile, if there is one.
    Value tileBegin;
    /// Whether the lane has had no term, so that its states need no load.
    bool isFirst = false;
  };

  /// A result that takes vectors of terms.
  struct Result {
    StateArray lanes;
    IRMapping scope;
  };
  /// Results that take their terms in one loop.
  using Group = std::vector<Result>;

  State mergeNext(ValueRange old, IRMapping &point);

  void mergeRow(const Group &group, PointRange row, Value firstLane,
                function_ref<void(Value, IRMapping &)> bind);
  void mergeRows(const Group &group, PointRange terms);
  void mergeTile(Result result, PointRange terms, Value isStale);
  State deliverLanes(Result &result, Value number, Value chunk);
  void emitVectorsOfTerms();

  void mergeStep(const StateArray &states, const IRMapping &scope,
                 PointRange block, const Step &step, Value base);
  void emitVectorsOfResults();

  Value count(ArrayRef<unsigned> part) {
    return b.product(body.getExtents(part));
  }
  PointRange getTerms(Value chunk);
  void prefetch(ArrayRef<unsigned> walked, ArrayRef<unsigned> inside,
                Value number);
  void prefetchShortRows(IRMapping term);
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
  std::optional<TransposedLoads> tile;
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

/// Prefetches past the rows that one term reads in sequence.
void FoldEmitter::prefetchShortRows(IRMapping term) {
  body.bind(loops.inner.front(), b.index(0), term);
  for (Operation *op : findLoads(body, body.getTerm(), loops.inner.front())) {
    auto load = cast<memref::LoadOp>(op);
    ValueRange position = load.getIndices();
    if (load->getParentOp() == this->op &&
        mayMissCache(load.getMemRef(), target) &&
        movesByOne(body, position, loops.inner.front()) &&
        movesByOne(body, position.drop_back(), loops.reduced.back()))
      prefetchSequential(b, body.compute(b, load.getMemRef(), term),
                         body.compute(b, position, term), /*isWrite=*/false,
                         target);
  }
}

void FoldEmitter::deliver(function_ref<void(bool)> emit) {
  if (getConstantIntValue(numChunks))
    return emit(isOneInteger(numChunks));
  b.ifThen(b.eq(numChunks, 1), [&] { emit(true); }, [&] { emit(false); });
}

/// Returns whether the scalar `i` of a state is the coordinate of one of its
/// terms, or else 0, as in `argmax`.
static bool isPosition(const ReductionBody &body, unsigned i) {
  auto accumulate =
      cast<AccumulateOp>(body.getOp()->getRegion(0).back().back());
  Block &merge = accumulate.getMerge().front();
  auto position = body.getTerm()[i].getDefiningOp<arith::IndexCastOp>();
  auto choice = merge.back().getOperand(i).getDefiningOp<arith::SelectOp>();
  ArrayRef<unsigned> reduced = body.getReducedLoops();
  if (!position || !choice || reduced.size() != 1 ||
      position.getIn() != body.getCoordinate(reduced.front()))
    return false;
  return llvm::isIntN(
             position.getType().getIntOrFloatBitWidth(),
             getStaticProduct(body.getExtents(reduced)).value_or(INT64_MAX)) &&
         isZeroInteger(accumulate.getNeutral()[i]) &&
         choice.getFalseValue() == merge.getArgument(i) &&
         choice.getTrueValue() == merge.getArgument(body.getTerm().size() + i);
}

/// Merges the term at `point` into a state of earlier terms. So a test of
/// whether its position is the lower one fails.
State FoldEmitter::mergeNext(ValueRange old, IRMapping &point) {
  State term = body.compute(b, body.getTerm(), point);
  State next = body.merge(b, old, term);
  for (auto [i, scalar] : llvm::enumerate(term)) {
    if (!isPosition(body, i))
      continue;
    Value never = IndexBuilder(old[i].getDefiningOp()).boolean(false);
    for (Operation *user : old[i].getUsers())
      if (auto test = dyn_cast<arith::CmpIOp>(user);
          test && test.getPredicate() == arith::CmpIPredicate::slt &&
          test.getLhs() == scalar)
        test.replaceAllUsesWith(never);
  }
  return next;
}

//===----------------------------------------------------------------------===//
// A vector of terms
//===----------------------------------------------------------------------===//

/// Merges the terms of `row`, each of which `bind` selects by its coordinate.
/// The first goes to `firstLane`.
void FoldEmitter::mergeRow(const Group &group, PointRange row, Value firstLane,
                           function_ref<void(Value, IRMapping &)> bind) {
  auto mergeLane = [&](const Result &result, Value lane, Value first,
                       bool isWhole) {
    Value coordinate = b.add(lane, first);
    State old = result.lanes.load(lane);
    auto mergeTerm = [&] {
      IRMapping point = result.scope;
      bind(coordinate, point);
      return mergeNext(old, point);
    };
    if (isWhole)
      return result.lanes.store(mergeTerm(), lane);
    // Every lane is stored, so that LLVM can keep the states in registers.
    auto next = scf::IfOp::create(
        b, b.inRange(b.sub(coordinate, row.begin), b.sub(row.end, row.begin)),
        [&](OpBuilder &, Location) { scf::YieldOp::create(b, mergeTerm()); },
        [&](OpBuilder &, Location) { scf::YieldOp::create(b, old); });
    result.lanes.store(next.getResults(), lane);
  };
  if (plan.hasShortRows)
    return b.forLoop(row.begin, row.end, 1, [&](Value coordinate) {
      Value lane =
          b.rem(b.add(firstLane, b.sub(coordinate, row.begin)), plan.lanes);
      for (const Result &result : group)
        mergeLane(result, lane, b.sub(coordinate, lane), /*isWhole=*/true);
    });

  auto mergeVector = [&](Value first, int64_t width, bool isWhole) {
    forEachLane(b, width, [&](Value lane) {
      for (const Result &result : group)
        mergeLane(result, lane, first, isWhole);
    });
  };
  auto mergePart = [&](Value isNeeded, Value first) {
    if (!isZeroInteger(isNeeded))
      b.ifThen(isNeeded,
               [&] { mergeVector(first, plan.lanes, /*isWhole=*/false); });
  };

  Value begin = row.begin;
  if (!isZeroInteger(firstLane)) {
    Value isInside = b.ne(firstLane, 0), first = b.sub(begin, firstLane);
    mergePart(isInside, first);
    begin = b.select(isInside, b.min(b.add(first, plan.lanes), row.end), begin);
  }
  Value rest = b.rem(b.sub(row.end, begin), plan.lanes);
  Value end = b.sub(row.end, rest);
  b.forLoop(begin, end, plan.lanes, [&](Value first) {
    mergeVector(first, plan.lanes, /*isWhole=*/true);
  });
  // Most CPUs have no masked load of bytes.
  if (int64_t width = getConstantIntValue(rest).value_or(0))
    mergeVector(end, width, /*isWhole=*/true);
  else
    mergePart(b.ne(rest, 0), end);
}

/// Merges `terms`, a range of the reduced loops, one row at a time.
void FoldEmitter::mergeRows(const Group &group, PointRange terms) {
  SmallVector<Value> extents = body.getExtents(loops.reduced);
  // A row that follows another of uneven length starts in the middle lanes.
  bool rowsMayShift =
      op.getLanes() && extents.size() > 1 &&
      getConstantIntValue(extents.back()).value_or(1) % plan.lanes != 0;
  auto bind = [&](Value coordinate, IRMapping &point) {
    if (!loops.reduced.empty())
      body.bind(loops.reduced.back(), coordinate, point);
  };
  auto visitRow = [&](PointRange row, ValueRange outer, Value number) {
    Group inRow = group;
    for (auto &[lanes, scope] : inRow) {
      body.bind(ArrayRef(loops.reduced).take_front(outer.size()), outer, scope);
      body.hoist(b, body.getTerm(), scope);
    }
    if (plan.hasWholeRows)
      row = {b.index(0), extents.back()};
    mergeRow(inRow, row, rowsMayShift ? b.rem(number, plan.lanes) : b.index(0),
             bind);
    return b.add(number, b.sub(row.end, row.begin));
  };
  forEachRow(b, extents, partials ? terms : PointRange(), b.index(0), visitRow);
}

/// Likewise from a tile of their rows, in which they make one long row. A tile
/// serves several chunks, and is filled for the first of them or if `isStale`.
void FoldEmitter::mergeTile(Result result, PointRange terms, Value isStale) {
  IRMapping &scope = result.scope;
  Value length = count(loops.reduced.back());
  Value earlier = b.rem(terms.begin, plan.tileTerms);
  Value begin = b.sub(terms.begin, earlier);
  Value end = b.min(b.add(begin, plan.tileTerms), numTerms);
  PointRange rows = {b.div(begin, length), b.ceilDiv(end, length)};
  b.ifThen(b.either(b.eq(earlier, 0), isStale), [&] {
    tile->fill(b, scope, rows, {b.index(0), length}, NextTile::Below, target);
  });
  // The term uses the reduced coordinates only through the tile.
  body.hoist(b, body.getTerm(), scope);
  body.bindNumber(b, loops.reduced, b.index(0), scope);
  Value first = b.mul(rows.begin, length);
  mergeRow({result}, {b.sub(terms.begin, first), b.sub(terms.end, first)},
           b.index(0), [&](Value offset, IRMapping &point) {
             tile->bind(b, offset, point);
           });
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

/// Totals the lanes of the result of that `number`, and delivers the total.
State FoldEmitter::deliverLanes(Result &result, Value number, Value chunk) {
  for (int64_t half = plan.lanes / 2; half != 0; half /= 2)
    result.lanes.mergeInto(half, half);
  State total = result.lanes.load(b.index(0));
  deliver([&](bool isFinal) {
    if (isFinal)
      body.store(b, op.getDest(), total, result.scope);
    else
      partials->store(total, b.add(b.mul(chunk, numResults), number));
  });
  return total;
}

void FoldEmitter::emitVectorsOfTerms() {
  // A group has successive results along the last kept loop.
  int64_t groupSize = plan.resultsPerStep;
  SmallVector<Value> extents = body.getExtents(kept), space = extents;
  if (groupSize > 1)
    space.back() = b.ceilDiv(space.back(), groupSize);
  space.push_back(numChunks);
  std::optional<int64_t> finalState =
      partials && groupSize == 1 ? getFinalState(body) : std::nullopt;

  forEachAllocatingTask(b, tasks, [&](Value task) {
    Group blank;
    for (int64_t i = 0; i < groupSize; ++i)
      blank.push_back({StateArray(b, body, plan.lanes), units});
    if (tile)
      tile->allocate(b, plan.tileHeight,
                     *getConstantIntValue(count(loops.reduced.back())));
    PointRange share = getShare(b, b.product(space), task, tasks);
    // `settled` is the result whose remaining chunks cannot matter, if any.
    auto foldChunk = [&](ValueRange point, Value settled) {
      Group group = blank;
      SmallVector<Value> numbers, isPresent;
      for (auto [i, result] : llvm::enumerate(group)) {
        SmallVector<Value> position = point.drop_back();
        isPresent.push_back(b.boolean(true));
        // A short group repeats its last result, but delivers it once.
        if (groupSize > 1)
          position.back() =
              b.add(b.mul(position.back(), groupSize), int64_t(i));
        if (i != 0) {
          isPresent.back() = b.lt(position.back(), extents.back());
          position.back() = b.min(position.back(), b.sub(extents.back(), 1));
        }
        body.bind(kept, position, result.scope);
        numbers.push_back(b.linearize(position, extents));
        result.lanes.clear(plan.lanes);
      }
      Value isOpen = finalState ? b.ne(numbers[0], settled) : b.boolean(true);
      b.ifThen(b.both(b.lt(0, numTerms), isOpen), [&] {
        for (Value number : numbers)
          prefetch(kept, loops.reduced, number);
        PointRange terms = getTerms(point.back());
        if (!tile)
          return mergeRows(group, terms);
        mergeTile(group.front(), terms,
                  b.eq(b.linearize(point, space), share.begin));
      });

      State total = deliverLanes(group[0], numbers[0], point.back());
      for (int64_t i : llvm::seq<int64_t>(1, groupSize))
        b.ifThen(isPresent[i],
                 [&] { deliverLanes(group[i], numbers[i], point.back()); });
      if (!finalState)
        return settled;
      return b.select(b.eq(b.toIndex(total.front()), *finalState), numbers[0],
                      settled);
    };
    // One chunk needs no loop, and a single result keeps one to walk.
    if (!partials && !kept.empty()) {
      forEachPoint(b, ValueRange(space).drop_back(), share, task,
                   [&](ValueRange position, Value unused) {
                     SmallVector<Value> point = position;
                     point.push_back(b.index(0));
                     return foldChunk(point, unused);
                   });
      return;
    }
    forEachPoint(b, space, share, b.index(-1), foldChunk);
  });
}

//===----------------------------------------------------------------------===//
// A vector of results
//===----------------------------------------------------------------------===//

/// Merges the terms of `step`, which are of one lane, into each result of
/// `block`. The states of that lane start at `base`.
void FoldEmitter::mergeStep(const StateArray &states, const IRMapping &scope,
                            PointRange block, const Step &step, Value base) {
  auto getTerm = [&](size_t i) {
    return b.add(step.first, int64_t(i) * plan.lanes);
  };
  SmallVector<IRMapping, 0> rows(step.count, scope);
  for (auto [i, row] : llvm::enumerate(rows)) {
    body.bindNumber(b, loops.reduced, getTerm(i), row);
    body.hoist(b, body.getTerm(), row);
  }
  ArrayRef<unsigned> inner = loops.inner;
  auto mergeLine = [&](PointRange line, ValueRange outer, Value offset) {
    for (IRMapping &row : rows) {
      body.bind(inner.drop_back(), outer, row);
      body.hoist(b, body.getTerm(), row);
      if (plan.prefetchesRows && inner.size() == 1 && !loops.reduced.empty())
        prefetchShortRows(row);
    }
    Value length = b.sub(line.end, line.begin);
    forEachLane(b, length, [&](Value lane) {
      State state = step.isFirst ? body.buildNeutral(b)
                                 : states.load(b.add(lane, offset));
      for (auto [i, row] : llvm::enumerate(rows)) {
        body.bind(inner.back(), b.add(lane, line.begin), row);
        if (tile) {
          Value inTile = b.sub(getTerm(i), step.tileBegin);
          tile->bind(b, b.add(lane, b.mul(inTile, plan.blockResults)), row);
        }
        state = mergeNext(state, row);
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

  forEachAllocatingTask(b, tasks, [&](Value task) {
    StateArray states(b, body, [&](Type type) {
      return allocateInTask(b, plan.lanes * plan.blockResults, type);
    });
    if (tile)
      tile->allocate(b, plan.tileHeight, plan.blockResults);
    PointRange share = getShare(b, b.product(space), task, tasks);
    b.forLoop(share.begin, share.end, 1, [&](Value number) {
      SmallVector<Value> point = b.delinearize(number, space);
      Value outer = point[0], chunk = point[1];
      IRMapping scope = units;
      body.bindNumber(b, loops.outer, outer, scope);
      PointRange block = blocks.getRange(b, point[2]), terms = getTerms(chunk);
      Value width = block ? b.sub(block.end, block.begin) : numInner;

      auto merge = [&](const Step &step) {
        for (int64_t i : llvm::seq(step.count))
          prefetch(
              walked, loops.inner,
              b.add(b.mul(outer, numTerms), b.add(step.first, i * plan.lanes)));
        mergeStep(states, scope, block, step,
                  b.mul(b.rem(step.first, plan.lanes), width));
      };
      auto mergeAll = [&](PointRange part) {
        // In a round, each lane takes one step.
        int64_t round = plan.lanes * plan.termsPerStep;
        Value rest = part.begin;
        if (plan.termsPerStep > 1) {
          rest = b.sub(part.end, b.rem(b.sub(part.end, part.begin), round));
          b.forLoop(part.begin, rest, round, [&](Value first) {
            b.forLoop(0, plan.lanes, 1, [&](Value lane) {
              merge({b.add(first, lane), plan.termsPerStep, part.begin});
            });
          });
          if (isZeroInteger(b.rem(numTerms, round)))
            return;
        }
        b.forLoop(rest, part.end, 1,
                  [&](Value term) { merge({term, 1, part.begin}); });
      };
      // The first lanes take one more term than the others.
      auto mergeInOneRound = [&](int64_t total) {
        int64_t count = total / plan.lanes, longer = total % plan.lanes;
        b.forLoop(0, longer, 1, [&](Value lane) {
          merge({lane, count + 1, nullptr, /*isFirst=*/true});
        });
        b.forLoop(longer, plan.lanes, 1, [&](Value lane) {
          merge({lane, count, nullptr, /*isFirst=*/true});
        });
      };
      if (!plan.hasOneRound)
        states.clear(b.mul(width, plan.lanes));
      if (plan.hasOneRound)
        mergeInOneRound(*getConstantIntValue(numTerms));
      else if (tile)
        forEachBlock(b, terms, plan.tileHeight, [&](PointRange part) {
          tile->fill(b, scope, part,
                     block ? block : PointRange{b.index(0), numInner},
                     NextTile::Below, target);
          mergeAll(part);
        });
      else
        mergeAll(terms);
      states.mergeLanes(width, plan.lanes);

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
  if (plan.tileHeight != 0)
    tile.emplace(
        *(holdsTerms ? loops.crossTerms(body) : loops.crossResults(body)));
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
  std::optional<MergedFold> merged = mergeAdjacentRows(op);
  if (!merged)
    return FoldEmitter(op, target).run();

  IndexBuilder b(op);
  Plan plan;
  auto emitCopy = [&](FoldOp fold) {
    auto copy = cast<FoldOp>(b.clone(*fold));
    plan = FoldEmitter(copy, target).run();
    copy.erase();
  };
  b.ifThen(
      merged->condition, [&] { emitCopy(merged->op); }, [&] { emitCopy(op); });
  merged->op.erase();
  plan.notes.emplace_back("short rows make one loop if they are adjacent");
  return plan;
}
