//===- Unflatten.cpp - Reductions of flattened tensors --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/Unflatten.h"

#include "Analysis/ExtentAnalysis.h"
#include "Builders/TensorBuilder.h"
#include "Transforms/Sparse/RowSparsity.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

using linalg::GenericOp;

static bool isFlattening(Operation *op) {
  return isa<tensor::CollapseShapeOp>(op) &&
         getStaticShape(op->getResult(0)).size() == 1 &&
         getStaticShape(op->getOperand(0)).size() > 1;
}

/// Returns whether each input of `op` is a flattened tensor like `model`, or is
/// computed from such for `op` alone.
static bool hasFlatInputs(GenericOp op, Value model) {
  if (!op || op.getNumLoops() != 1 || getElementOperands(op).empty() ||
      (op.isAllParallelLoops() &&
       !op.getOutputs().front().getDefiningOp<tensor::EmptyOp>()))
    return false;
  SmallPtrSet<Operation *, 2> seen;
  return llvm::all_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    Operation *source = input->get().getDefiningOp();
    if (!source || !op.getMatchingIndexingMap(input).isIdentity())
      return false;
    if (!seen.insert(source).second)
      return true;
    if (isFlattening(source))
      return ExtentAnalysis().haveSameShape(source->getOperand(0), model);
    return llvm::all_equal(source->getUsers()) &&
           hasFlatInputs(dyn_cast<GenericOp>(source), model);
  });
}

static void unflatten(GenericOp op, Value model) {
  ArrayRef<int64_t> shape = getStaticShape(model);
  for (OpOperand *input : op.getDpsInputOperands()) {
    Operation *source = input->get().getDefiningOp();
    if (getStaticShape(input->get()) == shape)
      continue;
    if (isFlattening(source))
      input->set(source->getOperand(0));
    else
      unflatten(cast<GenericOp>(source), model);
  }

  TensorBuilder b(op);
  SmallVector<AffineMap> maps(op->getNumOperands(),
                              b.getMultiDimIdentityMap(shape.size()));
  if (op.isAllParallelLoops()) {
    Value init =
        b.empty(b.getShape(model), getElementTypeOrSelf(op.getType(0)));
    op.setDpsInitOperand(0, init);
    op.getResult(0).setType(init.getType());
  } else {
    maps.back() = AffineMap::get(shape.size(), 0, b.getContext());
  }
  op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  op.setIteratorTypesAttr(b.getArrayAttr(
      SmallVector<Attribute>(shape.size(), op.getIteratorTypes()[0])));
}

bool iu::unflattenReductions(Operation *op) {
  if (!isFlattening(op))
    return false;
  Value model = op->getOperand(0);
  bool hasChanged = false;
  for (Operation *user : llvm::to_vector(op->getUsers())) {
    auto last = dyn_cast<GenericOp>(user);
    while (last && last.isAllParallelLoops() && !last->use_empty())
      last = dyn_cast<GenericOp>(*last->user_begin());
    if (hasFlatInputs(last, model) && !last.isAllParallelLoops() &&
        getStaticShape(last.getResult(0)).empty()) {
      unflatten(last, model);
      hasChanged = true;
    }
  }
  // A dynamic size would keep the flat tensor alive.
  for (Operation *dim :
       llvm::filter_to_vector(op->getUsers(), llvm::IsaPred<tensor::DimOp>)) {
    for (Operation *empty : llvm::to_vector(dim->getUsers()))
      if (isa<tensor::EmptyOp>(empty) && empty->getNumOperands() == 1 &&
          empty->use_empty())
        empty->erase();
    if (dim->use_empty())
      dim->erase();
  }
  return hasChanged;
}
