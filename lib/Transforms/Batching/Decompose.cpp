//===- Decompose.cpp - Replaces ops that have no batching rule ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Batching/Decompose.h"

#include "IR/Values.h"
#include "Transforms/Batching/Batcher.h"
#include "Transforms/Common/Access.h"
#include "Transforms/Common/Callees.h"
#include "Transforms/Common/Composites.h"
#include "Transforms/Common/Cumulate.h"
#include "Transforms/Legalize/ExpandDenseOps.h"
#include "Transforms/Simplify/Algebra.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

static LogicalResult replace(Operation *op, ValueRange results) {
  IRRewriter(op).replaceOp(op, results);
  return success();
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

static LogicalResult inlineRegion(TensorBuilder &b, Operation *op,
                                  Region &region) {
  if (!region.hasOneBlock())
    return failure();
  return replace(op, cloneBody(b, region.front(), op->getOperands()));
}

/// Inlining tells which results of a call are shared.
static LogicalResult inlineCall(TensorBuilder &b, func::CallOp op) {
  func::FuncOp callee = getCallee(op);
  if (findPullBack(op) || getReachableFunctions(callee).contains(callee))
    return failure();
  return inlineRegion(b, op, callee.getBody());
}

/// Builds the cases of `op` from `first` on, as nested `scf.if`s.
static SmallVector<Value> buildCases(TensorBuilder &b, scf::IndexSwitchOp op,
                                     unsigned first) {
  if (first == op.getNumCases())
    return cloneBody(b, op.getDefaultBlock(), {});
  auto branch = scf::IfOp::create(
      b, b.eq(op.getArg(), op.getCases()[first]),
      [&](OpBuilder &, Location) {
        scf::YieldOp::create(b, cloneBody(b, op.getCaseBlock(first), {}));
      },
      [&](OpBuilder &, Location) {
        scf::YieldOp::create(b, buildCases(b, op, first + 1));
      });
  return branch.getResults();
}

static LogicalResult decomposeControlFlow(Operation *op) {
  TensorBuilder b(op);
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](func::CallOp op) { return inlineCall(b, op); })
      .Case([&](scf::ExecuteRegionOp op) {
        return inlineRegion(b, op, op.getRegion());
      })
      .Case([&](scf::IndexSwitchOp op) {
        return replace(op, buildCases(b, op, 0));
      })
      .Case([&](arith::SelectOp op) {
        if (!isTensor(op) || isTensor(op.getCondition()))
          return failure();
        convertChoiceToBranch(op, [](Value) { return true; });
        return success();
      })
      .Default(failure());
}

//===----------------------------------------------------------------------===//
// The tensor dialect
//===----------------------------------------------------------------------===//

/// A subscript's slice would clamp where `op` fails.
static void requireInBounds(TensorBuilder &b, OffsetSizeAndStrideOpInterface op,
                            Value tensor) {
  auto toValues = [&](ArrayRef<OpFoldResult> mixed) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), mixed);
  };
  Value fits = b.boolean(true);
  for (auto [first, length, stride, size] : llvm::zip_equal(
           toValues(op.getMixedOffsets()), toValues(op.getMixedSizes()),
           toValues(op.getMixedStrides()), b.getSizes(tensor))) {
    Value last = b.add(first, b.mul(b.sub(length, 1), stride));
    Value isInside =
        b.all({b.lt(0, length), b.inRange(first, size), b.inRange(last, size)});
    fits = b.both(b.either(b.eq(length, 0), isInside), fits);
  }
  if (!isKnownTrue(fits))
    cf::AssertOp::create(b, fits, "a slice is out of bounds");
}

/// Rewrites an extraction or an insertion as `iu.at` or `iu.set`.
static LogicalResult convertToSubscript(TensorBuilder &b, Operation *op) {
  Value updated = getUpdatedTensor(op), result = op->getResult(0);
  Value tensor = updated ? updated : op->getOperand(0);
  // A subscript applies to no tensor of `index`.
  Type stated = getElementTypeOrSelf(tensor);
  Type element = stated.isIndex() ? b.getI64Type() : stated;
  auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op);
  if (!isElementType(element) ||
      (slice && llvm::any_of(slice.getMixedStrides(), isZeroInteger)))
    return failure();
  if (slice)
    requireInBounds(b, slice, tensor);

  Access access = Access::get(b, op);
  tensor = castIndices(b, tensor, element);
  Value converted =
      updated
          ? access.set(b, tensor, castIndices(b, op->getOperand(0), element))
          : access.read(b, tensor);
  if (auto type = dyn_cast<RankedTensorType>(result.getType()))
    converted.setType(type.clone(element));
  return replace(op, castIndices(b, converted, stated));
}

static Value buildFilled(TensorBuilder &b, Operation *op, ValueRange extents) {
  Value empty = tensor::EmptyOp::create(b, op->getResult(0).getType(), extents);
  return linalg::FillOp::create(b, op->getOperand(0), empty).getResult(0);
}

static Value buildInserted(TensorBuilder &b, tensor::FromElementsOp op) {
  if (op.getElements().size() == 1)
    return buildFilled(b, op, /*extents=*/{});
  SmallVector<Value> shape = b.getShape(op);
  Value result = b.empty(shape, op.getType().getElementType());
  for (auto [number, element] : llvm::enumerate(op.getElements()))
    result = tensor::InsertOp::create(b, element, result,
                                      b.delinearize(b.index(number), shape));
  return result;
}

/// The body of `iu.cumulate` cannot tell which row it is in, as it must to read
/// what it captures, and to fail only in an active row.
static LogicalResult decomposeCumulate(CumulateOp op,
                                       const Variation &variation) {
  if (!mayFail(op.getBody()) && getBatchedCaptures(op, variation).empty())
    return failure();
  IRRewriter rewriter(op);
  convertToLoop(rewriter, op);
  return success();
}

static LogicalResult decomposeBatched(Operation *op,
                                      const Variation &variation) {
  TensorBuilder b(op);
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case<tensor::ExtractOp, tensor::ExtractSliceOp, tensor::InsertOp,
            tensor::InsertSliceOp>(
          [&](Operation *op) { return convertToSubscript(b, op); })
      .Case<tensor::ConcatOp, tensor::GenerateOp, tensor::PadOp>(
          [&](Operation *op) { return replace(op, expandComposite(b, op)); })
      .Case([&](tensor::SplatOp op) {
        return replace(op, buildFilled(b, op, op.getDynamicSizes()));
      })
      .Case([&](tensor::FromElementsOp op) {
        return replace(op, buildInserted(b, op));
      })
      .Case([&](CumulateOp op) { return decomposeCumulate(op, variation); })
      .Default(failure());
}

void batching::decompose(Block &body, ArrayRef<int64_t> arguments) {
  for (bool hasChanged = true; std::exchange(hasChanged, false);)
    forEachStep(body, [&](Operation *op) {
      hasChanged |= succeeded(decomposeControlFlow(op));
    });

  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    expandDenseOps(body.getParentOp());
    // A use of a ragged value is no error if nothing comes of it.
    IRRewriter rewriter(body.getParentOp());
    (void)runRegionDCE(rewriter, *body.getParent());
    Variation variation(body, arguments);
    SmallVector<Operation *> batched;
    forEachStep(body, [&](Operation *op) {
      if (variation.usesBatch(op))
        batched.push_back(op);
    });
    // Users go first, while their operands are those that the analysis saw.
    for (Operation *op : llvm::reverse(batched))
      hasChanged |= succeeded(decomposeBatched(op, variation));
  }
}
