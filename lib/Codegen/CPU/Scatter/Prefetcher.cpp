//===- Prefetcher.cpp - Prefetching for a scatter's loops -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Scatter/Prefetcher.h"

#include "Codegen/CPU/Prefetch.h"
#include "Codegen/Common/Plan.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

/// Enough to load an index, to bring it into bounds and to move an element.
static constexpr size_t kShortBodyOps = 8;
/// The estimate for a dynamic extent.
static constexpr int64_t kAssumedExtent = 64;

Prefetcher::Prefetcher(KernelOpInterface op, const KernelBody &body,
                       ArrayRef<unsigned> loops, ArrayRef<unsigned> innerLoops,
                       bool skips, const TargetInfo &target, ValueRange known)
    : body(body), target(target), extents(op.getExtents()),
      innerLoops(innerLoops),
      hasShortBody(
          innerLoops.empty() &&
          body.getSlice(getInputs(op->getRegion(0).front().getTerminator()))
                  .size() <= kShortBodyOps) {
  Block *block = &op->getRegion(0).front();
  Value dest = cast<DestinationStyleOpInterface>(*op).getDpsInits().front();
  if (std::optional<ValueRange> position = op.getWrittenPosition())
    consider({dest, *position, /*isWrite=*/true}, loops, skips);

  // A load under a condition may be prefetched without it, since a prefetch
  // cannot fault, as long as its address does not need the condition.
  auto isUnconditional = [&](Value value) {
    return value.getParentBlock() == block ||
           !op->isAncestor(value.getParentBlock()->getParentOp());
  };
  IRMapping scope;
  scope.map(known, known);
  SmallVector<Operation *> steps =
      body.getSlice(getInputs(block->getTerminator()), scope);
  steps.push_back(block->getTerminator());
  for (Operation *step : steps) {
    step->walk([&](memref::LoadOp load) {
      if (llvm::all_of(load->getOperands(), isUnconditional))
        consider({load.getMemRef(), load.getIndices(), /*isWrite=*/false},
                 loops, skips);
    });
  }

  int64_t bytesAhead = target.indirectPrefetchLines * target.cacheLineBytes;
  int64_t innerBytes = getElementBytes(dest);
  for (unsigned loop : innerLoops) {
    int64_t extent =
        getConstantIntValue(extents[loop]).value_or(kAssumedExtent);
    innerBytes = std::min(
        innerBytes * std::clamp<int64_t>(extent, 1, bytesAhead), bytesAhead);
  }
  distance = target.indirectPrefetchLines /
             llvm::divideCeilSigned(innerBytes, target.cacheLineBytes);
}

void Prefetcher::consider(MemoryAccess access, ArrayRef<unsigned> loops,
                          bool skips) {
  if (!mayMissCache(access.buffer, target) ||
      body.getLoops(access.buffer).any())
    return;
  auto anyOf = [](const LoopSet &set, ArrayRef<unsigned> candidates) {
    return llvm::any_of(candidates, [&](unsigned i) { return set.test(i); });
  };

  LoopSet varying(extents.size()), indirect(extents.size());
  for (Value coordinate : access.position)
    varying |= body.getLoops(coordinate);
  for (Operation *op : body.getSlice(access.position))
    if (isa<memref::LoadOp>(op))
      indirect |= body.getLoops(op->getResult(0));

  bool isSkippedRow =
      skips && anyOf(varying, loops) && anyOf(varying, innerLoops);
  if (anyOf(indirect, innerLoops) || !(anyOf(indirect, loops) || isSkippedRow))
    return;
  for (auto [coordinate, loop] :
       llvm::zip(llvm::reverse(access.position), llvm::reverse(innerLoops))) {
    if (!body.getLoops(coordinate).test(loop))
      break;
    access.rowLoops.insert(access.rowLoops.begin(), loop);
  }
  accesses.push_back(std::move(access));
}

Value Prefetcher::isWasted(IndexBuilder &b, IRMapping scope, Value coordinate,
                           Value begin, Value end) const {
  Value isLong = b.le(target.longLoopIterations, b.sub(end, begin));
  if (!hasShortBody || accesses.size() != 1 ||
      isKnownTrue(b.logicalNot(isLong)))
    return b.boolean(false);
  const MemoryAccess &access = accesses.front();
  Value buffer = body.compute(b, access.buffer, scope);
  auto getOffset = [&](Value number) {
    IRMapping point = scope;
    point.map(coordinate, number);
    SmallVector<Value> position = body.compute(b, access.position, point);
    return b.linearize(position, b.getSizes(buffer));
  };
  return b.ifElse(
      isLong,
      [&] { return sampleLocality(b, buffer, begin, end, target, getOffset); },
      b.boolean(false));
}

/// Returns whether rows of the extents `row` start where cache lines do, or lie
/// within one. A caller's array may have any alignment.
static bool startsAtLines(Value buffer, ValueRange row,
                          const TargetInfo &target) {
  StaticCount length = getStaticProduct(row);
  int64_t lineElements =
      std::max<int64_t>(target.cacheLineBytes / getElementBytes(buffer), 1);
  return buffer.getDefiningOp<memref::AllocOp>() && length > 0 &&
         (*length % lineElements == 0 || lineElements % *length == 0);
}

void Prefetcher::emit(IndexBuilder &b, IRMapping scope) const {
  for (const MemoryAccess &access : accesses)
    body.hoist(b, access.position, scope);

  for (const MemoryAccess &access : accesses) {
    SmallVector<Value> row = body.getExtents(access.rowLoops);
    auto prefetchAt = [&](Value column) {
      IRMapping point = scope;
      for (unsigned loop : innerLoops)
        point.map(body.getCoordinate(loop), b.index(0));
      body.bindNumber(b, access.rowLoops, column, point);
      Value buffer = body.compute(b, access.buffer, point);
      memref::PrefetchOp::create(b, buffer,
                                 body.compute(b, access.position, point),
                                 access.isWrite, /*localityHint=*/3,
                                 /*isDataCache=*/true);
    };
    if (row.empty()) {
      prefetchAt(b.index(0));
      continue;
    }
    int64_t step = std::max<int64_t>(
        target.cacheLineBytes / getElementBytes(access.buffer), 1);
    Value end = b.min(b.product(row),
                      step * (target.longRowBytes / target.cacheLineBytes));
    b.forLoop(0, end, step, prefetchAt);
    // A row that starts inside a cache line reaches into one more.
    if (!startsAtLines(access.buffer, row, target))
      b.ifThen(b.lt(1, end), [&] { prefetchAt(b.sub(end, 1)); });
  }
}
