//===- Lowering.cpp - Rewrites of ops that MLIR or LLVM lowers wrongly ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/Lowering.h"

#include "Builders/IndexBuilder.h"
#include "IR/Values.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

/// Expands `math.isinf` and `math.isnormal`, for which upstream has no
/// lowering.
static void lowerClassTest(Operation *op) {
  if (!isa<math::IsInfOp, math::IsNormalOp>(op))
    return;
  IRRewriter rewriter(op);
  Value x = op->getOperand(0);
  auto compare = [&](arith::CmpFPredicate predicate, const APFloat &bound) {
    ImplicitLocOpBuilder b(op->getLoc(), rewriter);
    return arith::CmpFOp::create(
        b, predicate, math::AbsFOp::create(b, x),
        createScalarOrSplatConstant(b, b.getLoc(), x.getType(), bound));
  };
  const llvm::fltSemantics &format =
      cast<FloatType>(getElementTypeOrSelf(x)).getFloatSemantics();
  APFloat largest = APFloat::getLargest(format);
  if (isa<math::IsInfOp>(op))
    return rewriter.replaceOp(op, compare(arith::CmpFPredicate::OGT, largest));
  Value isFinite = compare(arith::CmpFPredicate::OLE, largest);
  rewriter.replaceOpWithNewOp<arith::AndIOp>(
      op, isFinite,
      compare(arith::CmpFPredicate::OGE,
              APFloat::getSmallestNormalized(format)));
}

/// Upstream lowers a rounding mode to an LLVM intrinsic that only assumes that
/// mode, and does not set it.
static WalkResult dropRoundingMode(arith::TruncFOp op) {
  if (op.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even) !=
      arith::RoundingMode::to_nearest_even)
    return op.emitOpError("can be compiled only with 'to_nearest_even'");
  op.removeRoundingmodeAttr();
  return success();
}

/// Numbers the cases from 0, as upstream compares only 32 bits of them.
static void renumberCases(scf::IndexSwitchOp op) {
  IndexBuilder b(op);
  Value number = b.index(op.getNumCases());
  for (auto [i, value] : llvm::enumerate(op.getCases()))
    number = b.select(b.eq(op.getArg(), value), int64_t(i), number);
  op.getArgMutable().set(number);
  op.setCases(llvm::to_vector(llvm::seq<int64_t>(op.getNumCases())));
}

LogicalResult iu::rewriteMisloweredScalarOps(Operation *root) {
  root->walk(lowerClassTest);
  root->walk(renumberCases);
  return failure(root->walk(dropRoundingMode).wasInterrupted());
}

void iu::poisonRankChangingCasts(Operation *root) {
  root->walk([](memref::CastOp op) {
    auto first = op.getSource().getDefiningOp<memref::CastOp>();
    if (!first)
      return;
    auto from = dyn_cast<MemRefType>(first.getSource().getType());
    auto to = dyn_cast<MemRefType>(op.getType());
    if (from && to && from.getRank() != to.getRank())
      IRRewriter(op).replaceOpWithNewOp<ub::PoisonOp>(op, to);
  });
}

/// Extends a vector of `i1` where it is `sent`, and truncates it where it is
/// `received`.
static void sendAsBytes(OpOperand &sent, Value received) {
  auto type = dyn_cast<VectorType>(received.getType());
  if (!type || !type.getElementType().isInteger(1))
    return;
  ImplicitLocOpBuilder b(received.getLoc(), sent.getOwner());
  sent.set(arith::ExtUIOp::create(b, type.clone(b.getI8Type()), sent.get()));
  b.setInsertionPointAfterValue(received);
  widenInPlace<arith::TruncIOp>(b, received, b.getI8Type());
}

void iu::passMasksAsBytes(func::CallOp call, func::FuncOp callee) {
  for (OpOperand &operand : call->getOpOperands())
    sendAsBytes(operand, callee.getArgument(operand.getOperandNumber()));
  for (OpOperand &result : callee.front().back().getOpOperands())
    sendAsBytes(result, call.getResult(result.getOperandNumber()));
  callee.setType(call.getCalleeType());
}

void iu::preventInlining(func::FuncOp function) {
  function->setAttr("passthrough",
                    Builder(function).getStrArrayAttr({"noinline"}));
}
