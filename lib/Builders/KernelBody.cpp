//===- KernelBody.cpp - The body of a kernel, value by value --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/KernelBody.h"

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
  return cloneBody(b, combiner, scope).front();
}
