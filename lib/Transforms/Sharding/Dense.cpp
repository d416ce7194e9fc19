//===- Dense.cpp - Dense ops on shards ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/Values.h"
#include "Transforms/Sharding/Partitioner.h"
#include "Transforms/Sparse/Keys.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
/// Converts positions on the first axis of a shard to those in the whole
/// tensor.
class Positions {
public:
  Positions(TensorBuilder &b, int64_t block)
      : rank(buildRank(b)), numRanks(buildNumRanks(b)), block(block) {}

  Value toWhole(TensorBuilder &b, Value own) const {
    Value row = b.add(b.mul(b.div(own, block), numRanks), rank);
    return b.add(b.mul(row, block), b.rem(own, block));
  }
  /// Builds how many of the first `extent` positions this rank has.
  Value countOwn(TensorBuilder &b, Value extent) const {
    return b.mul(
        b.div(b.add(b.div(extent, block), b.sub(b.sub(numRanks, 1), rank)),
              numRanks),
        block);
  }

private:
  Value rank, numRanks;
  int64_t block;
};
} // namespace

/// `count` is the first extent of the result.
Value Partitioner::takeOwnRows(TensorBuilder &b, Value whole, Value like,
                               Value count) {
  Sharding sharding = *analysis.lookup(like);
  SmallVector<Value> shape = b.getShape(whole);
  shape.front() = count;
  auto op = whole.getDefiningOp<linalg::LinalgOp>();
  Value own;
  if (whole.getDefiningOp<tensor::EmptyOp>()) {
    own = b.empty(shape, getElementTypeOrSelf(whole));
  } else if (!isGenerated(whole)) {
    requireSame(b, whole);
    Positions positions(b, sharding.block);
    Value rows = b.generate(count, [&](ValueRange i) {
      return toStored(b, positions.toWhole(b, i.front()));
    });
    own = Access::trusted(SubscriptItem::index(rows)).read(b, whole);
  } else if (!op) {
    Value element = b.createOrFold<tensor::ExtractOp>(
        whole, SmallVector<Value>(shape.size(), b.index(0)));
    requireSame(b, element);
    own = b.full(shape, element);
  } else {
    auto copy = cast<linalg::LinalgOp>(b.clone(*op));
    OpOperand *init = copy.getDpsInitOperand(0);
    TensorBuilder before(copy);
    init->set(takeOwnRows(before, init->get(), like, count));
    own = copy->getResult(0);
    own.setType(init->get().getType());
    rewriteDense(copy, /*rowLoop=*/0, init->get());
  }
  own = b.castTo(own, getShardType(whole.getType()));
  analysis.set(own, sharding);
  return own;
}

void Partitioner::conform(OpOperand &use, Value like) {
  TensorBuilder b(use.getOwner());
  Sharding sharding = *analysis.lookup(like);
  std::optional<Sharding> own = analysis.lookup(use.get());
  if (own && own->table == sharding.table)
    return;
  Value extent = buildExtent(b, sharding);
  b.assertThat(
      b.eq(own ? buildExtent(b, *own) : b.getSize(use.get(), 0), extent),
      "an array and a sharded table differ in their number of rows");
  if (own)
    return;
  // Where it can be had, the extent of `like` tells later passes more.
  bool isAtHand = llvm::is_contained(use.getOwner()->getOperands(), like);
  Value count = isAtHand ? b.getShape(like).front()
                         : Positions(b, sharding.block).countOwn(b, extent);
  use.set(takeOwnRows(b, use.get(), like, count));
}

void Partitioner::rewriteDense(linalg::LinalgOp op, unsigned rowLoop,
                               Value shard) {
  TensorBuilder b(op);
  requireSameCaptures(b, op);
  bool reduces =
      op.getIteratorTypesArray()[rowLoop] == utils::IteratorType::reduction;
  for (OpOperand &operand : op->getOpOperands()) {
    if (op.getMatchingIndexingMap(&operand).isFunctionOfDim(rowLoop))
      conform(operand, shard);
    // Each rank may start a reduction from a value of its own.
    else if (!reduces || !op.isDpsInit(&operand))
      requireSame(b, operand.get());
  }

  SmallVector<linalg::IndexOp> indices;
  op->walk([&](linalg::IndexOp index) {
    if (index.getDim() == rowLoop &&
        index->getParentOfType<linalg::LinalgOp>() == op)
      indices.push_back(index);
  });
  if (indices.empty())
    return;
  Positions positions(b, analysis.lookup(shard)->block);
  for (linalg::IndexOp index : indices) {
    b.setInsertionPoint(index);
    replace(index, positions.toWhole(b, b.clone(*index)->getResult(0)));
  }
}

void Partitioner::rewriteExpansion(Operation *op) {
  auto expand = cast<tensor::ExpandShapeOp>(op);
  TensorBuilder b(op);
  SmallVector<OpFoldResult> shape = expand.getMixedOutputShape();
  int64_t factor =
      analysis.lookup(expand.getSrc())->block / analysis.lookup(expand)->block;
  shape.front() = b.div(b.getShape(expand.getSrc()).front(), factor);
  replace(op,
          tensor::ExpandShapeOp::create(b, expand.getType(), expand.getSrc(),
                                        expand.getReassociationIndices(), shape)
              .getResult());
}
