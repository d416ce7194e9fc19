//===- ScatterNest.cpp - The loops of one task of a scatter ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Scatter/ScatterNest.h"

#include "Codegen/CPU/Scatter/Prefetcher.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

/// A result of this size would not stay in cache until its next use.
static constexpr int64_t kStreamedBytes = int64_t(32) << 20;
/// The ends of a row are stored as usual, so it must have many lines between.
static constexpr int64_t kStreamedRowBytes = 1024;

/// Returns whether `op` overwrites so much, without reading it, that fetching
/// the old cache lines would be waste.
static bool shouldStream(ScatterOp op) {
  CombineOp combine = op.getCombineOp();
  auto extents = getConstantIntValues(getAsOpFoldResult(op.getExtents()));
  if (!extents || extents->empty() || !op.getIndexLoops().empty() ||
      !combine.getBody().getArgument(0).use_empty())
    return false;
  auto getRoot = [](Value buffer) {
    return memref::skipViewLikeOps(cast<MemrefValue>(buffer));
  };
  WalkResult readsDest = op.walk([&](memref::LoadOp load) {
    return getRoot(load.getMemRef()) == getRoot(op.getDest())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  int64_t bytes = getElementBytes(op.getDest());
  return !readsDest.wasInterrupted() &&
         extents->back() >= kStreamedRowBytes / bytes &&
         ShapedType::getNumElements(*extents) >= kStreamedBytes / bytes;
}

ScatterNest::ScatterNest(IndexBuilder &b, ScatterOp op, const KernelBody &body)
    : b(b), op(op), body(body),
      isOrderFree(onlyReads(op.getCombineOp().getBody())),
      isStreamed(isOrderFree && shouldStream(op)) {}

SmallVector<Value> ScatterNest::getExtents(ArrayRef<unsigned> loops) {
  return llvm::map_to_vector(
      loops, [&](unsigned loop) -> Value { return op.getExtents()[loop]; });
}

void ScatterNest::bind(ArrayRef<unsigned> loops, ValueRange coordinates,
                       IRMapping &values) {
  for (auto [loop, coordinate] : llvm::zip_equal(loops, coordinates))
    values.map(body.getCoordinate(loop), coordinate);
}

void ScatterNest::bindNumber(ArrayRef<unsigned> loops, Value number,
                             IRMapping &values) {
  bind(loops, b.delinearize(number, getExtents(loops)), values);
}

void ScatterNest::enter(Scope scope, function_ref<void(Scope &)> inner) {
  auto *next = llvm::find_if(scope.untestedConditions, [&](Value condition) {
    return body.isComputable(condition, scope.values);
  });
  if (next == scope.untestedConditions.end())
    return inner(scope);
  Value condition = body.compute(b, *next, scope.values);
  scope.untestedConditions.erase(next);
  b.ifThen(condition, [&] { enter(scope, inner); });
}

void ScatterNest::emit(ArrayRef<unsigned> loops, const Scope &scope,
                       PointRange range, size_t numRanged) {
  enter(scope, [&](Scope &entered) {
    if (loops.empty())
      return emitUpdate(entered.values);
    body.hoist(b, getInputs(op.getCombineOp()), entered.values);
    emitLoop(loops, entered, range, numRanged);
  });
}

void ScatterNest::emitLoop(ArrayRef<unsigned> loops, const Scope &scope,
                           PointRange range, size_t numRanged) {
  Value coordinate = body.getCoordinate(loops.front());
  ArrayRef<unsigned> innerLoops = loops.drop_front();
  RangeLoop loop(b, getExtents(loops.take_front(range ? numRanged : 1)), range);

  Prefetcher prefetcher(op, body, loops.take_front(), innerLoops,
                        /*skips=*/false);
  Value isShort =
      b.le(op.getExtents()[loops.front()], prefetcher.getDistance());
  bool isParallel = innerLoops.empty() && isOrderFree &&
                    op.getOrderedLoop() != loops.front() &&
                    !llvm::is_contained(op.getIndexLoops(), loops.front());

  auto build = [&](bool prefetches) {
    auto visit = [&](Value iv) {
      if (prefetches) {
        IRMapping ahead = scope.values;
        ahead.map(coordinate, b.min(b.add(iv, prefetcher.getDistance()),
                                    b.sub(loop.end, 1)));
        prefetcher.emit(b, ahead);
      }
      Scope inner = scope;
      inner.values.map(coordinate, iv);
      emit(innerLoops, inner, loop.getInnerRange(b, iv), numRanged - 1);
    };
    if (!isParallel)
      return b.forLoop(loop.begin, loop.end, 1, visit);
    scf::ParallelOp::create(
        b, loop.begin, loop.end, b.index(1),
        [&](OpBuilder &, Location, ValueRange ivs) { visit(ivs.front()); });
  };

  if (!prefetcher.hasWork() || isKnownTrue(isShort))
    return build(/*prefetches=*/false);
  Value isWasted =
      prefetcher.isWasted(b, scope.values, coordinate, loop.begin, loop.end);
  b.ifThen(
      b.negate(isWasted), [&] { build(/*prefetches=*/true); },
      [&] { build(/*prefetches=*/false); });
}

void ScatterNest::emitUpdate(IRMapping &values) {
  SmallVector<Value> position =
      body.compute(b, op.getCombineOp().getPosition(), values);
  Value dest = values.lookupOrDefault(op.getDest());
  Value old = memref::LoadOp::create(b, dest, position);
  memref::StoreOp::create(b, body.computeCombined(b, old, values), dest,
                          position, isStreamed);
}
