//===- TensorBuilder.cpp - Builds dense ops on tensors --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/TensorBuilder.h"

#include "Builders/LinalgBody.h"
#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

ArrayRef<int64_t> iu::getStaticShape(Value array) {
  auto type = dyn_cast<RankedTensorType>(array.getType());
  return type ? type.getShape() : ArrayRef<int64_t>();
}

/// Returns the scalar that an op has filled `tensor` with, or null.
static Value getFiller(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  return isa_and_present<linalg::FillOp, tensor::SplatOp>(op) &&
                 op->getOperand(0).getType() == getElementTypeOrSelf(tensor)
             ? op->getOperand(0)
             : Value();
}

bool iu::isUniform(Value array) {
  auto type = dyn_cast<RankedTensorType>(array.getType());
  SplatElementsAttr splat;
  return !type || (type.hasStaticShape() &&
                   (type.getNumElements() == 1 || getFiller(array) ||
                    (type.getNumElements() != 0 &&
                     matchPattern(array, m_Constant(&splat)))));
}

Value iu::buildScalar(IndexBuilder &b, Value uniform) {
  if (!isTensor(uniform))
    return uniform;
  if (Value filler = getFiller(uniform))
    return filler;
  return b.createOrFold<tensor::ExtractOp>(
      uniform, SmallVector<Value>(getStaticShape(uniform).size(), b.index(0)));
}

AffineMap iu::getBroadcastMap(Value array, size_t rank) {
  Builder b(array.getContext());
  ArrayRef<int64_t> shape = getStaticShape(array);
  SmallVector<AffineExpr> position;
  for (auto [axis, extent] : llvm::enumerate(shape))
    position.push_back(extent == 1
                           ? b.getAffineConstantExpr(0)
                           : b.getAffineDimExpr(rank + axis - shape.size()));
  return AffineMap::get(rank, 0, position, b.getContext());
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

Value TensorBuilder::constant(Type type, double number) {
  if (auto complexType = dyn_cast<ComplexType>(type)) {
    Type part = complexType.getElementType();
    return complex::ConstantOp::create(
        *this, type,
        getArrayAttr({getFloatAttr(part, number), getZeroAttr(part)}));
  }
  if (type.isFloat())
    return arith::ConstantOp::create(*this, getFloatAttr(type, number));
  return arith::ConstantOp::create(*this,
                                   getIntegerAttr(type, int64_t(number)));
}

Value TensorBuilder::convert(Value number, Type type) {
  if (number.getType() == type)
    return number;
  if (isa<ComplexType>(number.getType()) && type.isFloat())
    number = complex::ReOp::create(*this, number);
  return convertScalarToDtype(*this, getLoc(), number, type,
                              /*isUnsignedCast=*/false);
}

Value TensorBuilder::negateNumber(Value x) {
  if (x.getType().isFloat())
    return arith::NegFOp::create(*this, x);
  return complex::NegOp::create(*this, x);
}

Value TensorBuilder::addNumbers(Value x, Value y) {
  if (x.getType().isInteger())
    return add(x, y);
  if (x.getType().isFloat())
    return arith::AddFOp::create(*this, x, y);
  return complex::AddOp::create(*this, x, y);
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

TensorBuilder::Values TensorBuilder::getShape(Value array) {
  Values shape;
  // Unlike `getSize`, this does not fold: a dynamic extent stays dynamic.
  for (auto [axis, extent] : llvm::enumerate(getStaticShape(array)))
    shape.push_back(
        ShapedType::isStatic(extent)
            ? index(extent)
            : tensor::DimOp::create(*this, getShapeSource(array), axis));
  return shape;
}

Value TensorBuilder::empty(ValueRange shape, Type element) {
  // A negative extent must stay a failure at run time.
  auto sizes = llvm::map_to_vector(shape, [](Value extent) {
    return getConstantIntValue(extent).value_or(0) < 0
               ? OpFoldResult(extent)
               : getAsOpFoldResult(extent);
  });
  return tensor::EmptyOp::create(*this, sizes, element);
}

Value TensorBuilder::full(ValueRange shape, Value element) {
  if (shape.empty())
    return element;
  return linalg::FillOp::create(*this, element, empty(shape, element.getType()))
      .getResult(0);
}

Value TensorBuilder::zerosLike(Value array) {
  Value zero = constant(getElementTypeOrSelf(array), 0);
  return castTo(full(getShape(array), zero), array.getType());
}

Value TensorBuilder::castTo(Value array, Type type) {
  if (array.getType() == type)
    return array;
  if (!isTensor(array))
    return tensor::FromElementsOp::create(*this, type, array);
  if (!isa<TensorType>(type))
    return createOrFold<tensor::ExtractOp>(
        array, Values(getStaticShape(array).size(), index(0)));
  return tensor::CastOp::create(*this, type, array);
}

Value TensorBuilder::reshapeLike(Value array, Value like) {
  ArrayRef<int64_t> from = getStaticShape(array), to = getStaticShape(like);
  if (from.empty() || to.empty()) {
    Type element = getElementTypeOrSelf(array);
    auto sole =
        RankedTensorType::get(SmallVector<int64_t>(to.size(), 1), element);
    return castTo(castTo(castTo(array, element), sole), like.getType());
  }
  return tensor::ReshapeOp::create(
      *this, like.getType(), array,
      tensor::FromElementsOp::create(*this, getShape(like)));
}

//===----------------------------------------------------------------------===//
// Ops with a body
//===----------------------------------------------------------------------===//

Value TensorBuilder::contract(ValueRange extents, ArrayRef<Input> given,
                              AffineMap kept, Body body) {
  SmallVector<Input> inputs(given);
  for (Input &input : inputs)
    if (getStaticShape(input.array).empty() || getFiller(input.array))
      input.array = buildScalar(*this, input.array);
  if (extents.empty())
    return body(llvm::map_to_vector(inputs, [&](const Input &input) {
      return buildScalar(*this, input.array);
    }));

  // Build the body first, since it determines the operands and element type.
  auto holder = scf::ExecuteRegionOp::create(*this, TypeRange());
  Block &block = holder.getRegion().emplaceBlock();
  Values elements = llvm::map_to_vector(inputs, [&](const Input &input) {
    Type type = getElementTypeOrSelf(input.array);
    return isTensor(input.array) ? block.addArgument(type, getLoc())
                                 : input.array;
  });
  InsertionGuard restore(*this);
  setInsertionPointToEnd(&block);
  Value element = body(elements);
  Type type = element.getType();
  bool isSum = !kept.isPermutation();
  Values shape = applyPermutationMap<Value>(kept, Values(extents));
  if (!isSum && llvm::is_contained(elements, element)) {
    const Input &source =
        inputs[llvm::find(elements, element) - elements.begin()];
    if (!isTensor(source.array) || source.map == kept) {
      setInsertionPoint(holder);
      Value same = isTensor(source.array) ? source.array : full(shape, element);
      holder.erase();
      return same;
    }
  }
  auto yield = linalg::YieldOp::create(*this, element);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();

  Values operands;
  SmallVector<AffineMap> maps = {kept};
  for (auto [input, argument] : llvm::zip_equal(inputs, elements)) {
    if (!isTensor(input.array))
      continue;
    if (argument.use_empty()) {
      block.eraseArgument(cast<BlockArgument>(argument).getArgNumber());
      continue;
    }
    operands.push_back(input.array);
    maps.insert(maps.end() - 1, input.map);
  }
  setInsertionPoint(holder);
  // `linalg` takes each loop's extent from an operand, so add dummy operands.
  llvm::SmallBitVector missing = getUnusedDimsBitVector(maps);
  for (unsigned loop : missing.set_bits()) {
    operands.push_back(empty(extents[loop], type));
    maps.insert(maps.end() - 1,
                AffineMap::get(extents.size(), 0, getAffineDimExpr(loop)));
    block.addArgument(type, getLoc());
  }

  Value init = empty(shape, type);
  if (isSum)
    init = linalg::FillOp::create(*this, constant(type, 0), init).getResult(0);
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop : llvm::seq(kept.getNumDims()))
    iterators.push_back(kept.isFunctionOfDim(loop)
                            ? utils::IteratorType::parallel
                            : utils::IteratorType::reduction);
  auto generic = linalg::GenericOp::create(*this, init.getType(), operands,
                                           init, maps, iterators);
  Value result = generic.getResult(0);
  if (kept.getNumResults() == 0)
    result = castTo(result, type);

  Value sum = block.addArgument(type, getLoc());
  setInsertionPoint(yield);
  if (isSum)
    yield.setOperand(0, addNumbers(sum, yield.getOperand(0)));
  generic.getRegion().takeBody(holder.getRegion());
  holder.erase();
  return result;
}

Value TensorBuilder::contractLike(ValueRange extents, ArrayRef<Input> inputs,
                                  Input like, Body body) {
  // Map an axis of extent 1 to an unused loop of extent 1, to avoid a reshape.
  SmallVector<AffineExpr> position;
  SmallVector<SubscriptItem> items;
  for (auto [axis, given] : llvm::enumerate(like.map.getResults())) {
    AffineExpr expr = given;
    auto loop = int64_t(extents.size() + axis - like.map.getNumResults());
    if (!isa<AffineDimExpr>(expr) && loop >= 0 && isOneInteger(extents[loop]) &&
        !like.map.isFunctionOfDim(loop))
      expr = getAffineDimExpr(loop);
    bool isKept = isa<AffineDimExpr>(expr);
    if (isKept)
      position.push_back(expr);
    items.push_back(isKept ? SubscriptItem::slice() : SubscriptItem::newAxis());
  }
  Value result =
      contract(extents, inputs,
               AffineMap::get(extents.size(), 0, position, getContext()), body);
  if (!position.empty() && position.size() < items.size())
    result = AtOp::create(*this, result, Subscript(items));
  return castTo(result, like.array.getType());
}

Value TensorBuilder::map(ValueRange arrays, Body body) {
  size_t rank = 0;
  for (Value array : arrays)
    rank = std::max(rank, getStaticShape(array).size());

  // On each axis prefer a static extent other than 1, then a dynamic one.
  auto getWeight = [](Value extent) {
    std::optional<int64_t> known = getConstantIntValue(extent);
    return known ? 2 * int(*known != 1) : 1;
  };
  Values extents(rank, rank ? index(1) : Value());
  for (Value array : arrays) {
    Values shape = getShape(array);
    for (auto [extent, own] :
         llvm::zip(llvm::reverse(extents), llvm::reverse(shape)))
      if (getWeight(own) > getWeight(extent))
        extent = own;
  }

  AffineMap identity = getMultiDimIdentityMap(rank);
  SmallVector<int64_t> shape =
      decomposeMixedValues(getAsOpFoldResult(extents)).first;
  return contract(extents,
                  llvm::map_to_vector(
                      arrays,
                      [&](Value array) {
                        return Input{array, getStaticShape(array).equals(shape)
                                                ? identity
                                                : getBroadcastMap(array, rank)};
                      }),
                  identity, body);
}

Value TensorBuilder::generate(ValueRange shape, Body body) {
  return contract(
      shape, /*inputs=*/{}, getMultiDimIdentityMap(shape.size()),
      [&](ValueRange) { return body(buildLoopIndices(*this, shape.size())); });
}

Value TensorBuilder::sumLike(Value array, Value like) {
  ArrayRef<int64_t> from = getStaticShape(array), to = getStaticShape(like);
  auto isBroadcast = [](auto pair) {
    auto [extent, target] = pair;
    return target == 1 && extent != 1;
  };
  if (from.size() == to.size() &&
      llvm::none_of(llvm::zip(from, to), isBroadcast))
    return castTo(array, like.getType());
  return contractLike(getShape(array),
                      Input{array, getMultiDimIdentityMap(from.size())},
                      {like, getBroadcastMap(like, from.size())},
                      [](ValueRange elements) { return elements.front(); });
}
