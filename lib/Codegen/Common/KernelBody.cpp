//===- KernelBody.cpp - The body of a kernel, value by value --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/KernelBody.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::iu;

KernelBody::KernelBody(Operation *kernel)
    : block(kernel->getRegion(0).front()) {
  for (Operation &op : block.without_terminator()) {
    LoopSet loops(block.getNumArguments());
    for (Value input : getInputs(&op))
      loops |= getLoops(input);
    loopsOfOp[&op] = loops;
  }
}

LoopSet KernelBody::getLoops(Value value) const {
  LoopSet loops(block.getNumArguments());
  if (value.getParentBlock() != &block)
    return loops;
  if (auto coordinate = dyn_cast<BlockArgument>(value))
    return loops.set(coordinate.getArgNumber());
  return loopsOfOp.at(value.getDefiningOp());
}

bool KernelBody::isComputable(Value value, const IRMapping &scope) const {
  LoopSet loops = getLoops(value);
  return llvm::all_of(loops.set_bits(), [&](unsigned loop) {
    return scope.contains(getCoordinate(loop));
  });
}

SmallVector<Operation *> KernelBody::getSlice(ValueRange values,
                                              const IRMapping &known) const {
  DenseSet<Operation *> needed;
  auto need = [&](ValueRange inputs) {
    for (Value input : inputs)
      if (!known.contains(input))
        needed.insert(input.getDefiningOp());
  };
  need(values);

  SmallVector<Operation *> slice;
  for (Operation &op : llvm::reverse(block)) {
    if (!needed.contains(&op))
      continue;
    need(getInputs(&op));
    slice.push_back(&op);
  }
  std::reverse(slice.begin(), slice.end());
  return slice;
}

void KernelBody::hoist(OpBuilder &b, ValueRange values,
                       IRMapping &scope) const {
  for (Operation *op : getSlice(values, scope))
    if (isComputable(op->getResult(0), scope))
      b.clone(*op, scope);
}

SmallVector<Value> KernelBody::compute(OpBuilder &b, ValueRange values,
                                       IRMapping &scope) const {
  hoist(b, values, scope);
  return llvm::map_to_vector(values, [&](Value value) {
    assert(isComputable(value, scope) && "a coordinate is missing");
    return scope.lookupOrDefault(value);
  });
}

Value KernelBody::compute(OpBuilder &b, Value value, IRMapping &scope) const {
  return compute(b, ValueRange(value), scope).front();
}

SmallVector<Value> KernelBody::computeYielded(OpBuilder &b,
                                              ValueRange coordinates) const {
  IRMapping scope;
  scope.map(block.getArguments(), coordinates);
  return compute(b, block.getTerminator()->getOperands(), scope);
}

Value KernelBody::computeCombined(OpBuilder &b, Value old,
                                  IRMapping &scope) const {
  auto combine = cast<CombineOp>(block.getTerminator());
  hoist(b, getInputs(combine), scope);

  Block &combiner = combine.getBody().front();
  scope.map(combiner.getArgument(0), old);
  for (Operation &op : combiner.without_terminator())
    b.clone(op, scope);
  return scope.lookupOrDefault(combiner.getTerminator()->getOperand(0));
}

Operation *iu::matchOrderFreeCombiner(ScatterOp op) {
  Block &block = op.getCombineOp().getBody().front();
  Value old = block.getArgument(0);
  Operation *step = block.back().getOperand(0).getDefiningOp();
  if (!llvm::hasNItems(block, 2) || step != &block.front() ||
      !old.hasOneUse() || !old.getType().isIntOrFloat() ||
      step->getNumOperands() != 2 ||
      !llvm::is_contained(step->getOperands(), old) ||
      (step->getOperand(0) != old && !step->hasTrait<OpTrait::IsCommutative>()))
    return nullptr;

  bool isExact =
      isa<arith::AddIOp, arith::AndIOp, arith::MaximumFOp, arith::MaxSIOp,
          arith::MaxUIOp, arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp,
          arith::MulIOp, arith::OrIOp, arith::SubIOp, arith::XOrIOp>(step);
  bool isAllowed = bitEnumContainsAny(op.getFlags(), Flags::Unordered) &&
                   isa<arith::AddFOp, arith::MulFOp, arith::SubFOp>(step);
  return isExact || isAllowed ? step : nullptr;
}

TypedAttr iu::getIdentity(Operation *combiner) {
  Type type = combiner->getResult(0).getType();
  // Upstream gives +0, which would change -0.
  if (isa<arith::AddFOp>(combiner))
    return FloatAttr::get(type, -0.0);
  if (isa<arith::SubFOp, arith::SubIOp>(combiner))
    return Builder(combiner).getZeroAttr(type);
  return *arith::getNeutralElement(combiner);
}
