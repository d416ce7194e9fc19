//===- Sweeps.cpp - Runs the rules over a block ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Sweeps.h"

#include "IR/Values.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

#include "IndexedUpdate/Autodiff/DifferentiableOpInterface.cpp.inc"

/// Returns a list, and not a range, since rules add ops to the block.
static SmallVector<DifferentiableOpInterface>
getActiveOps(Block &block, const Activity &activity) {
  SmallVector<DifferentiableOpInterface> ops;
  for (Operation &op : block)
    if (activity.isActive(&op))
      ops.push_back(cast<DifferentiableOpInterface>(op));
  return ops;
}

SmallVector<Layer, 2> Sweep::getLayers(ValueRange values) const {
  SmallVector<Layer, 2> layers;
  for (Layer layer : {Layer::Numbers, Layer::Mask})
    if (llvm::any_of(values, [&](Value x) { return needs(layer, x); }))
      layers.push_back(layer);
  return layers;
}

/// Builds a boolean that is true if any element of any of `masks` is true. A
/// null mask means all true, so the result is null if one of `masks` is null.
static Value buildAny(TensorBuilder &b, ArrayRef<Value> masks) {
  if (llvm::is_contained(masks, Value()))
    return nullptr;
  Value any = b.boolean(false);
  for (Value mask : masks)
    any = b.either(b.castTo(sumLike(b, mask, any), any.getType()), any);
  return any;
}

/// Casts `array`, a layer of a derivative of `value`, to the shape of `value`.
static Value castLike(TensorBuilder &b, Value array, Value value) {
  return b.castTo(array,
                  withElement(value.getType(), getElementTypeOrSelf(array)));
}

//===----------------------------------------------------------------------===//
// Forward mode
//===----------------------------------------------------------------------===//

LogicalResult Tangents::sweep(Block &block) {
  for (DifferentiableOpInterface op : getActiveOps(block, activity)) {
    b.setLoc(op.getLoc());
    b.setInsertionPointAfter(op);
    current = op;
    if (failed(op.buildJvp(*this)))
      return failure();
  }
  b.setInsertionPoint(block.getTerminator());
  return success();
}

Value Tangents::peek(Layer layer, Value value) {
  Derivative tangent = tangents.lookup(value);
  Value array = layer == Layer::Mask ? tangent.mask : tangent.numbers;
  return array ? array : buildUniform(b, layer, value, hasTangent(value));
}

void Tangents::set(Layer layer, Value result, Value array) {
  Derivative &tangent = tangents[result];
  (layer == Layer::Mask ? tangent.mask : tangent.numbers) =
      castLike(b, array, result);
}

Value Tangents::getTangent(Value value) {
  return convertElements(b, peek(Layer::Numbers, value), value.getType());
}

void Tangents::setTangent(Value result, Value tangent) {
  SmallVector<Value> masks;
  for (Value input : getInputs(current))
    if (hasTangent(input))
      masks.push_back(getMask(input));
  Value any = buildAny(b, masks);
  set(Layer::Numbers, result, applyMask(b, tangent, any));
  if (any)
    set(Layer::Mask, result, b.full(b.getShape(result), any));
}

//===----------------------------------------------------------------------===//
// Reverse mode
//===----------------------------------------------------------------------===//

/// Moves each loop in `ops` ahead of the other users of the tensors that it
/// reads, as far as its inputs allow. The backward sweep then reaches the loop
/// after those users, so it adds to their adjoint instead of to new zeros.
static void moveLoopsEarlier(MutableArrayRef<DifferentiableOpInterface> ops,
                             const Activity &activity) {
  for (auto *loop = ops.begin(); loop != ops.end(); ++loop) {
    if (!isa<LoopLikeOpInterface>(**loop))
      continue;
    SmallPtrSet<Operation *, 8> definitions, otherUsers;
    for (Value input : getInputs(*loop)) {
      if (!activity.isActive(input))
        continue;
      definitions.insert(input.getDefiningOp());
      if (isTensor(input))
        for (Operation *user : input.getUsers())
          otherUsers.insert((*loop)->getBlock()->findAncestorOpInBlock(*user));
    }
    auto *target = loop;
    for (auto *op = loop; op != ops.begin() && !definitions.contains(op[-1]);)
      if (otherUsers.contains(*--op))
        target = op;
    std::rotate(target, loop, loop + 1);
  }
}

LogicalResult Adjoints::sweep(Block &block) {
  Location loc = b.getLoc();
  SmallVector<DifferentiableOpInterface> ops = getActiveOps(block, activity);
  moveLoopsEarlier(ops, activity);
  for (DifferentiableOpInterface op : llvm::reverse(ops)) {
    b.setLoc(op.getLoc());
    current = op;
    if (llvm::any_of(op->getResults(),
                     [&](Value result) { return hasAdjoint(result); }) &&
        failed(op.buildVjp(*this)))
      return failure();
  }
  b.setLoc(loc);
  return success();
}

Value iu::applyAdditions(TensorBuilder &b, const Adjoints::Sum &sum,
                         Value base) {
  Location loc = b.getLoc();
  for (const auto &[origin, add] : sum.additions) {
    b.setLoc(origin);
    base = b.castTo(add(base), base.getType());
  }
  b.setLoc(loc);
  return base;
}

Adjoints::Sum Adjoints::take(Layer layer, Value value) {
  Sum sum = std::move(sums[{value, layer}]);
  sums.erase({value, layer});
  return sum;
}

bool Adjoints::hasDense(Layer layer, Value value) const {
  auto entry = sums.find({value, layer});
  return entry != sums.end() && entry->second.dense;
}

Value Adjoints::takeDense(Layer layer, Value value) {
  return hasDense(layer, value) ? std::exchange(sums[{value, layer}].dense, {})
                                : Value();
}

Value Adjoints::peek(Layer layer, Value result) {
  if (layer == Layer::Mask && maskAnalysis.isFull(result))
    return buildUniform(b, layer, result, 1);
  Sum sum = take(layer, result);
  Value total = sum.dense ? sum.dense : buildUniform(b, layer, result, 0);
  if (!sum.additions.empty())
    total = applyAdditions(b, sum, widen(b, total));
  return sums[{result, layer}].dense = total;
}

Value Adjoints::get(Layer layer, Value result) {
  return widen(b, peek(layer, result));
}

Value Adjoints::getMask(Value result) {
  return needs(Layer::Mask, result) ? get(Layer::Mask, result) : Value();
}

Value Adjoints::getRounded(Value value) {
  // A single update rounds each position only once, so it can add in half
  // precision without an `f32` copy of the tensor.
  Sum &sum = sums[{value, Layer::Numbers}];
  if (sum.numUpdates == 1 &&
      (!sum.dense || sum.dense.getType() == value.getType())) {
    Sum last = take(Layer::Numbers, value);
    return applyAdditions(b, last,
                          last.dense ? last.dense : b.zerosLike(value));
  }
  return getAdjoint(value);
}

void Adjoints::add(Layer layer, Value operand, Value term) {
  if (!needs(layer, operand))
    return;
  term = castLike(b, term, operand);
  if (Value earlier = takeDense(layer, operand)) {
    term = addArrays(b, earlier, term);
    // Add into the earlier term if it has a buffer anyway, as a loop's carry or
    // an argument does.
    auto sum = term.getDefiningOp<linalg::GenericOp>();
    if (sum && !earlier.getDefiningOp<linalg::LinalgOp>() &&
        earlier.getType() == term.getType())
      sum.setDpsInitOperand(0, earlier);
  }
  sums[{operand, layer}].dense = castLike(b, term, operand);
}

void Adjoints::addInPlace(Layer layer, Value operand, Addition addition,
                          size_t numUpdates) {
  if (!needs(layer, operand))
    return;
  Sum &sum = sums[{operand, layer}];
  sum.additions.emplace_back(b.getLoc(), std::move(addition));
  sum.numUpdates += numUpdates;
}

Value Adjoints::passMasksTo(Value operand) {
  SmallVector<Value> masks;
  for (Value result : current->getResults())
    if (hasAdjoint(result))
      masks.push_back(getMask(result));
  Value any = buildAny(b, masks);
  if (needs(Layer::Mask, operand))
    add(Layer::Mask, operand,
        b.full(b.getShape(operand), any ? any : b.boolean(true)));
  return any;
}

Value Adjoints::getAdjoint(Value result) {
  return convertElements(b, peek(Layer::Numbers, result), result.getType());
}

void Adjoints::addToAdjoint(Value operand, Value term) {
  add(Layer::Numbers, operand, applyMask(b, term, passMasksTo(operand)));
}

void Adjoints::addToAdjointInPlace(Value operand, Addition addition) {
  auto addIfReached = [&b = b, addition = std::move(addition), operand,
                       any = passMasksTo(operand)](Value sum) {
    auto addTerm = [&] {
      return b.castTo(sum.getType() == operand.getType()
                          ? addition(sum)
                          : addArrays(b, sum, addition(b.zerosLike(operand))),
                      sum.getType());
    };
    return any ? b.ifElse(any, addTerm, sum) : addTerm();
  };
  addInPlace(Layer::Numbers, operand, addIfReached);
}
