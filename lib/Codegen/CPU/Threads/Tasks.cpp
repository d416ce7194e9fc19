//===- Tasks.cpp - Dividing work among CPU threads ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Threads/Tasks.h"

#include "Codegen/Common/TargetInfo.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace mlir::iu;

Value iu::isLarge(IndexBuilder &b, Value points, const TargetInfo &target) {
  return target.minTaskPoints > 0 ? b.lt(1, b.div(points, target.minTaskPoints))
                                  : b.boolean(false);
}

Value iu::countTasks(IndexBuilder &b, Value points, const TargetInfo &target) {
  auto askRuntime = [&] {
    return b.min(MaxThreadsOp::create(b),
                 b.min(b.div(points, target.minTaskPoints), target.maxTasks));
  };
  Value isDivided = isLarge(b, points, target);
  if (matchPattern(isDivided, m_Zero()))
    return b.index(1);
  return b.ifElse(isDivided, askRuntime, b.index(1));
}

void iu::forEachTask(IndexBuilder &b, Value tasks,
                     function_ref<void(Value)> body) {
  b.fillKernel(ParallelOp::create(b, tasks), 1, [&](ValueRange task) {
    body(task.front());
    YieldOp::create(b);
  });
}

Value iu::allocateOnStack(IndexBuilder &b, int64_t size, Type element) {
  assert(isa<ParallelOp>(b.getBlock()->getParentOp()) && "not a task's block");
  return memref::AllocaOp::create(b, MemRefType::get({size}, element),
                                  b.getI64IntegerAttr(kBufferAlignment));
}

LogicalResult iu::hoistAllocations(ParallelOp op) {
  SmallVector<memref::AllocOp> allocs;
  op.walk([&](memref::AllocOp alloc) { allocs.push_back(alloc); });
  for (memref::AllocOp alloc : allocs) {
    int64_t bytes = int64_t(llvm::PowerOf2Ceil(getElementBytes(alloc)));
    for (OpFoldResult size : alloc.getMixedSizes()) {
      FailureOr<int64_t> bound = ValueBoundsConstraintSet::computeConstantBound(
          presburger::BoundType::UB, size, /*stopCondition=*/nullptr,
          /*closedUB=*/true);
      if (failed(bound))
        return alloc.emitOpError("is in a task, but its size has no bound");
      bytes *= *bound;
    }
    bytes = int64_t(llvm::alignTo(bytes, kBufferAlignment));

    IndexBuilder b(op);
    Value all = memref::AllocOp::create(
        b, MemRefType::get({ShapedType::kDynamic}, b.getI8Type()),
        b.mul(op.getTasks(), bytes), b.getI64IntegerAttr(kBufferAlignment));
    b.setInsertionPointAfter(op);
    memref::DeallocOp::create(b, all);
    for (Operation *user : llvm::make_early_inc_range(alloc->getUsers()))
      if (isa<memref::DeallocOp>(user))
        user->erase();
    b.setInsertionPoint(alloc);
    alloc->replaceAllUsesWith(memref::ViewOp::create(
        b, alloc.getType(), all, b.mul(op.getBody().getArgument(0), bytes),
        alloc.getDynamicSizes()));
    alloc.erase();
  }
  return success();
}

PointRange iu::getShare(IndexBuilder &b, Value total, Value task, Value tasks) {
  Value share = b.ceilDiv(total, tasks);
  Value begin = b.min(b.mul(task, share), total);
  return {begin, b.min(b.add(begin, share), total)};
}

RangeLoop::RangeLoop(IndexBuilder &b, ValueRange extents, PointRange range)
    : begin(range.begin), end(range.end), range(range) {
  if (!range) {
    begin = b.index(0);
    end = extents.front();
  } else if (extents.size() > 1) {
    stride = b.product(extents.drop_front());
    begin = b.div(range.begin, stride);
    end = b.ceilDiv(range.end, stride);
  }
}

PointRange RangeLoop::getInnerRange(IndexBuilder &b, Value iv) const {
  if (!stride)
    return {};
  Value first = b.mul(iv, stride);
  return {b.max(b.sub(range.begin, first), 0),
          b.min(b.sub(range.end, first), stride)};
}

static Value
walkRange(IndexBuilder &b, ValueRange extents, PointRange range, Value carried,
          SmallVector<Value> &ivs,
          function_ref<Value(PointRange, ValueRange, Value)> innermost) {
  if (extents.empty())
    return innermost({b.index(0), b.index(1)}, ivs, carried);
  RangeLoop loop(b, extents, range);
  if (extents.size() == 1)
    return innermost({loop.begin, loop.end}, ivs, carried);
  auto visit = [&](Value iv, ValueRange inner) -> IndexBuilder::Values {
    ivs.push_back(iv);
    return {walkRange(b, extents.drop_front(), loop.getInnerRange(b, iv),
                      inner.front(), ivs, innermost)};
  };
  return b.forLoop(loop.begin, loop.end, carried, visit).front();
}

Value iu::forEachRow(
    IndexBuilder &b, ValueRange extents, PointRange range, Value init,
    function_ref<Value(PointRange, ValueRange, Value)> innermost) {
  SmallVector<Value> ivs;
  auto walk = [&] {
    return walkRange(b, extents, range, init, ivs, innermost);
  };
  if (!range)
    return walk();
  return b.ifElse(b.lt(range.begin, range.end), walk, init);
}

SmallVector<Value> iu::getCoordinates(ValueRange extents, ValueRange outer,
                                      Value innermost) {
  SmallVector<Value> coordinates(outer);
  if (!extents.empty())
    coordinates.push_back(innermost);
  return coordinates;
}

Value iu::forEachPoint(IndexBuilder &b, ValueRange extents, PointRange range,
                       Value init,
                       function_ref<Value(ValueRange, Value)> body) {
  auto walkRow = [&](PointRange row, ValueRange outer, Value first) {
    auto visit = [&](Value iv, ValueRange carried) -> IndexBuilder::Values {
      return {body(getCoordinates(extents, outer, iv), carried.front())};
    };
    return b.forLoop(row.begin, row.end, first, visit).front();
  };
  return forEachRow(b, extents, range, init, walkRow);
}

void iu::forEachBlock(IndexBuilder &b, PointRange range, int64_t size,
                      function_ref<void(PointRange)> body) {
  b.forLoop(range.begin, range.end, size, [&](Value first) {
    body({first, b.min(b.add(first, size), range.end)});
  });
}

void iu::parallelForEach(IndexBuilder &b, ValueRange extents, PointRange block,
                         function_ref<void(ValueRange, Value)> body) {
  auto walkRow = [&](PointRange row, ValueRange outer, Value firstOffset) {
    Value shift = b.sub(firstOffset, row.begin);
    scf::ParallelOp::create(b, row.begin, row.end, b.index(1),
                            [&](OpBuilder &, Location, ValueRange ivs) {
                              body(getCoordinates(extents, outer, ivs.front()),
                                   b.add(ivs.front(), shift));
                            });
    return b.add(row.end, shift);
  };
  forEachRow(b, extents, block, b.index(0), walkRow);
}

void iu::forUnrolled(IndexBuilder &b, Value count,
                     function_ref<void(Value)> body) {
  constexpr int64_t kCopies = 4;
  Value whole = b.sub(count, b.rem(count, kCopies));
  b.forLoop(0, whole, kCopies, [&](Value first) {
    for (int64_t i : llvm::seq(kCopies))
      body(b.add(first, i));
  });
  b.forLoop(whole, count, 1, body);
}
