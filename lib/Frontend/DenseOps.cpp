//===- DenseOps.cpp - Operations on whole arrays --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Frontend/Support.h"
#include "IR/Values.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Traits.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::iu::frontend;

using Sizes = SmallVector<OpFoldResult>;

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

static constexpr StringLiteral kNegative =
    "negative dimensions are not allowed";

static SmallVector<int64_t> getStaticShape(ArrayRef<OpFoldResult> sizes) {
  return decomposeMixedValues(sizes).first;
}

static SmallVector<int64_t> getStaticShape(ArrayRef<Extent> shape) {
  return llvm::map_to_vector(shape, [](const Extent &extent) {
    const auto *literal = std::get_if<int64_t>(&extent);
    return literal ? *literal : ShapedType::kDynamic;
  });
}

static Value toValue(FunctionBuilder &b, OpFoldResult size) {
  return getValueOrCreateConstantIndexOp(b, b.getLoc(), size);
}

/// Fails the call with `message` unless `predicate` holds of `x` and `y`.
static void requireThat(FunctionBuilder &b, Value x,
                        arith::CmpIPredicate predicate, Value y,
                        StringRef message) {
  b.require(arith::CmpIOp::create(b, predicate, x, y), message);
}

llvm::Error iu::frontend::verifyAxes(Value array, ArrayRef<int64_t> axes) {
  int64_t rank = getShape(array).size();
  for (auto [i, axis] : llvm::enumerate(axes))
    if (axis < 0 || axis >= rank ||
        llvm::is_contained(axes.take_front(i), axis))
      return makeValueError("expected distinct axes of an array of rank " +
                            Twine(rank) + ", but found " + formatTuple(axes));
  return llvm::Error::success();
}

/// Returns the product of the extents that are static and not -1.
static Expected<int64_t> multiplyKnown(ArrayRef<int64_t> shape) {
  // The size in bytes must fit in 63 bits, and an element takes up to 16.
  constexpr int64_t kMaxElements = INT64_MAX / 16;
  int64_t product = 1;
  for (int64_t extent : shape) {
    product = llvm::checkedMul(product, std::max<int64_t>(extent, 1))
                  .value_or(INT64_MAX);
    if (product > kMaxElements)
      return makeValueError("an array of shape " + formatTuple(shape) +
                            " is too big");
  }
  return llvm::is_contained(shape, 0) ? 0 : product;
}

static Expected<Value> buildEmpty(FunctionBuilder &b,
                                  ArrayRef<OpFoldResult> sizes, Type element) {
  if (llvm::Error error = multiplyKnown(getStaticShape(sizes)).takeError())
    return error;
  return tensor::EmptyOp::create(b, sizes, element);
}

static Expected<Value> buildFull(FunctionBuilder &b,
                                 ArrayRef<OpFoldResult> sizes, Value element) {
  Expected<Value> empty = buildEmpty(b, sizes, element.getType());
  if (!empty)
    return empty;
  return linalg::FillOp::create(b, element, *empty).getResult(0);
}

static Sizes getSizes(FunctionBuilder &b, Value array) {
  Sizes sizes;
  for (auto [axis, extent] : llvm::enumerate(getShape(array)))
    sizes.push_back(
        ShapedType::isStatic(extent)
            ? OpFoldResult(b.getIndexAttr(extent))
            : OpFoldResult(tensor::DimOp::create(b, array, axis).getResult()));
  return sizes;
}

/// Fails the call if `extent` is a negative value.
static OpFoldResult toSize(FunctionBuilder &b, const Extent &extent) {
  if (const auto *literal = std::get_if<int64_t>(&extent))
    return b.getIndexAttr(*literal);
  Value size = toIndex(b, std::get<Value>(extent));
  requireThat(b, size, arith::CmpIPredicate::sge,
              arith::ConstantIndexOp::create(b, 0), kNegative);
  return size;
}

static bool hasLiteralBelow(ArrayRef<Extent> shape, int64_t least) {
  return llvm::any_of(shape, [&](const Extent &extent) {
    const auto *literal = std::get_if<int64_t>(&extent);
    return literal && *literal < least;
  });
}

static Expected<Sizes> toSizes(FunctionBuilder &b, ArrayRef<Extent> shape) {
  if (hasLiteralBelow(shape, 0))
    return makeValueError(kNegative);
  return Sizes(llvm::map_range(
      shape, [&](const Extent &extent) { return toSize(b, extent); }));
}

/// Broadcasts `sizes` with `other`. Only a static 1 stretches; the pipelines
/// check at run time that other extents match.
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

/// Returns the results of the indexing map of an operand of `shape`, which is
/// broadcast to loops of `sizes`.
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

//===----------------------------------------------------------------------===//
// Operations with a body
//===----------------------------------------------------------------------===//

static Expected<Values> buildGeneric(FunctionBuilder &b, ValueRange inputs,
                                     ValueRange outputs,
                                     ArrayRef<AffineMap> maps,
                                     ArrayRef<int64_t> reduced, Body body) {
  SmallVector<Type> elements;
  for (Value operand : llvm::concat<Value>(inputs, outputs))
    elements.push_back(getElementTypeOrSelf(operand));
  Expected<DetachedBlock> detached = buildBlock(b, elements, body);
  if (!detached)
    return detached.takeError();

  SmallVector<utils::IteratorType> iterators(maps.back().getNumDims(),
                                             utils::IteratorType::parallel);
  for (int64_t loop : reduced)
    iterators[loop] = utils::IteratorType::reduction;
  auto generic = linalg::GenericOp::create(b, outputs.getTypes(), inputs,
                                           outputs, maps, iterators);
  attach(b, std::move(*detached), generic.getRegion(),
         [&](ValueRange results) { linalg::YieldOp::create(b, results); });
  return Values(llvm::map_range(
      generic.getResults(), [&](Value result) { return toArray(b, result); }));
}

static Expected<Value> getOnly(Expected<Values> results) {
  if (!results)
    return results.takeError();
  return results->front();
}

/// Broadcasts `tensors` to `sizes`, and applies `body` to an element of each.
static Expected<Value> buildElementwise(FunctionBuilder &b, ValueRange tensors,
                                        ArrayRef<OpFoldResult> sizes,
                                        Type element, ScalarBody body) {
  Expected<Value> empty = buildEmpty(b, sizes, element);
  if (!empty)
    return empty;
  SmallVector<AffineMap> maps;
  for (Value tensor : tensors)
    maps.push_back(AffineMap::get(
        sizes.size(), 0, getBroadcastPosition(b, getShape(tensor), sizes),
        b.getContext()));
  maps.push_back(b.getMultiDimIdentityMap(sizes.size()));
  return getOnly(buildGeneric(
      b, tensors, *empty, maps, /*reduced=*/{},
      [&](ValueRange elements) { return asBody(body)(elements.drop_back()); }));
}

Expected<Value> FunctionBuilder::map(ValueRange inputs, Type element,
                                     ScalarBody body) {
  Sizes sizes;
  Values tensors;
  for (Value input : inputs) {
    if (getShape(input).empty())
      continue;
    if (failed(broadcastInto(sizes, getSizes(*this, input))))
      return makeValueError(
          "operands could not be broadcast together with shapes " +
          formatTuple(getStaticShape(sizes)) + " and " +
          formatTuple(getShape(input)));
    tensors.push_back(input);
  }
  if (tensors.empty())
    return body(inputs);

  // The body uses a scalar input directly.
  return buildElementwise(*this, tensors, sizes, element,
                          [&](ValueRange elements) {
                            Values arguments = inputs;
                            auto next = elements.begin();
                            for (Value &argument : arguments)
                              if (!getShape(argument).empty())
                                argument = *next++;
                            return body(arguments);
                          });
}

Expected<Value> FunctionBuilder::generate(ArrayRef<Extent> shape, Type element,
                                          ScalarBody body) {
  Expected<Sizes> sizes = toSizes(*this, shape);
  if (!sizes)
    return sizes.takeError();
  return buildElementwise(*this, /*tensors=*/{}, *sizes, element, body);
}

Expected<Values> FunctionBuilder::reduce(Value input, ArrayRef<int64_t> axes,
                                         ValueRange initial, Body body) {
  if (llvm::Error error = verifyAxes(input, axes))
    return error;
  Sizes sizes = getSizes(*this, input);
  AffineMap identity = getMultiDimIdentityMap(sizes.size());
  AffineMap kept = identity.dropResults(axes);
  Values outputs;
  for (Value element : initial)
    if (llvm::Error error =
            buildFull(*this, applyPermutationMap<OpFoldResult>(kept, sizes),
                      element)
                .moveInto(outputs.emplace_back()))
      return error;
  SmallVector<AffineMap> maps = {identity};
  maps.append(outputs.size(), kept);
  return buildGeneric(*this, toTensor(*this, input), outputs, maps, axes, body);
}

Expected<Value> FunctionBuilder::matmul(Value lhs, Value rhs, Value zero,
                                        ScalarBody body) {
  ArrayRef<int64_t> left = getShape(lhs), right = getShape(rhs);
  auto refuse = [&] {
    return makeValueError("matmul cannot multiply shapes " + formatTuple(left) +
                          " and " + formatTuple(right));
  };
  if (left.empty() || right.empty())
    return refuse();
  // A 1-D `lhs` has no row axis, and a 1-D `rhs` no column axis.
  size_t hasRows = left.size() > 1, hasColumns = right.size() > 1;
  Sizes leftSizes = getSizes(*this, lhs), rightSizes = getSizes(*this, rhs);
  Sizes sizes(ArrayRef(leftSizes).drop_back(1 + hasRows));
  if (failed(verifyCompatibleDims({left.back(), right.rbegin()[hasColumns]})) ||
      failed(
          broadcastInto(sizes, ArrayRef(rightSizes).drop_back(1 + hasColumns))))
    return refuse();

  // The loops are the batch, rows, terms and columns. With the columns
  // innermost, every access is contiguous.
  auto leftPosition =
      getBroadcastPosition(*this, left.drop_back(1 + hasRows), sizes);
  auto rightPosition =
      getBroadcastPosition(*this, right.drop_back(1 + hasColumns), sizes);
  if (hasRows) {
    leftPosition.push_back(getAffineDimExpr(sizes.size()));
    sizes.push_back(leftSizes.rbegin()[1]);
  }
  auto terms = int64_t(sizes.size());
  leftPosition.push_back(getAffineDimExpr(terms));
  rightPosition.push_back(getAffineDimExpr(terms));
  if (hasColumns) {
    rightPosition.push_back(getAffineDimExpr(terms + 1));
    sizes.push_back(rightSizes.back());
  }

  Expected<Value> zeros = buildFull(*this, sizes, zero);
  if (!zeros)
    return zeros;
  unsigned numLoops = sizes.size() + 1;
  AffineMap maps[] = {AffineMap::get(numLoops, 0, leftPosition, context),
                      AffineMap::get(numLoops, 0, rightPosition, context),
                      getMultiDimIdentityMap(numLoops).dropResult(terms)};
  return getOnly(
      buildGeneric(*this, {lhs, rhs}, *zeros, maps, terms, asBody(body)));
}

//===----------------------------------------------------------------------===//
// Operations that move elements
//===----------------------------------------------------------------------===//

Expected<Value> FunctionBuilder::broadcast(Value input,
                                           ArrayRef<Extent> shape) {
  Expected<Sizes> sizes = toSizes(*this, shape);
  if (!sizes)
    return sizes.takeError();
  SmallVector<int64_t> to = getStaticShape(shape);
  ArrayRef<int64_t> from = getShape(input);
  auto stretches = [](int64_t extent, int64_t target) {
    return extent == 1 || succeeded(verifyCompatibleDims({extent, target}));
  };
  if (from.size() > to.size() ||
      !llvm::all_of_zip(from, ArrayRef(to).take_back(from.size()), stretches))
    return makeValueError("cannot broadcast shape " + formatTuple(from) +
                          " to " + formatTuple(to));

  if (from.equals(to) && ShapedType::isStaticShape(to))
    return input;
  if (from.empty())
    return buildFull(*this, *sizes, input);
  return buildElementwise(*this, input, *sizes, getElementTypeOrSelf(input),
                          [](ValueRange elements) { return elements[0]; });
}

static std::string getReshapeMessage(Value input, ArrayRef<int64_t> to) {
  return "cannot reshape an array of shape " + formatTuple(getShape(input)) +
         " into shape " + formatTuple(to);
}

/// Gives each dynamic axis a group, and each run of static ones. An extent of 1
/// joins a neighbour. `extents` receives the size of each group.
static SmallVector<ReassociationIndices>
groupStaticAxes(ArrayRef<int64_t> shape, SmallVector<int64_t> &extents) {
  SmallVector<ReassociationIndices> groups(1);
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    if (extent != 1 && !extents.empty() && extent >= 0 && extents.back() >= 0) {
      extents.back() *= extent;
    } else if (extent != 1) {
      extents.push_back(extent);
      groups.resize(extents.size());
    }
    groups.back().push_back(int64_t(axis));
  }
  return groups;
}

/// Reshapes only between the dynamic axes, if `shape` keeps those, as in
/// `x.reshape(len(x), 4, 16)`. Unlike `tensor.reshape`, that fuses.
static Value regroupStaticAxes(FunctionBuilder &b, Value input,
                               ArrayRef<Extent> shape) {
  ArrayRef<int64_t> from = getShape(input);
  SmallVector<int64_t> to = getStaticShape(shape), kept, wanted;
  auto collapsed = groupStaticAxes(from, kept),
       expanded = groupStaticAxes(to, wanted);
  if (kept != wanted || llvm::is_contained(kept, 0))
    return nullptr;
  Sizes sizes;
  const int64_t *own = from.begin();
  for (const Extent &extent : shape) {
    sizes.push_back(toSize(b, extent));
    if (std::holds_alternative<int64_t>(extent))
      continue;
    own = std::find(own, from.end(), ShapedType::kDynamic);
    auto dim = iu::skipOps<arith::IndexCastOp>(std::get<Value>(extent))
                   .getDefiningOp<tensor::DimOp>();
    if (!dim || dim.getSource() != input ||
        dim.getConstantIndex() != own++ - from.begin())
      return nullptr;
  }
  if (collapsed.size() < from.size())
    input = tensor::CollapseShapeOp::create(b, input, collapsed);
  if (expanded.size() == to.size())
    return input;
  return tensor::ExpandShapeOp::create(
      b, RankedTensorType::get(to, getElementTypeOrSelf(input)), input,
      expanded, sizes);
}

static Value reshapeDynamic(FunctionBuilder &b, Value input,
                            ArrayRef<Extent> shape) {
  if (Value regrouped = regroupStaticAxes(b, input, shape))
    return regrouped;
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  auto multiply = [&](ValueRange factors) {
    Value product = one;
    for (Value factor : factors)
      product = b.createOrFold<arith::MulIOp>(factor, product);
    return product;
  };

  SmallVector<int64_t> to = getStaticShape(shape);
  Values sizes;
  for (auto [extent, literal] : llvm::zip_equal(shape, to))
    sizes.push_back(literal == -1 ? one : toValue(b, toSize(b, extent)));
  Value total = multiply(
      getValueOrCreateConstantIndexOp(b, b.getLoc(), getSizes(b, input)));
  Value known = multiply(sizes);
  std::string mismatch = getReshapeMessage(input, to);
  if (auto *unknown = llvm::find(to, -1); unknown != to.end()) {
    *unknown = ShapedType::kDynamic;
    requireThat(b, known, arith::CmpIPredicate::ne, zero, mismatch);
    sizes[unknown - to.begin()] =
        arith::DivUIOp::create(b, total, arith::MaxUIOp::create(b, known, one));
  }
  requireThat(b, multiply(sizes), arith::CmpIPredicate::eq, total, mismatch);

  // An array of rank 0 is a scalar.
  if (sizes.empty())
    return tensor::ExtractOp::create(b, input,
                                     Values(getShape(input).size(), zero));
  return tensor::ReshapeOp::create(
      b, RankedTensorType::get(to, getElementTypeOrSelf(input)),
      toTensor(b, input), tensor::FromElementsOp::create(b, sizes));
}

Expected<Value> FunctionBuilder::reshape(Value input, ArrayRef<Extent> shape) {
  ArrayRef<int64_t> from = getShape(input);
  SmallVector<int64_t> to = getStaticShape(shape);
  if (llvm::count(to, -1) > 1)
    return makeValueError("can only specify one unknown dimension");
  if (hasLiteralBelow(shape, -1))
    return makeValueError(kNegative);
  int64_t known = 0, total = 0;
  if (llvm::Error error = multiplyKnown(to).moveInto(known))
    return error;
  if (!ShapedType::isStaticShape(from) || !ShapedType::isStaticShape(to))
    return reshapeDynamic(*this, input, shape);

  if (llvm::Error error = multiplyKnown(from).moveInto(total))
    return error;
  bool hasUnknown = llvm::is_contained(to, -1);
  if (hasUnknown ? known == 0 || total % known != 0 : known != total)
    return makeValueError(getReshapeMessage(input, to));
  if (hasUnknown)
    *llvm::find(to, -1) = total / known;
  if (from.equals(to))
    return input;

  auto type = RankedTensorType::get(to, getElementTypeOrSelf(input));
  // An empty result still depends on the input. So a rank with an empty batch
  // takes part in the exchanges of a gradient.
  if (total == 0)
    return reshapeDynamic(*this, input,
                          SmallVector<Extent>(to.begin(), to.end()));
  if (from.empty())
    return tensor::FromElementsOp::create(*this, type, input);
  if (to.empty())
    return tensor::ExtractOp::create(
        *this, input,
        Values(from.size(), arith::ConstantIndexOp::create(*this, 0)));

  auto groupAll = [](size_t rank) -> SmallVector<ReassociationIndices> {
    return {ReassociationIndices(llvm::to_vector(llvm::seq<int64_t>(rank)))};
  };
  if (from.size() > 1)
    input =
        tensor::CollapseShapeOp::create(*this, input, groupAll(from.size()));
  if (to.size() > 1)
    input =
        tensor::ExpandShapeOp::create(*this, type, input, groupAll(to.size()));
  return input;
}

Expected<Value> FunctionBuilder::transpose(Value input,
                                           ArrayRef<int64_t> permutation) {
  if (permutation.size() != getShape(input).size())
    return makeValueError("axes don't match array");
  if (llvm::Error error = verifyAxes(input, permutation))
    return error;
  if (isIdentityPermutation(permutation))
    return input;
  Expected<Value> empty =
      buildEmpty(*this, applyPermutation(getSizes(*this, input), permutation),
                 getElementTypeOrSelf(input));
  if (!empty)
    return empty;
  return linalg::TransposeOp::create(*this, input, *empty, permutation)
      ->getResult(0);
}

Expected<Value> FunctionBuilder::concatenate(ValueRange inputs, int64_t axis) {
  if (llvm::Error error = verifyAxes(inputs.front(), axis))
    return error;

  // On the other axes, the result takes any static extent that an input has.
  Sizes sizes = getSizes(*this, inputs.front());
  SmallVector<Sizes> pieces;
  for (Value input : inputs) {
    Sizes piece = pieces.emplace_back(getSizes(*this, input));
    if (piece.size() == sizes.size())
      piece[axis] = sizes[axis];
    if (failed(verifyCompatibleShape(getStaticShape(piece),
                                     getStaticShape(sizes))))
      return makeValueError("cannot concatenate shapes " +
                            formatTuple(getShape(inputs.front())) + " and " +
                            formatTuple(getShape(input)) + " along axis " +
                            Twine(axis));
    for (auto [size, other] : llvm::zip_equal(sizes, piece))
      if (isa<Attribute>(other))
        size = other;
  }
  // A list of numbers is one op, and not an array for each.
  auto isList = [](Value input) {
    return getShape(input).size() == 1 &&
           input.getDefiningOp<tensor::FromElementsOp>();
  };
  if (llvm::all_of(inputs, isList)) {
    Values elements;
    for (Value input : inputs)
      llvm::append_range(elements, input.getDefiningOp()->getOperands());
    return tensor::FromElementsOp::create(*this, elements);
  }

  Sizes starts = {getIndexAttr(0)};
  for (const Sizes &piece : pieces) {
    Value start = toValue(*this, starts.back());
    starts.push_back(getAsOpFoldResult(
        createOrFold<arith::AddIOp>(start, toValue(*this, piece[axis]))));
  }
  sizes[axis] = starts.pop_back_val();

  Expected<Value> result =
      buildEmpty(*this, sizes, getElementTypeOrSelf(inputs.front()));
  if (!result)
    return result;
  Sizes offsets(sizes.size(), getIndexAttr(0));
  Sizes strides(sizes.size(), getIndexAttr(1));
  for (auto [input, piece, start] : llvm::zip_equal(inputs, pieces, starts)) {
    for (auto [dim, size] : llvm::enumerate(piece))
      if (int64_t(dim) != axis && size != sizes[dim])
        requireThat(*this, toValue(*this, size), arith::CmpIPredicate::eq,
                    toValue(*this, sizes[dim]),
                    "arrays to concatenate differ on axis " +
                        std::to_string(dim));
    offsets[axis] = start;
    // Upstream rejects an empty slice that starts at the end.
    if (!llvm::is_contained(getShape(input), 0))
      *result = tensor::InsertSliceOp::create(*this, input, *result, offsets,
                                              piece, strides);
  }
  return result;
}
