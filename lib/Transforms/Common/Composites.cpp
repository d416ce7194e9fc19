//===- Composites.cpp - Tensor ops as linalg ops and updates --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/Composites.h"

#include "IR/Values.h"
#include "Transforms/Common/Access.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;

/// Builds an array of `shape` from the region of `op`.
static Value buildGenerated(TensorBuilder &b, Operation *op, ValueRange shape) {
  return b.generate(shape, [&](ValueRange coordinates) {
    return cloneBody(b, op->getRegion(0).front(), coordinates).front();
  });
}

static Value expand(TensorBuilder &b, tensor::GenerateOp op) {
  return buildGenerated(
      b, op,
      getValueOrCreateConstantIndexOp(
          b, b.getLoc(),
          getMixedValues(getStaticShape(op), op.getDynamicExtents(), b)));
}

static Value expand(TensorBuilder &b, tensor::PadOp op) {
  auto toValues = [&](ArrayRef<OpFoldResult> mixed) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), mixed);
  };
  SmallVector<Value> shape;
  SmallVector<SubscriptItem> items;
  for (auto [low, size, high] : llvm::zip_equal(
           toValues(op.getMixedLowPad()), b.getShape(op.getSource()),
           toValues(op.getMixedHighPad()))) {
    Value end = b.add(low, size);
    items.push_back(SubscriptItem::slice(low, end));
    shape.push_back(b.add(end, high));
  }
  if (shape.empty())
    return op.getSource();
  return Access::trusted(items).set(b, buildGenerated(b, op, shape),
                                    op.getSource());
}

static Value expand(TensorBuilder &b, tensor::ConcatOp op) {
  SmallVector<Value> starts = {b.index(0)};
  for (Value input : op.getInputs())
    starts.push_back(b.add(starts.back(), b.getShape(input)[op.getDim()]));
  SmallVector<Value> shape = b.getShape(op.getInputs().front());
  shape[op.getDim()] = starts.back();

  Value result = b.empty(shape, op.getType().getElementType());
  SmallVector<SubscriptItem> items(op.getDim() + 1, SubscriptItem::slice());
  for (auto [i, input] : llvm::enumerate(op.getInputs())) {
    items.back() = SubscriptItem::slice(starts[i], starts[i + 1]);
    result = Access::trusted(items).set(b, result, input);
  }
  return result;
}

Value iu::expandComposite(TensorBuilder &b, Operation *op) {
  Value result = llvm::TypeSwitch<Operation *, Value>(op)
                     .Case<tensor::ConcatOp, tensor::GenerateOp, tensor::PadOp>(
                         [&](auto composite) { return expand(b, composite); });
  return b.castTo(result, op->getResult(0).getType());
}
