//===- Normalize.cpp - From subscripts to linalg and the core ops ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Normalize/Normalize.h"

#include "Builders/TensorBuilder.h"
#include "IR/Cause.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Common/Repeats.h"
#include "Transforms/Common/Selection.h"
#include "Transforms/Simplify/Algebra.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {
#define GEN_PASS_DEF_NORMALIZEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

//===----------------------------------------------------------------------===//
// Reads
//===----------------------------------------------------------------------===//

static Value buildFill(IndexBuilder &b, AtOp op) {
  Type type = op.getTensor().getType().getElementType();
  Attribute fill = op.getFillAttr();
  auto complexType = dyn_cast<ComplexType>(type);
  if (!complexType)
    return arith::ConstantOp::create(b, fill ? cast<TypedAttr>(fill)
                                             : b.getZeroAttr(type));

  Type part = complexType.getElementType();
  if (!fill)
    fill = b.getArrayAttr({b.getZeroAttr(part), b.getZeroAttr(part)});
  else if (auto number = dyn_cast<complex::NumberAttr>(fill))
    fill = b.getArrayAttr({b.getFloatAttr(part, number.getReal()),
                           b.getFloatAttr(part, number.getImag())});
  return complex::ConstantOp::create(b, type, cast<ArrayAttr>(fill));
}

static Value readPoint(IndexBuilder &b, AtOp op, Selection &selection,
                       const Selection::Point &point) {
  auto read = [&] { return selection.read(op.getTensor(), point.position); };
  if (point.conditions.empty())
    return read();
  Value inBounds = b.all(point.conditions);
  return b.ifElse(inBounds, read, buildFill(b, op));
}

/// Builds the result's `tensor.empty`, and checks its static extents.
static Value buildEmptyResult(IndexBuilder &b, AtOp op, Selection &selection,
                              ValueRange extents) {
  auto type = cast<RankedTensorType>(op.getType());
  SmallVector<Value> dynamicExtents;
  for (auto [dim, extent] : llvm::enumerate(extents)) {
    int64_t stated = type.getDimSize(dim);
    if (ShapedType::isDynamic(stated))
      dynamicExtents.push_back(extent);
    else
      selection.require(b.eq(extent, stated), FailureKind::Value,
                        "selection has size {} on axis " + Twine(dim) +
                            ", but the result type has " + Twine(stated),
                        extent);
  }
  return tensor::EmptyOp::create(b, type, dynamicExtents);
}

/// Builds a read of rank 1 whose only dimension is that of a scanned mask.
static Value buildCompaction(IndexBuilder &b, AtOp op, Selection &selection) {
  ArrayRef<Value> extents = selection.getExtents();
  Value count = b.reduce(ReduceKind::Sum, extents, [&](ValueRange ivs) {
    return b.toIndex(selection.locate(ivs).maskBit);
  });
  Value empty = buildEmptyResult(b, op, selection, count);
  auto compact = CompactOp::create(b, op.getType(), empty, count, extents);
  b.fillKernel(compact, extents.size(), [&](ValueRange ivs) {
    Selection::Point point = selection.locate(ivs);
    YieldOp::create(
        b, ValueRange{point.maskBit, readPoint(b, op, selection, point)});
  });
  return compact.getResult();
}

static Value buildGather(IndexBuilder &b, AtOp op, Selection &selection) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type)
    return readPoint(b, op, selection, selection.locate({}));

  Value empty = buildEmptyResult(b, op, selection, selection.getExtents());
  int64_t rank = type.getRank();
  auto generic = linalg::GenericOp::create(
      b, type, /*inputs=*/ValueRange(), empty, b.getMultiDimIdentityMap(rank),
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange) {
        SmallVector<Value> ivs;
        for (int64_t dim : llvm::seq(rank))
          ivs.push_back(linalg::IndexOp::create(b, dim));
        linalg::YieldOp::create(
            b, readPoint(b, op, selection, selection.locate(ivs)));
      });
  return generic.getResult(0);
}

//===----------------------------------------------------------------------===//
// Updates
//===----------------------------------------------------------------------===//

/// Returns, for each axis of the update's value, the dimension of the selection
/// that it runs along, or nothing if it is broadcast.
static SmallVector<std::optional<unsigned>>
getValueDims(UpdateOpInterface op, const SubscriptLayout &layout) {
  Value value = op.getValue();
  if (!value || !isa<TensorType>(value.getType()))
    return {};
  ArrayRef<int64_t> shape = cast<TensorType>(value.getType()).getShape();
  SmallVector<std::optional<unsigned>> dims(shape.size());
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (extent != 1)
      dims[axis] = layout.shape.size() + axis - shape.size();
  return dims;
}

static Value buildScatter(IndexBuilder &b, UpdateOpInterface op,
                          const SubscriptLayout &layout, Selection &selection) {
  ArrayRef<Value> extents = selection.getExtents();
  SmallVector<std::optional<unsigned>> valueDims = getValueDims(op, layout);
  for (auto [axis, dim] : llvm::enumerate(valueDims)) {
    if (!dim)
      continue;
    Value size = b.getSize(op.getValue(), axis);
    Value extent = extents[selection.getLoop(*dim)];
    selection.require(b.eq(size, extent), FailureKind::Value,
                      "value has size {} on axis " + Twine(axis) +
                          ", but the selection has {}",
                      {size, extent}, kValueSizeCause);
  }

  RankedTensorType type = op.getTensor().getType();
  auto scatter = ScatterOp::create(
      b, type, op.getTensor(), extents, selection.getIndexLoops(),
      selection.getPromises() |
          (op.getFlags() & (Flags::Unordered | Flags::Inplace)));
  b.fillKernel(scatter, extents.size(), [&](ValueRange ivs) {
    Selection::Point point = selection.locate(ivs);
    point.conditions.insert(point.conditions.begin(), selection.getWitness());
    if (point.maskBit)
      point.conditions.push_back(point.maskBit);
    llvm::erase_if(point.conditions, isKnownTrue);

    Value value = op.getValue();
    if (value && isa<TensorType>(value.getType()))
      value = selection.read(
          value, llvm::map_to_vector(valueDims, [&](auto dim) -> Value {
            return dim ? ivs[selection.getLoop(*dim)] : b.index(0);
          }));

    auto combine = CombineOp::create(b, point.position, point.conditions);
    b.fillRegion(combine.getBody(), type.getElementType(), [&](ValueRange old) {
      YieldOp::create(b, op.buildCombiner(b, old.front(), value));
    });
  });
  return scatter.getResult();
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// A mask can be scanned if no point needs to know how many true elements
/// precede it, or if the op is a read of rank 1, for which `iu.compact` counts
/// them.
static bool shouldScanMask(IndexedOpInterface op,
                           const SubscriptLayout &layout) {
  if (!Selection::canScanMask(layout))
    return false;
  if (auto update = dyn_cast<UpdateOpInterface>(*op))
    return !llvm::is_contained(getValueDims(update, layout),
                               layout.advancedBegin);
  return layout.shape.size() == 1;
}

void iu::normalize(RewriterBase &rewriter, IndexedOpInterface op,
                   bool shouldCheckPromises) {
  if (auto update = dyn_cast<UpdateOpInterface>(*op);
      update && accumulatesWidely(update)) {
    for (IndexedOpInterface step : expandAccumulation(rewriter, update))
      normalize(rewriter, step, shouldCheckPromises);
    return;
  }

  IndexAnalysis indices(op);
  const SubscriptLayout &layout = indices.getLayout();
  bool scanMask = shouldScanMask(op, layout);

  IndexBuilder b(op);
  b.setListener(rewriter.getListener());
  Selection selection(b, op, indices, scanMask);
  if (shouldCheckPromises)
    checkPromises(b, op, layout, selection);

  Value result;
  if (auto update = dyn_cast<UpdateOpInterface>(*op))
    result = buildScatter(b, update, layout, selection);
  else if (scanMask)
    result = buildCompaction(b, cast<AtOp>(op), selection);
  else
    result = buildGather(b, cast<AtOp>(op), selection);
  rewriter.replaceOp(op, result);
}

namespace {
struct NormalizePass : iu::impl::NormalizePassBase<NormalizePass> {
  using Base::Base;

  void runOnOperation() override {
    // In post-order, the body of an `iu.apply` is done before it is cloned.
    IRRewriter rewriter(&getContext());
    eraseStopGradients(getOperation());
    getOperation()->walk(normalizeScan);
    getOperation()->walk(
        [&](IndexedOpInterface op) { normalize(rewriter, op, checkPromises); });
  }
};
} // namespace
