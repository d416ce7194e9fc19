//===- ExpandDenseOps.cpp - Rewrite what cannot be bufferized -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Legalize/ExpandDenseOps.h"

#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::iu {
#define GEN_PASS_DEF_EXPANDDENSEOPSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static LogicalResult expandBitcast(tensor::BitcastOp op,
                                   PatternRewriter &rewriter) {
  if (!getElementTypeOrSelf(op.getType()).isSignlessIntOrFloat() ||
      !getElementTypeOrSelf(op.getSource()).isSignlessIntOrFloat())
    return rewriter.notifyMatchFailure(op, "arith has no signed types");
  if (!op.getType().hasRank() || !op.getSource().getType().hasRank())
    return rewriter.notifyMatchFailure(op, "arith needs to know the rank");
  rewriter.replaceOpWithNewOp<arith::BitcastOp>(op, op.getType(),
                                                op.getSource());
  return success();
}

/// Upstream's lowering assumes that the extents are as wide as `index`.
static LogicalResult castShape(tensor::ReshapeOp op,
                               PatternRewriter &rewriter) {
  RankedTensorType type = op.getShape().getType();
  if (type.getElementType().isIndex() || type.getElementType().isInteger(64))
    return failure();
  Value shape = arith::IndexCastOp::create(rewriter, op.getLoc(),
                                           type.clone(rewriter.getIndexType()),
                                           op.getShape());
  rewriter.modifyOpInPlace(op, [&] { op.getShapeMutable().set(shape); });
  return success();
}

static LogicalResult expandSoftmax(linalg::SoftmaxOp op,
                                   PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  FailureOr<SmallVector<Value>> results = op.decomposeOperation(rewriter);
  if (succeeded(results))
    rewriter.replaceOp(op, *results);
  return results;
}

static LogicalResult expandPack(linalg::PackOp op, PatternRewriter &rewriter) {
  return linalg::lowerPack(rewriter, op);
}

static LogicalResult expandUnPack(linalg::UnPackOp op,
                                  PatternRewriter &rewriter) {
  return linalg::lowerUnPack(rewriter, op);
}

/// Excludes a `select` on a scalar, whose two tensors may differ in shape.
static bool isElementwise(Operation *op) {
  auto select = dyn_cast<arith::SelectOp>(op);
  return OpTrait::hasElementwiseMappableTraits(op) &&
         !(select && select.getCondition().getType().isInteger()) &&
         llvm::any_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>);
}

void iu::expandDenseOps(Operation *root) {
  RewritePatternSet composites(root->getContext());
  composites.add(expandBitcast).add(castShape).add(expandSoftmax);
  composites.add(expandPack).add(expandUnPack);
  walkAndApplyPatterns(root, std::move(composites));

  SmallVector<Operation *> elementwise;
  root->walk([&](Operation *op) {
    if (isElementwise(op))
      elementwise.push_back(op);
  });
  RewritePatternSet patterns(root->getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  // Upstream folds `x ^ x` to a constant even if its shape is dynamic.
  (void)applyOpPatternsGreedily(
      elementwise, std::move(patterns),
      GreedyRewriteConfig().enableFolding(false).setStrictness(
          GreedyRewriteStrictness::ExistingOps));
}

namespace {
struct ExpandDenseOpsPass
    : iu::impl::ExpandDenseOpsPassBase<ExpandDenseOpsPass> {
  void runOnOperation() override { expandDenseOps(getOperation()); }
};
} // namespace
