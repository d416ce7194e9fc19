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

SmallVector<Value> iu::buildLoopIndices(ImplicitLocOpBuilder &b,
                                        unsigned count) {
  return llvm::map_to_vector(llvm::seq(count), [&](unsigned loop) -> Value {
    return linalg::IndexOp::create(b, loop);
  });
}

ResultRange iu::buildParallel(ImplicitLocOpBuilder &b, ValueRange inputs,
                              ValueRange outputs,
                              function_ref<SmallVector<Value>(ValueRange)> body,
                              ArrayRef<AffineMap> inputMaps) {
  int64_t rank = cast<ShapedType>(outputs.front().getType()).getRank();
  SmallVector<AffineMap> maps(inputMaps);
  maps.resize(inputs.size() + outputs.size(), b.getMultiDimIdentityMap(rank));
  auto generic = linalg::GenericOp::create(
      b, outputs.getTypes(), inputs, outputs, maps,
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange elements) {
        linalg::YieldOp::create(b, body(elements));
      });
  return generic.getResults();
}

bool iu::isOwnPosition(ValueRange position) {
  return llvm::all_of(llvm::enumerate(position), [](auto axis) {
    auto index = axis.value().template getDefiningOp<linalg::IndexOp>();
    return index && index.getDim() == axis.index();
  });
}

bool iu::isUnreadInput(OpOperand &use) {
  auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
  return op && op.isDpsInput(&use) && !op.payloadUsesValueFromOperand(&use);
}
