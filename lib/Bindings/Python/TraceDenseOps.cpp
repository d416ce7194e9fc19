//===- TraceDenseOps.cpp - Traced ops on whole arrays ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Trace.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Traits.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::iu::python;

using Sizes = SmallVector<OpFoldResult>;

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

static SmallVector<int64_t> getStaticShape(ArrayRef<OpFoldResult> sizes) {
  return decomposeMixedValues(sizes).first;
}

static SmallVector<int64_t> getStaticShape(const Extents &shape) {
  return llvm::map_to_vector(shape, [](const Extent &extent) {
    const auto *literal = std::get_if<int64_t>(&extent);
    return literal ? *literal : ShapedType::kDynamic;
  });
}

/// Returns the product of the extents that are known and not -1.
static int64_t multiplyKnown(ArrayRef<int64_t> shape) {
  // No array of the widest elements could have more.
  constexpr int64_t kMaxElements = INT64_MAX / 16;
  int64_t product = 1;
  for (int64_t extent : shape) {
    product = llvm::checkedMul(product, std::max<int64_t>(extent, 1))
                  .value_or(INT64_MAX);
    if (product > kMaxElements)
      throw TraceError(TraceError::ValueError, "an array of shape " +
                                                   formatTuple(shape) +
                                                   " is too big");
  }
  return llvm::is_contained(shape, 0) ? 0 : product;
}

static Value buildEmpty(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                        Type element) {
  multiplyKnown(getStaticShape(sizes));
  return tensor::EmptyOp::create(b, sizes, element);
}

static Value buildFull(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                       Value element) {
  return linalg::FillOp::create(b, element,
                                buildEmpty(b, sizes, element.getType()))
      .getResult(0);
}

Sizes Trace::getSizes(Value array) {
  if (!isa<TensorType>(array.getType()))
    return {};
  Sizes sizes;
  for (auto [axis, extent] : llvm::enumerate(getShape(array)))
    sizes.push_back(
        ShapedType::isStatic(extent)
            ? OpFoldResult(b.getIndexAttr(extent))
            : OpFoldResult(tensor::DimOp::create(b, array, axis).getResult()));
  return sizes;
}

OpFoldResult Trace::getSize(const Extent &extent) {
  constexpr const char *kNegative = "negative dimensions are not allowed";
  if (const auto *literal = std::get_if<int64_t>(&extent)) {
    if (*literal < 0)
      throw TraceError(TraceError::ValueError, kNegative);
    return b.getIndexAttr(*literal);
  }
  Value size = toIndex(std::get<Value>(extent));
  require(compare("sge", size, arith::ConstantIndexOp::create(b, 0)),
          kNegative);
  return size;
}

/// Broadcasts `sizes` with `other`. Only a static 1 stretches; the lowering
/// checks at run time that other extents match.
static LogicalResult broadcastInto(Sizes &sizes, ArrayRef<OpFoldResult> other) {
  SmallVector<int64_t> shape;
  if (!OpTrait::util::getBroadcastedShape(getStaticShape(sizes),
                                          getStaticShape(other), shape))
    return failure();
  sizes.insert(sizes.begin(), other.begin(),
               other.begin() + (shape.size() - sizes.size()));
  for (auto [size, candidate, extent] : llvm::zip(
           llvm::reverse(sizes), llvm::reverse(other), llvm::reverse(shape)))
    if (getStaticShape(size).front() != extent)
      size = candidate;
  return success();
}

/// Returns where an operand of `shape` is read, if its last axis runs along the
/// last of the loops `sizes`.
static SmallVector<AffineExpr>
getBroadcastPosition(Builder &b, ArrayRef<int64_t> shape,
                     ArrayRef<OpFoldResult> sizes) {
  SmallVector<int64_t> target = getStaticShape(sizes);
  SmallVector<AffineExpr> position;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    unsigned loop = target.size() - shape.size() + axis;
    position.push_back(extent == 1 && target[loop] != 1
                           ? b.getAffineConstantExpr(0)
                           : b.getAffineDimExpr(loop));
  }
  return position;
}

static AffineMap getBroadcastMap(Builder &b, Value operand,
                                 ArrayRef<OpFoldResult> sizes) {
  return AffineMap::get(sizes.size(), 0,
                        getBroadcastPosition(b, getShape(operand), sizes),
                        b.getContext());
}

//===----------------------------------------------------------------------===//
// Ops with a body
//===----------------------------------------------------------------------===//

Values Trace::buildGeneric(ValueRange inputs, ValueRange outputs,
                           ArrayRef<AffineMap> maps, ArrayRef<int64_t> reduced,
                           const Body &body) {
  SmallVector<Type> elements;
  for (Value operand : llvm::concat<Value>(inputs, outputs))
    elements.push_back(getElementTypeOrSelf(operand));
  TracedBlock traced = traceBlock(elements, body);

  SmallVector<utils::IteratorType> iterators(maps.back().getNumDims(),
                                             utils::IteratorType::parallel);
  for (int64_t loop : reduced)
    iterators[loop] = utils::IteratorType::reduction;
  auto generic = linalg::GenericOp::create(b, outputs.getTypes(), inputs,
                                           outputs, maps, iterators);
  attach(std::move(traced), generic.getRegion(),
         [&](ValueRange results) { linalg::YieldOp::create(b, results); });
  Values results;
  for (Value result : generic.getResults())
    results.push_back(toArray(result));
  return results;
}

Value Trace::map(const Values &inputs, const std::string &element,
                 const Body &body) {
  Sizes sizes;
  SmallVector<Value> tensors;
  for (Value input : inputs) {
    if (getShape(input).empty())
      continue;
    if (failed(broadcastInto(sizes, getSizes(input))))
      throw TraceError(TraceError::ValueError,
                       "operands could not be broadcast together with shapes " +
                           formatTuple(getStaticShape(sizes)) + " and " +
                           formatTuple(getShape(input)));
    tensors.push_back(input);
  }
  if (tensors.empty())
    return body(inputs).front();

  SmallVector<AffineMap> maps = llvm::map_to_vector(
      tensors, [&](Value input) { return getBroadcastMap(b, input, sizes); });
  maps.push_back(b.getMultiDimIdentityMap(sizes.size()));
  // The body uses a scalar input directly.
  auto mixedBody = [&](const Values &elements) {
    Values arguments = inputs;
    auto next = elements.begin();
    for (Value &argument : arguments)
      if (!getShape(argument).empty())
        argument = *next++;
    return body(std::move(arguments));
  };
  return buildGeneric(tensors, buildEmpty(b, sizes, getType(element)), maps,
                      /*reduced=*/{}, mixedBody)
      .front();
}

Value Trace::generate(const Extents &shape, const std::string &element,
                      const Body &body) {
  Sizes sizes = llvm::map_to_vector(
      shape, [&](const Extent &extent) { return getSize(extent); });
  return buildGeneric({}, buildEmpty(b, sizes, getType(element)),
                      b.getMultiDimIdentityMap(sizes.size()), /*reduced=*/{},
                      [&](const Values &) { return body({}); })
      .front();
}

Values Trace::reduce(Value input, const std::vector<int64_t> &axes,
                     const Values &initial, const Body &body) {
  Sizes sizes = getSizes(input);
  AffineMap identity = b.getMultiDimIdentityMap(sizes.size());
  AffineMap kept = identity.dropResults(axes);
  SmallVector<Value> outputs = llvm::map_to_vector(initial, [&](Value element) {
    return buildFull(b, applyPermutationMap<OpFoldResult>(kept, sizes),
                     element);
  });
  SmallVector<AffineMap> maps = {identity};
  maps.append(outputs.size(), kept);
  return buildGeneric(toTensor(input), outputs, maps, axes, body);
}

Value Trace::multiplyMatrices(Value lhs, Value rhs, Value zero,
                              const Body &body) {
  ArrayRef<int64_t> left = getShape(lhs), right = getShape(rhs);
  auto refuse = [&] {
    return TraceError(TraceError::ValueError, "matmul cannot multiply shapes " +
                                                  formatTuple(left) + " and " +
                                                  formatTuple(right));
  };
  if (left.empty() || right.empty())
    throw refuse();
  // A vector has no rows, if on the left, or no columns.
  size_t hasRows = left.size() > 1, hasColumns = right.size() > 1;
  Sizes leftSizes = getSizes(lhs), rightSizes = getSizes(rhs);
  Sizes sizes(ArrayRef(leftSizes).drop_back(1 + hasRows));
  if (failed(verifyCompatibleDims({left.back(), right.rbegin()[hasColumns]})) ||
      failed(
          broadcastInto(sizes, ArrayRef(rightSizes).drop_back(1 + hasColumns))))
    throw refuse();

  // The loops are the batch, rows, terms and columns. With the columns
  // innermost, every access is contiguous.
  auto leftPosition =
      getBroadcastPosition(b, left.drop_back(1 + hasRows), sizes);
  auto rightPosition =
      getBroadcastPosition(b, right.drop_back(1 + hasColumns), sizes);
  if (hasRows) {
    leftPosition.push_back(b.getAffineDimExpr(sizes.size()));
    sizes.push_back(leftSizes.rbegin()[1]);
  }
  auto terms = int64_t(sizes.size());
  leftPosition.push_back(b.getAffineDimExpr(terms));
  rightPosition.push_back(b.getAffineDimExpr(terms));
  if (hasColumns) {
    rightPosition.push_back(b.getAffineDimExpr(terms + 1));
    sizes.push_back(rightSizes.back());
  }

  unsigned numLoops = sizes.size() + 1;
  AffineMap maps[] = {AffineMap::get(numLoops, 0, leftPosition, &context),
                      AffineMap::get(numLoops, 0, rightPosition, &context),
                      b.getMultiDimIdentityMap(numLoops).dropResult(terms)};
  return buildGeneric({lhs, rhs}, buildFull(b, sizes, zero), maps, terms, body)
      .front();
}

//===----------------------------------------------------------------------===//
// Ops that move elements
//===----------------------------------------------------------------------===//

Value Trace::broadcast(Value input, const Extents &shape) {
  Sizes sizes = llvm::map_to_vector(
      shape, [&](const Extent &extent) { return getSize(extent); });
  SmallVector<int64_t> to = getStaticShape(sizes);
  ArrayRef<int64_t> from = getShape(input);
  auto stretches = [](int64_t extent, int64_t target) {
    return extent == 1 || succeeded(verifyCompatibleDims({extent, target}));
  };
  if (from.size() > to.size() ||
      !llvm::all_of_zip(from, ArrayRef(to).take_back(from.size()), stretches))
    throw TraceError(TraceError::ValueError, "cannot broadcast shape " +
                                                 formatTuple(from) + " to " +
                                                 formatTuple(to));

  if (from.equals(to) && ShapedType::isStaticShape(to))
    return input;
  if (from.empty())
    return buildFull(b, sizes, input);
  return buildGeneric(
             input, buildEmpty(b, sizes, getElementTypeOrSelf(input)),
             {getBroadcastMap(b, input, sizes),
              b.getMultiDimIdentityMap(sizes.size())},
             /*reduced=*/{},
             [](const Values &elements) { return Values{elements[0]}; })
      .front();
}

Value Trace::reshapeDynamic(Value input, const Extents &shape) {
  auto toValue = [&](OpFoldResult size) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), size);
  };
  Value zero = toValue(b.getIndexAttr(0)), one = toValue(b.getIndexAttr(1));
  auto multiply = [&](ValueRange factors) {
    Value product = one;
    for (Value factor : factors)
      product = b.createOrFold<arith::MulIOp>(factor, product);
    return product;
  };

  SmallVector<int64_t> to = getStaticShape(shape);
  SmallVector<Value> sizes;
  for (auto [extent, literal] : llvm::zip_equal(shape, to))
    sizes.push_back(literal == -1 ? one : toValue(getSize(extent)));
  Value total = multiply(llvm::map_to_vector(getSizes(input), toValue));
  Value known = multiply(sizes);
  std::string mismatch = "cannot reshape an array of shape " +
                         formatTuple(getShape(input)) + " into shape " +
                         formatTuple(to);
  if (auto *unknown = llvm::find(to, -1); unknown != to.end()) {
    *unknown = ShapedType::kDynamic;
    require(compare("ne", known, zero), mismatch);
    sizes[unknown - to.begin()] =
        arith::DivUIOp::create(b, total, arith::MaxUIOp::create(b, known, one));
  }
  require(compare("eq", multiply(sizes), total), mismatch);

  // The target's rank 0 would leave no shape to pass.
  if (sizes.empty())
    return tensor::ExtractOp::create(
        b, input, SmallVector<Value>(getShape(input).size(), zero));
  return tensor::ReshapeOp::create(
      b, RankedTensorType::get(to, getElementTypeOrSelf(input)),
      toTensor(input), tensor::FromElementsOp::create(b, sizes));
}

Value Trace::reshape(Value input, const Extents &shape) {
  ArrayRef<int64_t> from = getShape(input);
  SmallVector<int64_t> to = getStaticShape(shape);
  if (llvm::count(to, -1) > 1)
    throw TraceError(TraceError::ValueError,
                     "can only specify one unknown dimension");
  for (const Extent &extent : shape)
    if (std::holds_alternative<int64_t>(extent) && extent != Extent(-1))
      getSize(extent);
  int64_t known = multiplyKnown(to);
  if (!ShapedType::isStaticShape(from) || !ShapedType::isStaticShape(to))
    return reshapeDynamic(input, shape);

  int64_t total = multiplyKnown(from);
  bool hasUnknown = llvm::is_contained(to, -1);
  if (hasUnknown ? known == 0 || total % known != 0 : known != total)
    throw TraceError(TraceError::ValueError,
                     "cannot reshape an array of shape " + formatTuple(from) +
                         " into shape " + formatTuple(to));
  if (hasUnknown)
    *llvm::find(to, -1) = total / known;
  if (from.equals(to))
    return input;

  auto type = RankedTensorType::get(to, getElementTypeOrSelf(input));
  if (total == 0)
    return tensor::EmptyOp::create(b, type, ValueRange());
  if (from.empty())
    return tensor::FromElementsOp::create(b, type, input);
  if (to.empty())
    return tensor::ExtractOp::create(
        b, input,
        SmallVector<Value>(from.size(), arith::ConstantIndexOp::create(b, 0)));

  auto groupAll = [](size_t rank) -> SmallVector<ReassociationIndices> {
    return {ReassociationIndices(llvm::to_vector(llvm::seq<int64_t>(rank)))};
  };
  if (from.size() > 1)
    input = tensor::CollapseShapeOp::create(b, input, groupAll(from.size()));
  if (to.size() > 1)
    input = tensor::ExpandShapeOp::create(b, type, input, groupAll(to.size()));
  return input;
}

Value Trace::transpose(Value input, const std::vector<int64_t> &permutation) {
  if (isIdentityPermutation(permutation))
    return input;
  Value empty = buildEmpty(b, applyPermutation(getSizes(input), permutation),
                           getElementTypeOrSelf(input));
  return linalg::TransposeOp::create(b, input, empty, permutation)
      ->getResult(0);
}

Value Trace::concatenate(const Values &inputs, int64_t axis) {
  auto add = [&](OpFoldResult x, OpFoldResult y) {
    return getAsOpFoldResult(b.createOrFold<arith::AddIOp>(
        getValueOrCreateConstantIndexOp(b, b.getLoc(), x),
        getValueOrCreateConstantIndexOp(b, b.getLoc(), y)));
  };

  // The result takes any static extent that an input has off the axis.
  Sizes sizes = getSizes(inputs.front());
  SmallVector<Sizes> pieces;
  for (Value input : inputs) {
    Sizes piece = pieces.emplace_back(getSizes(input));
    if (piece.size() == sizes.size())
      piece[axis] = sizes[axis];
    if (failed(verifyCompatibleShape(getStaticShape(piece),
                                     getStaticShape(sizes))))
      throw TraceError(TraceError::ValueError,
                       "cannot concatenate shapes " +
                           formatTuple(getShape(inputs.front())) + " and " +
                           formatTuple(getShape(input)) + " along axis " +
                           Twine(axis));
    for (auto [size, other] : llvm::zip_equal(sizes, piece))
      if (isa<Attribute>(other))
        size = other;
  }
  Sizes starts = {b.getIndexAttr(0)};
  for (const Sizes &piece : pieces)
    starts.push_back(add(starts.back(), piece[axis]));
  sizes[axis] = starts.pop_back_val();

  Value result = buildEmpty(b, sizes, getElementTypeOrSelf(inputs.front()));
  Sizes offsets(sizes.size(), b.getIndexAttr(0));
  Sizes strides(sizes.size(), b.getIndexAttr(1));
  for (auto [input, piece, start] : llvm::zip_equal(inputs, pieces, starts)) {
    for (auto [dim, size] : llvm::enumerate(piece))
      if (int64_t(dim) != axis && size != sizes[dim])
        require(
            compare("eq", getValueOrCreateConstantIndexOp(b, b.getLoc(), size),
                    getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes[dim])),
            "arrays to concatenate differ on axis " + std::to_string(dim));
    offsets[axis] = start;
    // Upstream rejects an empty slice that starts at the end.
    if (!llvm::is_contained(getShape(input), 0))
      result = tensor::InsertSliceOp::create(b, input, result, offsets, piece,
                                             strides);
  }
  return result;
}
