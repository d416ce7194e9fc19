//===- KernelBody.cpp - The body of a kernel, value by value --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/KernelBody.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::iu;

KernelBody::KernelBody(Operation *kernel)
    : op(cast<KernelOpInterface>(kernel)), block(kernel->getRegion(0).front()) {
  for (Operation &step : block.without_terminator()) {
    LoopSet loops(block.getNumArguments());
    for (Value input : getInputs(&step))
      loops |= getLoops(input);
    loopsOfOp[&step] = loops;
  }
}

SmallVector<Value> KernelBody::getExtents(ArrayRef<unsigned> loops) const {
  return llvm::map_to_vector(
      loops, [&](unsigned loop) -> Value { return op.getExtents()[loop]; });
}

IRMapping KernelBody::bindUnitLoops(IndexBuilder &b) const {
  IRMapping scope;
  for (auto [loop, extent] : llvm::enumerate(op.getExtents()))
    if (isOneInteger(extent))
      scope.map(getCoordinate(loop), b.index(0));
  return scope;
}

void KernelBody::bind(ArrayRef<unsigned> loops, ValueRange coordinates,
                      IRMapping &scope) const {
  for (auto [loop, coordinate] : llvm::zip_equal(loops, coordinates))
    scope.map(getCoordinate(loop), coordinate);
}

void KernelBody::bindNumber(IndexBuilder &b, ArrayRef<unsigned> loops,
                            Value number, IRMapping &scope) const {
  bind(loops, b.delinearize(number, getExtents(loops)), scope);
}

LoopSet KernelBody::getLoops(Value value) const {
  LoopSet loops(block.getNumArguments());
  if (value.getParentBlock() != &block)
    return loops;
  if (auto coordinate = dyn_cast<BlockArgument>(value))
    return loops.set(coordinate.getArgNumber());
  return loopsOfOp.at(value.getDefiningOp());
}

bool KernelBody::variesWith(Value value, ArrayRef<unsigned> loops) const {
  LoopSet varying = getLoops(value);
  return llvm::any_of(loops, [&](unsigned loop) { return varying.test(loop); });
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
  for (Operation &step : llvm::reverse(block)) {
    if (!needed.contains(&step))
      continue;
    need(getInputs(&step));
    slice.push_back(&step);
  }
  std::reverse(slice.begin(), slice.end());
  return slice;
}

void KernelBody::hoist(OpBuilder &b, ValueRange values,
                       IRMapping &scope) const {
  for (Operation *step : getSlice(values, scope))
    if (isComputable(step->getResult(0), scope))
      b.clone(*step, scope);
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

SmallVector<int64_t> iu::getStaticExtents(Operation *kernel) {
  if (auto op = dyn_cast<linalg::LinalgOp>(kernel))
    return op.getStaticLoopRanges();
  auto op = dyn_cast<KernelOpInterface>(kernel);
  return llvm::map_to_vector(
      op ? op.getExtents() : ValueRange(), [](Value extent) {
        return getConstantIntValue(extent).value_or(ShapedType::kDynamic);
      });
}
