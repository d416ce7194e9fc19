//===- Derivative.cpp - What a tangent or an adjoint is made of -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Derivative.h"

#include "IR/Values.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

using Input = TensorBuilder::Input;

Type iu::getLayerType(Layer layer, Type type) {
  Builder b(type.getContext());
  if (layer == Layer::Mask)
    return withElement(type, b.getI1Type());
  return isa<BFloat16Type, Float16Type>(getElementTypeOrSelf(type))
             ? withElement(type, b.getF32Type())
             : type;
}

bool iu::isMask(Value array) {
  return getElementTypeOrSelf(array).isInteger(1);
}

Value iu::buildShapedLike(TensorBuilder &b, Value like, Type element) {
  if (getElementTypeOrSelf(like) == element)
    return like;
  return isTensor(like) ? b.empty(b.getShape(like), element)
                        : b.constant(element, 0);
}

Value iu::buildUniform(TensorBuilder &b, Layer layer, Value value,
                       double number) {
  Type type = getLayerType(layer, value.getType());
  Value element = b.constant(getElementTypeOrSelf(type), number);
  return b.castTo(b.full(b.getShape(value), element), type);
}

Value iu::convertElements(TensorBuilder &b, Value array, Type type) {
  Type element = getElementTypeOrSelf(type);
  if (getElementTypeOrSelf(array) == element)
    return array;
  return b.castTo(
      b.map(array, [&](ValueRange x) { return b.convert(x[0], element); }),
      withElement(array.getType(), element));
}

Value iu::widen(TensorBuilder &b, Value array) {
  return convertElements(b, array,
                         getLayerType(Layer::Numbers, array.getType()));
}

Value iu::addArrays(TensorBuilder &b, Value x, Value y) {
  return b.map({widen(b, x), widen(b, y)}, [&](ValueRange terms) {
    return isMask(x) ? b.either(terms[0], terms[1])
                     : b.addNumbers(terms[0], terms[1]);
  });
}

Value iu::sumLike(TensorBuilder &b, Value array, Value like) {
  ArrayRef<int64_t> shape = getStaticShape(array);
  if (shape == getStaticShape(like))
    return array;
  if (isMask(array))
    return spreadMask(b, b.getShape(array),
                      {array, b.getMultiDimIdentityMap(shape.size())},
                      {like, getBroadcastMap(like, shape.size())});
  array = widen(b, array);
  return b.sumLike(array,
                   buildShapedLike(b, like, getElementTypeOrSelf(array)));
}

// Masks are reduced by counting in `i64`, as a sum of `i1` would wrap.

static Value buildCount(TensorBuilder &b, Value condition) {
  return arith::ExtUIOp::create(b, b.getI64Type(), condition);
}

static Value buildIsPositive(TensorBuilder &b, Value counts) {
  return b.map(counts, [&](ValueRange x) {
    return b.ne(x[0], b.constant(b.getI64Type(), 0));
  });
}

Value iu::contractLike(TensorBuilder &b, Layer layer, ValueRange extents,
                       ArrayRef<Input> inputs, Input like,
                       TensorBuilder::Body body) {
  auto contract = [&](Type element, TensorBuilder::Body term) {
    return b.contractLike(extents, inputs,
                          {buildShapedLike(b, like.array, element), like.map},
                          term);
  };
  Type type = getLayerType(layer, like.array.getType());
  if (layer == Layer::Numbers || getUnusedDimsBitVector(like.map).none())
    return contract(getElementTypeOrSelf(type), body);
  Value counts = contract(b.getI64Type(),
                          [&](ValueRange x) { return buildCount(b, body(x)); });
  return b.castTo(buildIsPositive(b, counts), type);
}

Value iu::spreadMask(TensorBuilder &b, ValueRange extents, Input mask,
                     Input like) {
  // The axes that both arrays have: `from` in `mask`, and `to` in `like`.
  SmallVector<AffineExpr> from, to;
  for (auto [axis, loop] : llvm::enumerate(mask.map.getResults())) {
    if (std::optional<unsigned> other = like.map.getResultPosition(loop)) {
      from.push_back(b.getAffineDimExpr(axis));
      to.push_back(b.getAffineDimExpr(*other));
    }
  }
  Value shared = mask.array;
  if (unsigned rank = mask.map.getNumResults(); from.size() < rank)
    shared = buildIsPositive(
        b, b.contract(b.getShape(shared),
                      Input{shared, b.getMultiDimIdentityMap(rank)},
                      AffineMap::get(rank, 0, from, b.getContext()),
                      [&](ValueRange x) { return buildCount(b, x[0]); }));

  SmallVector<Value> others;
  llvm::SmallBitVector unused = getUnusedDimsBitVector({mask.map, like.map});
  for (unsigned loop : unused.set_bits())
    others.push_back(extents[loop]);
  Value runs = b.logicalNot(b.anyIsZero(others));
  unsigned rank = like.map.getNumResults();
  Value spread =
      b.contract(b.getShape(like.array),
                 Input{shared, AffineMap::get(rank, 0, to, b.getContext())},
                 b.getMultiDimIdentityMap(rank),
                 [&](ValueRange x) { return b.both(x[0], runs); });
  return b.castTo(spread, getLayerType(Layer::Mask, like.array.getType()));
}

Value iu::applyMask(TensorBuilder &b, Value numbers, Value mask) {
  if (!mask)
    return numbers;
  return b.map({mask, numbers}, [&](ValueRange x) {
    return b.select(x[0], x[1], b.constant(x[1].getType(), 0));
  });
}
