//===- ReductionBody.cpp - The body of a fold, scan or contraction --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/ReductionBody.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

using State = ReductionBody::State;

ReductionBody::ReductionBody(Operation *kernel)
    : KernelBody(kernel),
      terminator(kernel->getRegion(0).front().getTerminator()) {
  for (unsigned loop : llvm::seq(op.getExtents().size()))
    (llvm::is_contained(op.getReducedLoops(), loop) ? reduced : kept)
        .push_back(loop);
}

ReductionBody::Loops
ReductionBody::dropUnitLoops(ArrayRef<unsigned> loops) const {
  return llvm::filter_to_vector(loops, [&](unsigned loop) {
    return !isOneInteger(op.getExtents()[loop]);
  });
}

void ReductionBody::bindStep(IndexBuilder &b, Value step,
                             IRMapping &scope) const {
  if (cast<ScanOp>(*op).getReverse())
    step = b.sub(b.sub(getExtents(reduced).front(), 1), step);
  bind(reduced, step, scope);
}

State ReductionBody::buildNeutral(IndexBuilder &b) const {
  State state;
  for (auto [neutral, term] : llvm::zip_equal(
           cast<AccumulateOp>(terminator).getNeutral(), getTerm())) {
    if (auto parts = dyn_cast<ArrayAttr>(neutral))
      state.push_back(complex::ConstantOp::create(b, term.getType(), parts));
    else
      state.push_back(arith::ConstantOp::create(b, cast<TypedAttr>(neutral)));
  }
  return state;
}

State ReductionBody::cloneRegion(IndexBuilder &b, Region &region,
                                 ValueRange first, ValueRange rest,
                                 IRMapping &scope) const {
  hoist(b, getCaptures(region), scope);
  Block &block = region.front();
  scope.map(block.getArguments(), llvm::concat<Value>(first, rest));
  return cloneBody(b, block, scope);
}

State ReductionBody::merge(IndexBuilder &b, ValueRange lhs,
                           ValueRange rhs) const {
  IRMapping scope;
  return cloneRegion(b, cast<AccumulateOp>(terminator).getMerge(), lhs, rhs,
                     scope);
}

Operation *ReductionBody::getIntegerMerge() const {
  Block &block = cast<AccumulateOp>(terminator).getMerge().front();
  Operation *step = &block.front();
  return block.getNumArguments() == 2 && llvm::hasNItems(block, 2) &&
                 block.getArgument(0).getType().isInteger() &&
                 llvm::equal(step->getOperands(), block.getArguments()) &&
                 llvm::equal(step->getResults(), block.back().getOperands())
             ? step
             : nullptr;
}

SmallVector<Value> ReductionBody::getFinishInputs() const {
  return getCaptures(terminator->getRegions().back());
}

Value ReductionBody::finish(IndexBuilder &b, Value old, ValueRange state,
                            IRMapping &scope) const {
  return cloneRegion(b, terminator->getRegions().back(), old, state, scope)
      .front();
}

SmallVector<Value> ReductionBody::getPosition(const IRMapping &scope) const {
  SmallVector<Value> position;
  for (unsigned loop : llvm::seq(op.getExtents().size()))
    if (isa<ScanOp>(*op) || llvm::is_contained(kept, loop))
      position.push_back(scope.lookup(getCoordinate(loop)));
  return position;
}

Value ReductionBody::store(IndexBuilder &b, Value dest, ValueRange state,
                           IRMapping &scope) const {
  SmallVector<Value> position = getPosition(scope);
  if (isTensor(dest)) {
    Value old = tensor::ExtractOp::create(b, dest, position);
    return tensor::InsertOp::create(b, finish(b, old, state, scope), dest,
                                    position);
  }
  Value old = memref::LoadOp::create(b, dest, position);
  memref::StoreOp::create(b, finish(b, old, state, scope), dest, position);
  return dest;
}
