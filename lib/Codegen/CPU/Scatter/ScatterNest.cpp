//===- ScatterNest.cpp - The loops of one task of a scatter ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Scatter/ScatterNest.h"

#include "Codegen/CPU/Scatter/Prefetcher.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;

ScatterNest::ScatterNest(IndexBuilder &b, ScatterOp op, const KernelBody &body,
                         const TargetInfo &target, bool hasNontemporalStores)
    : b(b), op(op), body(body), target(target),
      hasEffects(!onlyReads(op.getCombineOp().getBody())),
      hasNontemporalStores(hasNontemporalStores) {}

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
  RangeLoop loop(b, body.getExtents(loops.take_front(range ? numRanged : 1)),
                 range);

  // The conditions that may skip whole rows of this loop.
  IRMapping inLoop = scope.values;
  inLoop.map(coordinate, coordinate);
  auto filters = llvm::filter_to_vector(scope.untestedConditions, [&](Value x) {
    return !innerLoops.empty() && body.isComputable(x, inLoop);
  });
  Prefetcher prefetcher(op, body, loops.take_front(), innerLoops,
                        /*skips=*/!filters.empty(), target);
  Value isShort =
      b.le(op.getExtents()[loops.front()], prefetcher.getDistance());
  bool isParallel = innerLoops.empty() && !hasEffects &&
                    op.getOrderedLoop() != loops.front() &&
                    !llvm::is_contained(op.getIndexLoops(), loops.front());

  auto build = [&](bool prefetches) {
    auto visit = [&](Value iv) {
      if (prefetches) {
        IRMapping ahead = scope.values;
        ahead.map(coordinate, b.min(b.add(iv, prefetcher.getDistance()),
                                    b.sub(loop.end, 1)));
        b.ifThen(b.all(body.compute(b, filters, ahead)),
                 [&] { prefetcher.emit(b, ahead); });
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
      b.logicalNot(isWasted), [&] { build(/*prefetches=*/true); },
      [&] { build(/*prefetches=*/false); });
}

void ScatterNest::emitUpdate(IRMapping &values) {
  SmallVector<Value> position =
      body.compute(b, op.getCombineOp().getPosition(), values);
  Value dest = values.lookupOrDefault(op.getDest());
  Value old = memref::LoadOp::create(b, dest, position);
  memref::StoreOp::create(b, body.computeCombined(b, old, values), dest,
                          position, hasNontemporalStores);
}
