//===- Unflatten.cpp - Reductions of flattened tensors --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/Unflatten.h"

#include "Builders/TensorBuilder.h"
#include "Transforms/Simplify/Algebra.h"
#include "Transforms/Sparse/RowSparsity.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

using linalg::GenericOp;

static bool isFlattening(Operation *op) {
  return isStaticReshape(op) && getStaticShape(op->getResult(0)).size() == 1 &&
         getStaticShape(op->getOperand(0)).size() > 1;
}

/// Returns whether each input of `op` is a flattened tensor of `shape`, or is
/// computed from such for `op` alone.
static bool hasFlatInputs(GenericOp op, ArrayRef<int64_t> shape) {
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
      return getStaticShape(source->getOperand(0)) == shape;
    return llvm::all_equal(source->getUsers()) &&
           hasFlatInputs(dyn_cast<GenericOp>(source), shape);
  });
}

static void unflatten(GenericOp op, ArrayRef<int64_t> shape) {
  for (OpOperand *input : op.getDpsInputOperands()) {
    Operation *source = input->get().getDefiningOp();
    if (getStaticShape(input->get()) == shape)
      continue;
    if (isFlattening(source))
      input->set(source->getOperand(0));
    else
      unflatten(cast<GenericOp>(source), shape);
  }

  TensorBuilder b(op);
  SmallVector<AffineMap> maps(op->getNumOperands(),
                              b.getMultiDimIdentityMap(shape.size()));
  if (op.isAllParallelLoops()) {
    Value init =
        tensor::EmptyOp::create(b, shape, getElementTypeOrSelf(op.getType(0)));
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
  ArrayRef<int64_t> shape = getStaticShape(op->getOperand(0));
  bool hasChanged = false;
  for (Operation *user : llvm::to_vector(op->getUsers())) {
    auto last = dyn_cast<GenericOp>(user);
    while (last && last.isAllParallelLoops() && !last->use_empty())
      last = dyn_cast<GenericOp>(*last->user_begin());
    if (hasFlatInputs(last, shape) && !last.isAllParallelLoops() &&
        getStaticShape(last.getResult(0)).empty()) {
      unflatten(last, shape);
      hasChanged = true;
    }
  }
  return hasChanged;
}
