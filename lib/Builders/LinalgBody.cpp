//===- LinalgBody.cpp - The body of a linalg op at one point --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/LinalgBody.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

SmallVector<Value> iu::buildOperandPosition(ImplicitLocOpBuilder &b,
                                            linalg::LinalgOp op,
                                            OpOperand &operand,
                                            ValueRange point) {
  return *affine::expandAffineMap(b, b.getLoc(),
                                  op.getMatchingIndexingMap(&operand), point);
}

static Value loadElement(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                         OpOperand &operand, ValueRange point) {
  Value array = operand.get();
  if (!isa<MemRefType, TensorType>(array.getType()))
    return array;
  SmallVector<Value> position = buildOperandPosition(b, op, operand, point);
  if (isa<MemRefType>(array.getType()))
    return memref::LoadOp::create(b, array, position);
  return tensor::ExtractOp::create(b, array, position);
}

SmallVector<Value>
iu::cloneBodyAt(ImplicitLocOpBuilder &b, linalg::LinalgOp op, ValueRange point,
                IRMapping &mapping,
                function_ref<bool(Operation *)> shouldClone) {
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    if (Value element = op.getMatchingBlockArgument(operand);
        !element.use_empty() && !mapping.contains(element))
      mapping.map(element, loadElement(b, op, *operand, point));

  for (Operation &nested : op.getBlock()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(nested))
      mapping.map(index.getResult(), point[index.getDim()]);
    else if (!shouldClone || shouldClone(&nested))
      b.clone(nested, mapping);
  }
  return llvm::map_to_vector(op.getBlock()->back().getOperands(), [&](Value x) {
    return mapping.lookupOrDefault(x);
  });
}
