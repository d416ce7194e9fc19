//===- Dense.cpp - Batches dense ops --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/Values.h"
#include "Transforms/Batching/Batcher.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

/// Adds the batch axis to the groups of a reshape. With none, a row has one
/// element, and its axes of extent 1 join the batch's.
static SmallVector<ReassociationIndices>
addBatchGroup(ArrayRef<ReassociationIndices> groups, int64_t rank) {
  SmallVector<ReassociationIndices> shifted(1);
  llvm::append_range(shifted[0], llvm::seq(groups.empty() ? rank + 1 : 1));
  for (const ReassociationIndices &group : groups)
    shifted.emplace_back(
        llvm::map_range(group, [](int64_t axis) { return axis + 1; }));
  return shifted;
}

static Value reshape(Batcher &batcher, tensor::CollapseShapeOp op) {
  return tensor::CollapseShapeOp::create(
      batcher.getBuilder(), batcher.get(op.getSrc()),
      addBatchGroup(op.getReassociationIndices(), op.getSrcType().getRank()));
}

static Value reshape(Batcher &batcher, tensor::ExpandShapeOp op) {
  SmallVector<OpFoldResult> shape = {getAsOpFoldResult(batcher.getSize())};
  for (OpFoldResult extent : op.getMixedOutputShape())
    shape.push_back(isa<Value>(extent) ? batcher.get(cast<Value>(extent))
                                       : extent);
  return tensor::ExpandShapeOp::create(
      batcher.getBuilder(), batcher.getType(op), batcher.get(op.getSrc()),
      addBatchGroup(op.getReassociationIndices(), op.getType().getRank()),
      shape);
}

static Value reshape(Batcher &batcher, tensor::ReshapeOp op) {
  TensorBuilder &b = batcher.getBuilder();
  Values shape = {batcher.getSize()};
  for (int64_t axis : llvm::seq(op.getType().getRank()))
    shape.push_back(b.toIndex(b.createOrFold<tensor::ExtractOp>(
        batcher.get(op.getShape()), b.index(axis))));
  return tensor::ReshapeOp::create(b, batcher.getType(op),
                                   batcher.get(op.getSource()),
                                   tensor::FromElementsOp::create(b, shape));
}

/// Returns whether the extents that `op` takes after its tensor are shared.
static bool hasSharedExtents(Batcher &batcher, Operation *op) {
  return llvm::none_of(op->getOperands().drop_front(),
                       [&](Value x) { return batcher.isBatched(x); });
}

//===----------------------------------------------------------------------===//
// Other ops
//===----------------------------------------------------------------------===//

static Value search(Batcher &batcher, SearchSortedOp op) {
  TensorBuilder &b = batcher.getBuilder();
  Value values = batcher.getBatch(op.getValues());
  // Shared keys keep their own batch axes, so the new one goes after those.
  auto order = llvm::to_vector(llvm::seq(op.getType().getRank() + 1));
  if (!batcher.isBatched(op.getKeys()))
    std::rotate(order.begin(), order.begin() + 1,
                order.begin() + op.getKeys().getType().getRank());
  Value found = SearchSortedOp::create(b, batcher.get(op.getKeys()),
                                       transpose(b, values, order),
                                       op.getRight(), op.getIsUnsigned());
  return transpose(b, found, invertPermutationVector(order));
}

static bool isScalarOp(Operation *op) {
  auto isScalar = [](Type type) { return !isa<ShapedType>(type); };
  return op->getNumRegions() == 0 &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

LogicalResult batching::batchDenseOp(Batcher &batcher, Operation *op) {
  TensorBuilder &b = batcher.getBuilder();
  auto replace = [&](Value result) {
    batcher.set(op->getResults(), result);
    return success();
  };
  auto refuse = [&] { return op->emitOpError("has no batching rule"); };
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](linalg::LinalgOp op) {
        batchLinalgOp(batcher, op);
        return success();
      })
      .Case([&](tensor::DimOp op) -> LogicalResult {
        if (!hasSharedExtents(batcher, op))
          return refuse();
        // The axis -1 must stay a failure.
        Value axis = batcher.get(op.getIndex());
        axis = b.select(b.lt(axis, 0), axis, b.add(axis, 1));
        return replace(
            tensor::DimOp::create(b, batcher.get(op.getSource()), axis));
      })
      .Case([&](tensor::RankOp op) {
        return replace(b.index(getStaticShape(op.getTensor()).size()));
      })
      .Case<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp>(
          [&](auto op) {
            return hasSharedExtents(batcher, op) ? replace(reshape(batcher, op))
                                                 : refuseExtent(op);
          })
      .Case<AllSumOp, StopGradientOp, tensor::CastOp>([&](Operation *op) {
        batcher.clone(op);
        return success();
      })
      .Case<ArgsortOp, CumsumOp, CumulateOp>([&](auto op) {
        cast<decltype(op)>(batcher.clone(op)).setAxis(op.getAxis() + 1);
        return success();
      })
      .Case([&](SearchSortedOp op) { return replace(search(batcher, op)); })
      .Case<RepeatOp, UniqueOp, tensor::EmptyOp>(
          [](Operation *op) { return refuseExtent(op); })
      .Default([&](Operation *op) -> LogicalResult {
        if (!isScalarOp(op))
          return refuse();
        batchScalarOp(batcher, op);
        return success();
      });
}
