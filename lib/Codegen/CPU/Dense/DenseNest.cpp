//===- DenseNest.cpp - Loops over part of a reduction kernel --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Dense/DenseNest.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;

SmallVector<Operation *> iu::findLoads(const ReductionBody &body,
                                       ValueRange values, unsigned loop) {
  SmallVector<Operation *> loads;
  for (Operation *op : body.getSlice(values))
    if (body.getLoops(op->getResult(0)).test(loop))
      op->walk([&](memref::LoadOp load) { loads.push_back(load); });
  return loads;
}

/// Returns whether `x` is the coordinate of `loop`, plus what does not vary
/// with that.
static bool follows(const KernelBody &body, Value x, unsigned loop) {
  auto sum = x.getDefiningOp<arith::AddIOp>();
  if (!sum)
    return x == body.getCoordinate(loop);
  bool isLeft = body.getLoops(sum.getLhs()).test(loop);
  return isLeft != body.getLoops(sum.getRhs()).test(loop) &&
         follows(body, isLeft ? sum.getLhs() : sum.getRhs(), loop);
}

bool iu::movesByOne(const KernelBody &body, ValueRange position,
                    unsigned loop) {
  return !position.empty() && follows(body, position.back(), loop) &&
         llvm::none_of(position.drop_back(),
                       [&](Value x) { return body.getLoops(x).test(loop); });
}

int64_t iu::countStridedLoads(const ReductionBody &body, ValueRange values,
                              unsigned loop) {
  return llvm::count_if(findLoads(body, values, loop), [&](Operation *op) {
    auto load = cast<memref::LoadOp>(op);
    ValueRange position = load.getIndices();
    while (position.size() > 1 &&
           load.getMemRefType().getDimSize(position.size() - 1) == 1)
      position = position.drop_back();
    return !movesByOne(body, position, loop);
  });
}

int64_t iu::getBytes(Type type) {
  if (auto complexType = dyn_cast<ComplexType>(type))
    return 2 * getBytes(complexType.getElementType());
  return type.isIntOrFloat() ? int64_t(llvm::PowerOf2Ceil(llvm::divideCeil(
                                   type.getIntOrFloatBitWidth(), CHAR_BIT)))
                             : int64_t(sizeof(int64_t));
}

void iu::forEachAllocatingTask(IndexBuilder &b, Value tasks,
                               function_ref<void(Value)> body) {
  forEachTask(b, tasks, body);
  // This cannot fail, since the sizes are static.
  (void)hoistAllocations(cast<ParallelOp>(*std::prev(b.getInsertionPoint())));
}

Value iu::allocateInTask(IndexBuilder &b, int64_t size, Type element) {
  constexpr int64_t kMaxStackBytes = 32 << 10;
  if (size * getBytes(element) <= kMaxStackBytes)
    return allocateOnStack(b, size, element);
  return memref::AllocOp::create(b, MemRefType::get({size}, element));
}

void iu::forEachLane(IndexBuilder &b, IndexBuilder::Operand count,
                     function_ref<void(Value)> body) {
  Value zero = b.index(0), one = b.index(1);
  scf::ParallelOp::create(
      b, zero, b.add(count, 0), one,
      [&](OpBuilder &, Location, ValueRange lane) { body(lane.front()); });
}

void iu::forEachInParallel(IndexBuilder &b, const ReductionBody &body,
                           ArrayRef<unsigned> loops, PointRange range,
                           const IRMapping &scope, ValueRange needed,
                           function_ref<void(IRMapping &, Value)> visit) {
  auto walkRow = [&](PointRange row, ValueRange outer, Value firstOffset) {
    IRMapping point = scope;
    body.bind(loops.take_front(outer.size()), outer, point);
    body.hoist(b, needed, point);
    Value length = b.sub(row.end, row.begin);
    forEachLane(b, length, [&](Value lane) {
      if (!loops.empty())
        body.bind(loops.back(), b.add(lane, row.begin), point);
      visit(point, b.add(lane, firstOffset));
    });
    return b.add(firstOffset, length);
  };
  forEachRow(b, body.getExtents(loops), range, b.index(0), walkRow);
}
