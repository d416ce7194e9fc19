//===- ScatterNest.cpp - The loops of one task of a scatter ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/CPU/ScatterNest.h"

#include "Conversion/CPU/Prefetcher.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;

SmallVector<Value> ScatterNest::getExtents(ArrayRef<unsigned> loops) {
  return llvm::map_to_vector(
      loops, [&](unsigned loop) -> Value { return op.getExtents()[loop]; });
}

void ScatterNest::bind(ArrayRef<unsigned> loops, Value number,
                       IRMapping &values) {
  for (auto [loop, coordinate] :
       llvm::zip_equal(loops, b.delinearize(number, getExtents(loops))))
    values.map(body.getCoordinate(loop), coordinate);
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
  bool prefetches = prefetcher.hasWork() && !isKnownTrue(isShort);

  auto visit = [&](Value iv) {
    if (prefetches) {
      IRMapping ahead = scope.values;
      ahead.map(coordinate,
                b.min(b.add(iv, prefetcher.getDistance()), b.sub(loop.end, 1)));
      prefetcher.emit(b, ahead);
    }
    Scope inner = scope;
    inner.values.map(coordinate, iv);
    emit(innerLoops, inner, loop.getInnerRange(b, iv), numRanged - 1);
  };

  if (!innerLoops.empty() || !isOrderFree ||
      op.getOrderedLoop() == loops.front() ||
      llvm::is_contained(op.getIndexLoops(), loops.front()))
    return b.forLoop(loop.begin, loop.end, 1, visit);
  scf::ParallelOp::create(
      b, loop.begin, loop.end, b.index(1),
      [&](OpBuilder &, Location, ValueRange ivs) { visit(ivs.front()); });
}

void ScatterNest::emitUpdate(IRMapping &values) {
  SmallVector<Value> position =
      body.compute(b, op.getCombineOp().getPosition(), values);
  Value old = memref::LoadOp::create(b, op.getDest(), position);
  memref::StoreOp::create(b, body.computeCombined(b, old, values), op.getDest(),
                          position);
}
