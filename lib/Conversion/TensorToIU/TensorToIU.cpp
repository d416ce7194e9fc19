//===- TensorToIU.cpp - tensor.gather and tensor.scatter ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Gathers.h"
#include "IR/SubscriptLayout.h"
#include "IndexedUpdate/Conversion/Passes.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CONVERTTENSORTOIUPASS
#include "IndexedUpdate/Conversion/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

namespace {
struct ImportedSubscript {
  Subscript subscript;
  /// Transposes the selection to upstream's order: index dimensions first.
  SmallVector<int64_t> permutation;
};
} // namespace

/// Indexes the axes `dims` of `tensor` with the columns of `indices`.
/// `selected` is the gathered or the scattered tensor.
static ImportedSubscript importSubscript(PatternRewriter &rewriter,
                                         Location loc, Value tensor,
                                         Value indices, ArrayRef<int64_t> dims,
                                         Value selected) {
  auto type = cast<RankedTensorType>(tensor.getType());
  auto indicesType = cast<RankedTensorType>(indices.getType());
  // `iu.at` extracts the columns, and does not accept a tensor of `index`.
  if (indicesType.getElementType().isIndex())
    indices = arith::IndexCastOp::create(
        rewriter, loc, indicesType.clone(rewriter.getI64Type()), indices);
  int64_t numBatchDims = indicesType.getRank() - 1;
  int64_t rank = cast<ShapedType>(selected.getType()).getRank();
  bool keepsUnitDims = rank == numBatchDims + type.getRank();

  SmallVector<SubscriptItem> items;
  int64_t column = 0;
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (!llvm::is_contained(dims, axis)) {
      items.push_back(SubscriptItem::slice());
      continue;
    }
    items.push_back(SubscriptItem::index(AtOp::create(
        rewriter, loc, indices,
        {SubscriptItem::ellipsis(), SubscriptItem::index(column++)})));
    if (keepsUnitDims)
      items.push_back(SubscriptItem::newAxis());
  }

  SubscriptLayout layout =
      *SubscriptLayout::resolve(Subscript(items), type, /*emitError=*/nullptr);
  auto permutation = llvm::to_vector(llvm::seq(rank));
  std::rotate(permutation.begin(), permutation.begin() + layout.advancedBegin,
              permutation.begin() + layout.advancedEnd);
  return {Subscript(items), permutation};
}

static Value transpose(PatternRewriter &rewriter, Location loc, Value tensor,
                       ArrayRef<int64_t> permutation) {
  if (isIdentityPermutation(permutation))
    return tensor;
  Value empty = tensor::EmptyOp::create(
      rewriter, loc,
      applyPermutation(tensor::getMixedSizes(rewriter, loc, tensor),
                       permutation),
      cast<ShapedType>(tensor.getType()).getElementType());
  return linalg::TransposeOp::create(rewriter, loc, tensor, empty, permutation)
      ->getResult(0);
}

static LogicalResult convertGather(tensor::GatherOp op,
                                   PatternRewriter &rewriter) {
  if (!canImport(op.getSource(), op.getIndices()))
    return rewriter.notifyMatchFailure(op, "unsupported types");
  Location loc = op.getLoc();
  auto [subscript, permutation] = importSubscript(
      rewriter, loc, op.getSource(), op.getIndices(), op.getGatherDims(), op);
  Value read = AtOp::create(rewriter, loc, op.getSource(), subscript,
                            OobMode::Error, Flags::Absolute);
  rewriter.replaceOp(op, transpose(rewriter, loc, read, permutation));
  return success();
}

static LogicalResult convertScatter(tensor::ScatterOp op,
                                    PatternRewriter &rewriter) {
  if (!canImport(op.getDest(), op.getIndices()))
    return rewriter.notifyMatchFailure(op, "unsupported types");
  Location loc = op.getLoc();
  auto [subscript, permutation] =
      importSubscript(rewriter, loc, op.getDest(), op.getIndices(),
                      op.getScatterDims(), op.getSource());
  Value value = transpose(rewriter, loc, op.getSource(),
                          invertPermutationVector(permutation));
  // Upstream's verifier demands `unique`.
  rewriter.replaceOpWithNewOp<SetOp>(op, op.getDest(), subscript, value,
                                     OobMode::Error,
                                     Flags::Absolute | Flags::Unique);
  return success();
}

namespace {
struct ConvertTensorToIUPass
    : iu::impl::ConvertTensorToIUPassBase<ConvertTensorToIUPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(convertGather).add(convertScatter);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace
