//===- CheckDenseOps.cpp - Checks for upstream's tensor ops ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "Utils/IndexBuilder.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CHECKDENSEOPSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Makes `operand` a fully dynamic tensor that folding cannot see through, so
/// that a mismatch stays a run-time failure when shapes become static.
static void hideShape(IndexBuilder &b, OpOperand &operand, Value witness) {
  auto type = cast<RankedTensorType>(operand.get().getType());
  SmallVector<int64_t> dynamic(type.getRank(), ShapedType::kDynamic);
  operand.set(b.guard(
      b.createOrFold<tensor::CastOp>(type.clone(dynamic), operand.get()),
      witness));
}

static void checkLinalgOp(IndexBuilder &b, linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics() || !op.hasDynamicShape())
    return;

  // These ops demand that their operands be dynamic in the same places.
  if (isa<linalg::BroadcastOp, linalg::MapOp, linalg::ReduceOp,
          linalg::TransposeOp>(op)) {
    IRRewriter rewriter(op);
    FailureOr<linalg::GenericOp> generic = generalizeNamedOp(rewriter, op);
    if (failed(generic))
      return;
    op = *generic;
    b.setInsertionPoint(op);
  }

  // The first operand to run along a loop gives its extent. Inits come first,
  // as they must stay unguarded to be updated in place.
  SmallVector<std::pair<Value, int64_t>> sources(op.getNumLoops());
  for (OpOperand &operand : llvm::reverse(op->getOpOperands())) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    Value witness = b.boolean(true);
    for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop)
        continue;
      std::pair<Value, int64_t> own = {operand.get(), axis};
      std::pair<Value, int64_t> &source = sources[loop.getPosition()];
      if (!source.first)
        source = own;
      if (source == own)
        continue;
      Value extent = b.getSize(source.first, source.second);
      Value size = b.getSize(own.first, own.second);
      Value agrees =
          b.check(b.eq(extent, size), FailureKind::Value,
                  "operands of sizes {} and {} do not match", {extent, size});
      witness = b.both(agrees, witness);
    }
    if (op.isDpsInput(&operand) && !isKnownTrue(witness))
      hideShape(b, operand, witness);
  }
}

static void checkCast(IndexBuilder &b, tensor::CastOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type || !isa<RankedTensorType>(op.getSource().getType()))
    return;
  Value witness = b.boolean(true);
  for (auto [axis, stated] : llvm::enumerate(type.getShape())) {
    if (ShapedType::isDynamic(stated))
      continue;
    Value size = b.getSize(op.getSource(), axis);
    Value agrees = b.check(b.eq(size, stated), FailureKind::Value,
                           "cannot cast size {} on axis " + Twine(axis) +
                               " to " + Twine(stated),
                           size);
    witness = b.both(agrees, witness);
  }
  op.getSourceMutable().set(b.guard(op.getSource(), witness));
}

static void checkPosition(IndexBuilder &b, Value tensor, ValueRange position) {
  for (auto [axis, index] : llvm::enumerate(position)) {
    Value size = b.getSize(tensor, axis);
    b.check(b.inRange(index, size), FailureKind::Index,
            "index {} is out of bounds for axis " + Twine(axis) +
                " with size {}",
            {index, size});
  }
}

static void checkSlice(IndexBuilder &b, Value tensor,
                       OffsetSizeAndStrideOpInterface op) {
  auto toValues = [&](ArrayRef<OpFoldResult> mixed) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), mixed);
  };
  SmallVector<Value> offsets = toValues(op.getMixedOffsets());
  SmallVector<Value> lengths = toValues(op.getMixedSizes());
  SmallVector<Value> strides = toValues(op.getMixedStrides());
  for (auto [axis, first, length, stride] :
       llvm::enumerate(offsets, lengths, strides)) {
    Value size = b.getSize(tensor, axis);
    Value last = b.add(first, b.mul(b.sub(length, 1), stride));
    Value fits =
        b.all({b.lt(0, length), b.inRange(first, size), b.inRange(last, size)});
    b.check(b.either(b.eq(length, 0), fits), FailureKind::Index,
            "slice of length {} at index {} is out of bounds for axis " +
                Twine(axis) + " with size {}",
            {length, first, size});
  }
}

static void checkInsertSlice(IndexBuilder &b, tensor::InsertSliceOp op) {
  checkSlice(b, op.getDest(), op);
  llvm::SmallBitVector dropped = op.getDroppedDims();
  int64_t axis = 0;
  for (auto [dim, mixed] : llvm::enumerate(op.getMixedSizes())) {
    if (dropped.test(dim))
      continue;
    Value length = getValueOrCreateConstantIndexOp(b, b.getLoc(), mixed);
    Value size = b.getSize(op.getSource(), axis++);
    b.check(b.eq(size, length), FailureKind::Value,
            "cannot insert size {} into a slice of length {}", {size, length});
  }
}

namespace {
struct CheckDenseOpsPass : iu::impl::CheckDenseOpsPassBase<CheckDenseOpsPass> {
  void runOnOperation() override {
    getOperation()->walk<WalkOrder::PreOrder>([](Operation *op) {
      bool isKernel = isa<linalg::LinalgOp, tensor::GenerateOp, ScatterOp,
                          ReduceOp, CompactOp>(op);
      IndexBuilder b(op);
      llvm::TypeSwitch<Operation *>(op)
          .Case([&](linalg::LinalgOp op) { checkLinalgOp(b, op); })
          .Case([&](tensor::CastOp op) { checkCast(b, op); })
          .Case([&](tensor::ExtractOp op) {
            checkPosition(b, op.getTensor(), op.getIndices());
          })
          .Case([&](tensor::InsertOp op) {
            checkPosition(b, op.getDest(), op.getIndices());
          })
          .Case([&](tensor::ExtractSliceOp op) {
            checkSlice(b, op.getSource(), op);
          })
          .Case([&](tensor::InsertSliceOp op) { checkInsertSlice(b, op); });
      return isKernel ? WalkResult::skip() : WalkResult::advance();
    });
  }
};
} // namespace
