//===- Producer.cpp - One element of a parallel linalg op -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Producer.h"

#include "IR/Values.h"
#include "Transforms/Fusion/FusionCost.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::iu;

bool iu::isProducer(linalg::LinalgOp op) {
  auto isScalarCode = [](Operation *nested) {
    return isa<linalg::LinalgOp, ReduceOp>(nested) ||
                   llvm::any_of(nested->getResults(), isTensor)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return op.hasPureTensorSemantics() && op->getNumResults() == 1 &&
         op.isAllParallelLoops() &&
         op.getIndexingMapsArray().back().isPermutation() &&
         getKernel(op) == op && isMemoryEffectFree(op) &&
         !op.getBlock()->walk(isScalarCode).wasInterrupted();
}

bool iu::isTransparent(Operation *op) {
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return llvm::all_of(collapse.getReassociationIndices(), [&](auto &group) {
      return llvm::count_if(group, [&](int64_t axis) {
               return collapse.getSrcType().getDimSize(axis) != 1;
             }) <= 1;
    });
  return isa<GuardOp, tensor::CastOp, tensor::ExpandShapeOp>(op) &&
         isa<RankedTensorType>(op->getResult(0).getType());
}

bool iu::mergesAxes(Operation *op) {
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(op);
  return collapse && collapse.getSrcType().hasStaticShape() &&
         collapse.getSrcType().getNumElements() != 0 && !isTransparent(op);
}

/// Returns the position in the source of `view`.
static SmallVector<Value> translate(IndexBuilder &b, Operation *view,
                                    ValueRange position) {
  if (auto guard = dyn_cast<GuardOp>(view))
    return llvm::map_to_vector(
        position, [&](Value x) { return b.guard(x, guard.getWitness()); });
  SmallVector<Value> source;
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(view)) {
    SmallVector<Value> sizes = getValueOrCreateConstantIndexOp(
        b, b.getLoc(), expand.getMixedOutputShape());
    for (const ReassociationIndices &group : expand.getReassociationIndices())
      source.push_back(
          b.linearize(position.slice(group.front(), group.size()),
                      ValueRange(sizes).slice(group.front(), group.size())));
    return source;
  }
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(view);
  if (!collapse)
    return position;
  ArrayRef<int64_t> shape = collapse.getSrcType().getShape();
  source.resize(shape.size(), b.index(0));
  for (auto [group, x] :
       llvm::zip_equal(collapse.getReassociationIndices(), position)) {
    auto axes = llvm::filter_to_vector(
        group, [&](int64_t axis) { return shape[axis] != 1; });
    SmallVector<Value> coordinates = {x};
    if (axes.size() > 1)
      coordinates =
          b.delinearize(x, llvm::map_to_vector(axes, [&](int64_t axis) {
                          return b.index(shape[axis]);
                        }));
    for (auto [axis, coordinate] : llvm::zip(axes, coordinates))
      source[axis] = coordinate;
  }
  return source;
}

tensor::ExtractOp iu::buildLoad(IndexBuilder &b, linalg::LinalgOp op,
                                OpOperand &operand, ValueRange point) {
  return tensor::ExtractOp::create(
      b, operand.get(),
      *affine::expandAffineMap(b, b.getLoc(),
                               op.getMatchingIndexingMap(&operand), point));
}

Value iu::buildElement(linalg::LinalgOp producer, tensor::ExtractOp read,
                       OpBuilder::Listener *listener) {
  IndexBuilder b(read);
  b.setListener(listener);
  b.setLoc(producer.getLoc());
  SmallVector<Value> position = read.getIndices();
  for (Operation *view = read.getTensor().getDefiningOp(); view != producer;
       view = view->getOperand(0).getDefiningOp())
    position = translate(b, view, position);
  SmallVector<Value> point(position.size());
  for (auto [axis, x] : llvm::enumerate(position))
    point[producer.getIndexingMapsArray().back().getDimPosition(axis)] = x;

  IRMapping mapping;
  for (OpOperand *operand : producer.getOpOperandsMatchingBBargs())
    if (producer.payloadUsesValueFromOperand(operand))
      mapping.map(producer.getMatchingBlockArgument(operand),
                  isTensor(operand->get())
                      ? buildLoad(b, producer, *operand, point)
                      : operand->get());
  Block *body = producer.getBlock();
  for (auto index : body->getOps<linalg::IndexOp>())
    mapping.map(index.getResult(), point[index.getDim()]);
  for (Operation &op : body->without_terminator())
    if (!isa<linalg::IndexOp>(op))
      b.clone(op, mapping);
  return mapping.lookupOrDefault(body->getTerminator()->getOperand(0));
}

void iu::raiseIndices(linalg::IndexOp index) {
  Block *body = index->getParentOfType<linalg::LinalgOp>().getBlock();
  if (index->getBlock() != body)
    index->moveBefore(&body->front());
}
