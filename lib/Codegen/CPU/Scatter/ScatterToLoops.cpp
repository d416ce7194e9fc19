//===- ScatterToLoops.cpp - CPU strategies for a scatter ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Unless their order cannot matter, all updates of one position go to one task,
// which applies them in order. The result therefore does not depend on the
// number of tasks.
// A *row* is what one point of the index loops updates.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Kernels.h"
#include "Codegen/CPU/Scatter/Prefetcher.h"
#include "Codegen/CPU/Scatter/PrivateBins.h"
#include "Codegen/CPU/Scatter/ScatterNest.h"
#include "Codegen/CPU/Scatter/Stage.h"
#include "Codegen/CPU/Vector/Packer.h"
#include "Codegen/CPU/Vector/Streams.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

using Scope = ScatterNest::Scope;

/// An innermost loop up to this static length is not cut between tasks, so that
/// its bounds stay constant.
static constexpr int64_t kShortLoop = 4096;
/// Window loops in front of the index loops are divided from this many points.
static constexpr int64_t kManyLeadingPoints = 8;
/// Short enough that the processor overlaps staging one block with applying the
/// last.
static constexpr int64_t kStageBlock = 128;
/// How many indices a task filters at a time, and how many if it stages them
/// too.
static constexpr int64_t kFilterBlock = 4096, kStagedFilterBlock = 1024;
/// Rows that start within this many bytes have one owner, so that tasks seldom
/// share a cache line.
static constexpr int64_t kOwnedBytes = 4096;
/// Rows below this many elements are as cheap to update as to filter, as long
/// as they are in cache.
static constexpr int64_t kNarrowRow = 8;
/// A task gets bins of its own only if it updates each this often, on average.
static constexpr int64_t kUpdatesPerBin = 4;
/// Nor does it get more bins than this many grains.
static constexpr int64_t kMaxBinGrains = 32;
/// A destination of up to this many grains of bytes stays in one core's cache.
static constexpr int64_t kCachedGrains = 24;

namespace {
class ScatterStrategies {
public:
  ScatterStrategies(ScatterOp op, int64_t grain)
      : b(op), op(op), body(op), nest(b, op, body), grain(grain) {}

  void emit();

private:
  struct Row {
    /// The offset in the destination, leaving out what the windows add.
    Value key;
    Value isUpdated;
  };

  /// The hashes from `first` to `first + span`, which have 32 bits to suit
  /// vectors.
  struct Owner {
    Value first, span;
  };

  void choose(const Scope &scope);
  void runAlone(const Scope &scope);
  void divideLoops(const Scope &scope, Value tasks, size_t numDivided);
  void divideRuns(const Scope &scope, Value tasks);
  void fillBins(const Scope &scope, Value tasks, const PrivateBins &bins);
  void ownRows(const Scope &scope, Value tasks);

  void updateInOrder(const Scope &scope, PointRange range);
  Row computeRow(const Scope &scope, ValueRange coordinates);
  Value findRunBoundary(const Scope &scope, Value number, Value total);
  Value hasLocalRows(const Scope &scope);
  Owner getOwner(Value task, Value tasks);
  Value isOwned(const Row &row, const Owner &owner);
  void updateListed(const Scope &scope, const std::optional<Stage> &stage,
                    Value first, Value list, Value count);

  SmallVector<unsigned> getIndexLoopsFirst() const {
    return llvm::to_vector(
        llvm::concat<const unsigned>(indexLoops, windowLoops));
  }
  Value countPoints(ArrayRef<unsigned> part) {
    return b.product(nest.getExtents(part));
  }

  Value hasNarrowRows() { return b.lt(countPoints(windowLoops), kNarrowRow); }
  std::optional<Stage> planStage();

  IndexBuilder b;
  ScatterOp op;
  KernelBody body;
  ScatterNest nest;
  int64_t grain;
  /// The loops that run more than once, and those of each kind among them.
  SmallVector<unsigned> loops, indexLoops, windowLoops;
};
} // namespace

void ScatterStrategies::emit() {
  Scope scope{{}, op.getCombineOp().getConditions()};
  for (auto [loop, extent] : llvm::enumerate(op.getExtents())) {
    if (isOneInteger(extent)) {
      scope.values.map(body.getCoordinate(loop), b.index(0));
      continue;
    }
    loops.push_back(loop);
    bool isIndex = llvm::is_contained(op.getIndexLoops(), loop);
    (isIndex ? indexLoops : windowLoops).push_back(loop);
  }

  // Values are hoisted out of loops, which is safe only if those loops run.
  b.ifThen(b.negate(b.anyIsZero(op.getExtents())),
           [&] { nest.enter(scope, [&](Scope &inner) { choose(inner); }); });
}

void ScatterStrategies::choose(const Scope &scope) {
  std::optional<uint64_t> ordered = op.getOrderedLoop();
  size_t numFree = llvm::find(loops, ordered) - loops.begin();
  bool isDivisible = nest.mayReorder() && numFree != 0;
  Value tasks = countTasks(b, countPoints(loops), isDivisible ? grain : 0);
  if (isOneInteger(tasks) && !nest.streams())
    return nest.emit(loops, scope);
  if (numFree != loops.size())
    return divideLoops(scope, tasks, numFree);

  if (indexLoops.empty() || bitEnumContainsAny(op.getFlags(), Flags::Unique)) {
    Value isShort = b.le(op.getExtents()[loops.back()], kShortLoop);
    bool keepsInnermost = loops.size() > 1 && isKnownTrue(isShort);
    return divideLoops(scope, tasks, loops.size() - (keepsInnermost ? 1 : 0));
  }

  ArrayRef<unsigned> leading = ArrayRef(loops).take_until(
      [&](unsigned loop) { return loop == indexLoops.front(); });
  if (!isKnownTrue(b.lt(countPoints(leading), kManyLeadingPoints)))
    return divideLoops(scope, tasks, leading.size());

  if (bitEnumContainsAny(op.getFlags(), Flags::Sorted))
    return divideRuns(scope, tasks);

  Value size = b.product(b.getSizes(op.getDest())), work = countPoints(loops);
  auto keepOrder = [&] {
    Value bytes = b.mul(size, getElementBytes(op.getDest()));
    Value isCached = b.le(b.div(bytes, kCachedGrains), grain);
    Value isDivided = isLarge(b, work, grain);
    Value isNarrow = hasNarrowRows();
    Value staysInCache = b.ifElse(
        b.all({isDivided, isNarrow, b.negate(isCached)}),
        [&] { return hasLocalRows(scope); }, isCached);
    b.ifThen(
        b.either(b.negate(isDivided), b.both(isNarrow, staysInCache)),
        [&] { runAlone(scope); }, [&] { ownRows(scope, tasks); });
  };
  std::optional<PrivateBins> bins = PrivateBins::match(op);
  if (!bins)
    return keepOrder();
  Value maxTasks = b.div(b.div(work, kUpdatesPerBin), b.max(size, 1));
  b.ifThen(
      b.all({b.le(b.div(size, kMaxBinGrains), grain), isLarge(b, work, grain),
             b.lt(1, maxTasks)}),
      [&] { fillBins(scope, b.min(tasks, maxTasks), *bins); }, keepOrder);
}

/// The work on a wide row hides that of finding it, so it needs no stage.
std::optional<Stage> ScatterStrategies::planStage() {
  Stage stage(op, body, indexLoops, windowLoops);
  Value isNarrow = hasNarrowRows();
  if (isKnownTrue(b.negate(isNarrow)) ||
      !stage.isWorthwhile(isKnownTrue(isNarrow)))
    return std::nullopt;
  return stage;
}

void ScatterStrategies::runAlone(const Scope &scope) {
  if (!planStage())
    return nest.emit(getIndexLoopsFirst(), scope);
  runTasks(b, b.index(1), [&](Value) {
    updateInOrder(scope, {b.index(0), countPoints(indexLoops)});
  });
}

/// Builds the updates of `range` of the index loops, in the block of a task.
void ScatterStrategies::updateInOrder(const Scope &scope, PointRange range) {
  std::optional<Stage> stage = planStage();
  if (!stage)
    return nest.emit(getIndexLoopsFirst(), scope, range, indexLoops.size());
  stage->allocate(
      [&](Type type) { return allocateOnStack(b, kStageBlock, type); });
  forEachBlock(b, range, kStageBlock, [&](PointRange block) {
    forEachSlot(b, nest.getExtents(indexLoops), block,
                [&](ValueRange coordinates, Value slot) {
                  IRMapping values = scope.values;
                  nest.bind(indexLoops, coordinates, values);
                  stage->store(b, slot, values);
                });
    forUnrolled(b, b.sub(block.end, block.begin), [&](Value slot) {
      Scope inner = scope;
      nest.bindNumber(indexLoops, b.add(block.begin, slot), inner.values);
      stage->load(b, slot, inner.values);
      nest.emit(windowLoops, inner);
    });
  });
}

/// Gives each task a share of the indices, and a destination of its own.
void ScatterStrategies::fillBins(const Scope &scope, Value tasks,
                                 const PrivateBins &bins) {
  Value total = countPoints(indexLoops);
  bins.emit(b, tasks, [&](Value task, Value own) {
    Scope inner = scope;
    inner.values.map(op.getDest(), own);
    updateInOrder(inner, getShare(b, total, task, tasks));
  });
}

/// Gives each task a share of the first `numDivided` loops, whose iterations
/// never meet.
void ScatterStrategies::divideLoops(const Scope &scope, Value tasks,
                                    size_t numDivided) {
  Value total = countPoints(ArrayRef(loops).take_front(numDivided));
  forEachTask(b, tasks, [&](Value task) {
    nest.emit(loops, scope, getShare(b, total, task, tasks), numDivided);
    if (nest.streams())
      LLVM::FenceOp::create(b, LLVM::AtomicOrdering::seq_cst);
  });
}

/// Evaluates the row at a point of the index loops.
ScatterStrategies::Row ScatterStrategies::computeRow(const Scope &scope,
                                                     ValueRange coordinates) {
  IRMapping values = scope.values;
  nest.bind(indexLoops, coordinates, values);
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
Value ScatterStrategies::findRunBoundary(const Scope &scope, Value number,
                                         Value total) {
  constexpr int64_t kNoKey = -1;
  Value limit = b.select(b.eq(number, 0), 0, total);
  SmallVector<Value> inits = {number, b.index(kNoKey)};
  auto search = scf::WhileOp::create(
      b, ValueRange(inits).getTypes(), inits,
      [&](OpBuilder &, Location, ValueRange state) {
        Row row =
            computeRow(scope, b.delinearize(b.min(state[0], b.sub(total, 1)),
                                            nest.getExtents(indexLoops)));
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
void ScatterStrategies::divideRuns(const Scope &scope, Value tasks) {
  Value total = countPoints(indexLoops);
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

/// Returns whether most rows, in a sample, lie close to the one before them.
Value ScatterStrategies::hasLocalRows(const Scope &scope) {
  auto getKey = [&](Value number) {
    return computeRow(scope, b.delinearize(number, nest.getExtents(indexLoops)))
        .key;
  };
  return isLocal(b, op.getDest(), b.index(0), countPoints(indexLoops), getKey);
}

static Value toWord(IndexBuilder &b, Value index) {
  return b.createOrFold<arith::IndexCastUIOp>(b.getI32Type(), index);
}

ScatterStrategies::Owner ScatterStrategies::getOwner(Value task, Value tasks) {
  constexpr int64_t kNumHashes = int64_t(1) << 32;
  Value first = b.div(b.mul(task, kNumHashes), tasks);
  Value end = b.div(b.mul(b.add(task, 1), kNumHashes), tasks);
  return {toWord(b, first), toWord(b, b.sub(b.sub(end, first), 1))};
}

Value ScatterStrategies::isOwned(const Row &row, const Owner &owner) {
  // Fibonacci hashing spreads rows evenly, even hot ones that lie together.
  constexpr int64_t kGoldenRatio = 0x9E3779B9;
  int64_t ownedElements = llvm::bit_floor(uint64_t(std::clamp<int64_t>(
      kOwnedBytes / getElementBytes(op.getDest()), 1, grain)));
  Value hash =
      b.mul(b.div(toWord(b, row.key), toWord(b, b.index(ownedElements))),
            toWord(b, b.index(kGoldenRatio)));
  Value isOfAnother = b.inRange(owner.span, b.sub(hash, owner.first));
  return b.both(b.negate(isOfAnother), row.isUpdated);
}

/// Updates the points of a block whose slots are in `list`, or if that is null,
/// that have been packed into the first slots of `stage`.
void ScatterStrategies::updateListed(const Scope &scope,
                                     const std::optional<Stage> &stage,
                                     Value first, Value list, Value count) {
  auto bindEntry = [&](Value slot, IRMapping &values) {
    Value entry =
        list ? b.toIndex(memref::LoadOp::create(b, list, slot)) : slot;
    nest.bindNumber(indexLoops, b.add(first, entry), values);
    if (stage)
      stage->load(b, entry, values);
  };
  Prefetcher prefetcher(op, body, indexLoops, windowLoops, /*skips=*/true);
  auto prefetch = [&](Value slot) {
    IRMapping ahead = scope.values;
    bindEntry(slot, ahead);
    prefetcher.emit(b, ahead);
  };
  auto update = [&](Value slot) {
    Scope inner = scope;
    bindEntry(slot, inner.values);
    nest.emit(windowLoops, inner);
  };
  if (!prefetcher.hasWork())
    return list ? b.forLoop(0, count, 1, update)
                : forUnrolled(b, count, update);
  b.forLoop(0, b.min(count, prefetcher.getDistance()), 1, prefetch);
  b.forLoop(0, count, 1, [&](Value slot) {
    Value next = b.add(slot, prefetcher.getDistance());
    b.ifThen(b.lt(next, count), [&] { prefetch(next); });
    update(slot);
  });
}

/// Has every task scan all indices, and update the rows that it owns.
void ScatterStrategies::ownRows(const Scope &scope, Value tasks) {
  static_assert(kFilterBlock <= std::numeric_limits<int16_t>::max());
  Value total = countPoints(indexLoops);
  forEachTask(b, tasks, [&](Value task) {
    std::optional<Stage> stage = planStage();
    int64_t size = stage ? kStagedFilterBlock : kFilterBlock;
    Packer packer(b, size);
    if (stage)
      stage->allocate([&](Type type) { return packer.allocate(type); });
    bool isPacked = stage && stage->canBePacked();
    Value list = isPacked ? nullptr : packer.allocate(b.getI16Type());
    Owner owner = getOwner(task, tasks);
    forEachBlock(b, {b.index(0), total}, size, [&](PointRange block) {
      forEachSlot(b, nest.getExtents(indexLoops), block,
                  [&](ValueRange coordinates, Value slot) {
                    Scope inner = scope;
                    nest.bind(indexLoops, coordinates, inner.values);
                    if (stage)
                      stage->store(b, slot, inner.values);
                    packer.setFlag(
                        slot, isOwned(computeRow(inner, coordinates), owner));
                  });
      Value length = b.sub(block.end, block.begin);
      Value count = isPacked ? packer.pack(length, stage->getBuffers())
                             : packer.list(length, list);
      updateListed(scope, stage, block.begin, list, count);
    });
  });
}

void iu::convertToLoops(ScatterOp op, int64_t grain) {
  ScatterStrategies(op, grain).emit();
  op.erase();
}
