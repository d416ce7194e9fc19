//===- ShapeInterfacesImpl.cpp - Result shapes and their bounds -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/ShapeInterfacesImpl.h"

#include "Transforms/Interfaces/Extents.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;

/// Returns the operand that always has the shape of `result`, or null.
static Value getOperandOfSameShape(OpResult result) {
  Operation *op = result.getOwner();
  if (isa<ArgsortOp, CumsumOp, CumulateOp, StopGradientOp, UpdateOpInterface>(
          op))
    return op->getOperand(0);
  if (auto search = dyn_cast<SearchSortedOp>(op))
    return search.getValues();
  if (auto unique = dyn_cast<UniqueOp>(op);
      unique && result == unique.getGroups())
    return unique.getKeys();
  if (auto vjp = dyn_cast<VjpOp>(op))
    for (auto [gradient, number] :
         llvm::zip_equal(vjp.getGradients(), vjp.getWrt()))
      if (gradient == result)
        return vjp.getArguments()[number];
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Reified shapes
//===----------------------------------------------------------------------===//

/// Dynamic extents that only the callee of an `iu.vjp` knows, or that depend on
/// the keys of an `iu.unique`, cannot be reified.
static bool canReify(OpResult result) {
  auto type = dyn_cast<ShapedType>(result.getType());
  if (!type || type.hasStaticShape())
    return true;
  return type.hasRank() &&
         (isa<AtOp>(result.getOwner()) || getOperandOfSameShape(result));
}

/// Callers expect an attribute exactly where the result's extent is static.
static OpFoldResult reifyDim(OpBuilder &builder, OpResult result, int64_t dim) {
  int64_t extent = cast<ShapedType>(result.getType()).getDimSize(dim);
  if (ShapedType::isStatic(extent))
    return builder.getIndexAttr(extent);
  IndexBuilder b(ImplicitLocOpBuilder(result.getLoc(), builder));
  if (auto read = dyn_cast<AtOp>(result.getOwner()))
    return buildSelectionExtent(b, read.getTensor(), getLayout(read), dim);
  return b.getSize(getOperandOfSameShape(result), dim);
}

static SmallVector<OpFoldResult> reifyShape(OpBuilder &b, OpResult result) {
  auto type = dyn_cast<ShapedType>(result.getType());
  return llvm::map_to_vector(
      llvm::seq<int64_t>(type ? type.getRank() : 0),
      [&](int64_t dim) { return reifyDim(b, result, dim); });
}

namespace {
struct ReifyModel
    : ReifyRankedShapedTypeOpInterface::FallbackModel<ReifyModel> {
  LogicalResult reifyResultShapes(Operation *op, OpBuilder &b,
                                  ReifiedRankedShapedTypeDims &shapes) const {
    if (!llvm::all_of(op->getOpResults(), canReify))
      return failure();
    for (OpResult result : op->getOpResults())
      shapes.push_back(reifyShape(b, result));
    return success();
  }

  FailureOr<SmallVector<OpFoldResult>>
  reifyShapeOfResult(Operation *op, OpBuilder &b, int number) const {
    if (!canReify(op->getOpResult(number)))
      return failure();
    return reifyShape(b, op->getOpResult(number));
  }

  FailureOr<OpFoldResult> reifyDimOfResult(Operation *op, OpBuilder &b,
                                           int number, int dim) const {
    OpResult result = op->getOpResult(number);
    // `dim` may be out of range: such a `tensor.dim` fails only at run time.
    if (!canReify(result) || dim < 0 ||
        dim >= cast<ShapedType>(result.getType()).getRank())
      return failure();
    return reifyDim(b, result, dim);
  }
};
} // namespace

//===----------------------------------------------------------------------===//
// Value bounds
//===----------------------------------------------------------------------===//

/// Returns `term` if it is a literal too small to overflow affine arithmetic.
static std::optional<int64_t> getSmallLiteral(Term term) {
  if (term.isLiteral() && llvm::isInt<32>(term.getLiteral()))
    return term.getLiteral();
  return std::nullopt;
}

/// Returns how far apart the ends of `slice` can lie, on an axis of any size:
/// 3 for `2:5` and for `-3:`, but nothing for `2:`.
static std::optional<int64_t> getMaxSpan(const SubscriptItem &slice,
                                         bool isBackward) {
  // A backward slice is a forward slice of the reversed axis.
  auto getBound = [&](Term term) {
    std::optional<int64_t> bound = getSmallLiteral(term);
    return bound && isBackward ? -1 - *bound : bound;
  };
  int64_t start = getBound(slice.getStart()).value_or(0);
  std::optional<int64_t> stop = getBound(slice.getStop());
  if (start < 0)
    return std::max<int64_t>(std::min<int64_t>(stop.value_or(0), 0) - start, 0);
  if (stop && *stop >= 0)
    return std::max<int64_t>(*stop - start, 0);
  return std::nullopt;
}

static void boundSliceDim(AtOp op, const Entry &entry,
                          ValueBoundsConstraintSet &cstr) {
  const SubscriptItem &slice = entry.item;
  AffineExpr size = cstr.getExpr(op.getTensor(), entry.axis);
  std::optional<int64_t> step =
      slice.getStep().isAbsent() ? 1 : getSmallLiteral(slice.getStep());
  if (!step)
    return cstr.bound(op)[entry.dim] <= size;

  int64_t stride = std::abs(*step);
  if (slice.getStart().isAbsent() && slice.getStop().isAbsent())
    return cstr.bound(op)[entry.dim] == size.ceilDiv(stride);
  cstr.bound(op)[entry.dim] <= size.ceilDiv(stride);
  if (std::optional<int64_t> span = getMaxSpan(slice, *step < 0))
    cstr.bound(op)[entry.dim] <= llvm::divideCeilSigned(*span, stride);
}

static void boundAdvancedDim(AtOp op, const SubscriptLayout &layout,
                             int64_t dim, ValueBoundsConstraintSet &cstr) {
  for (const Entry &array : layout.getEntries(Entry::Array))
    if (std::optional<int64_t> axis = findArrayAxis(layout, array, dim))
      return cstr.bound(op)[dim] == cstr.getExpr(array.getTensor(), axis);

  // The extent is the number of true elements in one of the masks.
  AffineExpr total = cstr.getExpr(0);
  for (const Entry &mask : layout.getEntries(Entry::Mask)) {
    AffineExpr elements = cstr.getExpr(1);
    for (auto [i, extent] : llvm::enumerate(mask.getShape()))
      elements = elements * (ShapedType::isStatic(extent)
                                 ? cstr.getExpr(extent)
                                 : cstr.getExpr(op.getTensor(), mask.axis + i));
    total = total + elements;
  }
  // A product of two dynamic extents cannot be expressed.
  if (total.isPureAffine())
    cstr.bound(op)[dim] <= total;
}

static void boundReadDim(AtOp op, int64_t dim, ValueBoundsConstraintSet &cstr) {
  SubscriptLayout layout = getLayout(op);
  if (ShapedType::isStatic(layout.shape[dim]))
    return cstr.bound(op)[dim] == layout.shape[dim];
  cstr.bound(op)[dim] >= 0;
  if (const Entry *slice = findBasicEntry(layout, dim))
    boundSliceDim(op, *slice, cstr);
  else
    boundAdvancedDim(op, layout, dim, cstr);
}

/// Returns the result of which `result` is the tangent, or null.
static Value getPrimalResult(JvpOp op, OpResult result) {
  auto results = llvm::filter_to_vector(op.getResults(), [](Value value) {
    return isDifferentiable(value.getType());
  });
  // The first half of `results` are the primals, the second their tangents.
  size_t half = results.size() / 2;
  for (size_t i : llvm::seq(half))
    if (results[half + i] == result)
      return results[i];
  return nullptr;
}

namespace {
struct BoundsModel : ValueBoundsOpInterface::FallbackModel<BoundsModel> {
  void populateBoundsForIndexValue(Operation *op, Value value,
                                   ValueBoundsConstraintSet &cstr) const {
    if (isa<StopGradientOp>(op))
      cstr.bound(value) == op->getOperand(0);
  }

  void populateBoundsForShapedValueDim(Operation *op, Value value, int64_t dim,
                                       ValueBoundsConstraintSet &cstr) const {
    if (auto read = dyn_cast<AtOp>(op))
      return boundReadDim(read, dim, cstr);
    auto result = cast<OpResult>(value);
    if (isa<UniqueOp>(op))
      cstr.bound(value)[dim] <= cstr.getExpr(op->getOperand(0), dim);
    auto jvp = dyn_cast<JvpOp>(op);
    if (Value same =
            jvp ? getPrimalResult(jvp, result) : getOperandOfSameShape(result))
      cstr.bound(value)[dim] == cstr.getExpr(same, dim);
  }
};
} // namespace

void iu::registerShapeInterfaceExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, IUDialect *) {
    context->loadDialect<cf::ControlFlowDialect, linalg::LinalgDialect,
                         tensor::TensorDialect>();
    attachToIndexedOps<ReifyModel, BoundsModel>(context);
    ArgsortOp::attachInterface<ReifyModel, BoundsModel>(*context);
    CumsumOp::attachInterface<ReifyModel, BoundsModel>(*context);
    CumulateOp::attachInterface<ReifyModel, BoundsModel>(*context);
    SearchSortedOp::attachInterface<ReifyModel, BoundsModel>(*context);
    UniqueOp::attachInterface<ReifyModel, BoundsModel>(*context);
    StopGradientOp::attachInterface<ReifyModel, BoundsModel>(*context);
    VjpOp::attachInterface<ReifyModel, BoundsModel>(*context);
    JvpOp::attachInterface<BoundsModel>(*context);
  });
}
