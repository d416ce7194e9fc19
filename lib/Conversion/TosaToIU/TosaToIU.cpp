//===- TosaToIU.cpp - tosa.gather and tosa.scatter ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Gathers.h"
#include "IndexedUpdate/Conversion/Passes.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CONVERTTOSATOIUPASS
#include "IndexedUpdate/Conversion/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Builds `[arange(N)[:, None], indices]`, for indices of shape `N x W`.
static Subscript importSubscript(PatternRewriter &rewriter, Location loc,
                                 Value indices) {
  Value empty =
      tensor::EmptyOp::create(rewriter, loc,
                              {tensor::getMixedSize(rewriter, loc, indices, 0),
                               rewriter.getIndexAttr(1)},
                              rewriter.getIndexType());
  auto batch =
      linalg::MapOp::create(rewriter, loc, ValueRange(), empty,
                            [](OpBuilder &b, Location loc, ValueRange) {
                              Value row = linalg::IndexOp::create(b, loc, 0);
                              linalg::YieldOp::create(b, loc, row);
                            });
  return {SubscriptItem::index(batch->getResult(0)),
          SubscriptItem::index(indices)};
}

static void replaceWithCast(PatternRewriter &rewriter, Operation *op,
                            Value result) {
  rewriter.replaceOp(op, rewriter.createOrFold<tensor::CastOp>(
                             op->getLoc(), op->getResult(0).getType(), result));
}

static LogicalResult convertGather(tosa::GatherOp op,
                                   PatternRewriter &rewriter) {
  if (!canImport(op.getValues(), op.getIndices()))
    return rewriter.notifyMatchFailure(op, "unsupported types");
  Subscript subscript = importSubscript(rewriter, op.getLoc(), op.getIndices());
  replaceWithCast(rewriter, op,
                  AtOp::create(rewriter, op.getLoc(), op.getValues(), subscript,
                               OobMode::Error, Flags::Absolute));
  return success();
}

static LogicalResult convertScatter(tosa::ScatterOp op,
                                    PatternRewriter &rewriter) {
  if (!canImport(op.getValuesIn(), op.getIndices()) ||
      !canImport(op.getInput(), op.getIndices()))
    return rewriter.notifyMatchFailure(op, "unsupported types");
  Subscript subscript = importSubscript(rewriter, op.getLoc(), op.getIndices());
  replaceWithCast(rewriter, op,
                  SetOp::create(rewriter, op.getLoc(), op.getValuesIn(),
                                subscript, op.getInput(), OobMode::Error,
                                Flags::Absolute));
  return success();
}

namespace {
struct ConvertTosaToIUPass
    : iu::impl::ConvertTosaToIUPassBase<ConvertTosaToIUPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(convertGather).add(convertScatter);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace
