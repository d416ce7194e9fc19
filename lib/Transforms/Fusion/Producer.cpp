//===- Producer.cpp - One element of a parallel linalg op -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Producer.h"

#include "Builders/LinalgBody.h"
#include "IR/Values.h"
#include "Transforms/Common/Reshapes.h"
#include "Transforms/Fusion/FusionCost.h"

using namespace mlir;
using namespace mlir::iu;

bool iu::isProducer(linalg::LinalgOp op) {
  auto isArrayCode = [](Operation *nested) {
    return isa<linalg::LinalgOp, KernelOpInterface>(nested) ||
           llvm::any_of(nested->getResults(), isTensor);
  };
  return op.hasPureTensorSemantics() && op->getNumResults() == 1 &&
         op.isAllParallelLoops() &&
         op.getIndexingMapsArray().back().isPermutation() &&
         getKernel(op) == op && isMemoryEffectFree(op) &&
         !containsOp(op.getBlock(), isArrayCode);
}

/// Returns whether `op` divides only by constants, which are not 0.
static bool hasKnownDivisors(tensor::CollapseShapeOp op) {
  ArrayRef<int64_t> shape = op.getSrcType().getShape();
  return !llvm::is_contained(shape, 0) &&
         llvm::all_of(op.getReassociationIndices(), [&](auto &group) {
           auto extents = shape.slice(group.front(), group.size())
                              .drop_while([](int64_t n) { return n == 1; });
           return extents.empty() ||
                  ShapedType::isStaticShape(extents.drop_front());
         });
}

/// Returns whether the divisions that `op` needs are made once for a long row.
static bool keepsRows(tensor::CollapseShapeOp op) {
  constexpr int64_t kLongRow = 16;
  RankedTensorType source = op.getSrcType(), result = op.getResultType();
  return hasKnownDivisors(op) && result.getRank() != 0 &&
         source.getShape().back() >= kLongRow &&
         source.getShape().back() == result.getShape().back();
}

bool iu::isCheapView(Operation *op) {
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return keepsRows(collapse) ||
           llvm::all_of(collapse.getReassociationIndices(), [&](auto &group) {
             return llvm::count_if(group, [&](int64_t axis) {
                      return collapse.getSrcType().getDimSize(axis) != 1;
                    }) <= 1;
           });
  return isa<GuardOp, tensor::CastOp, tensor::ExpandShapeOp>(op) &&
         isa<RankedTensorType>(op->getResult(0).getType());
}

bool iu::mergesAxes(Operation *op) {
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(op);
  return collapse && hasKnownDivisors(collapse) && !isCheapView(op);
}

/// Maps a `position` in the result of `view` to the position in its source.
static SmallVector<Value> translate(IndexBuilder &b, Operation *view,
                                    ValueRange position) {
  if (auto guard = dyn_cast<GuardOp>(view))
    return llvm::map_to_vector(
        position, [&](Value x) { return b.guard(x, guard.getWitness()); });
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(view))
    return linearizeGroups(b, expand.getReassociationIndices(), position,
                           b.toValues(expand.getMixedOutputShape()));
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(view);
  if (!collapse)
    return position;
  ArrayRef<int64_t> shape = collapse.getSrcType().getShape();
  SmallVector<Value> source(shape.size(), b.index(0));
  for (auto [group, x] :
       llvm::zip_equal(collapse.getReassociationIndices(), position)) {
    auto axes = llvm::filter_to_vector(
        group, [&](int64_t axis) { return shape[axis] != 1; });
    SmallVector<Value> coordinates = {x};
    // The first extent, which may be dynamic, is not used.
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
  return tensor::ExtractOp::create(b, operand.get(),
                                   buildOperandPosition(b, op, operand, point));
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
  return cloneBodyAt(b, producer, point, mapping).front();
}

void iu::hoistIndexOp(linalg::IndexOp index) {
  Block *body = index->getParentOfType<linalg::LinalgOp>().getBlock();
  if (index->getBlock() != body)
    index->moveBefore(&body->front());
}
