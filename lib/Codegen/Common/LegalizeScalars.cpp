//===- LegalizeScalars.cpp - Scalar ops that LLVM lowers badly ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::iu {
#define GEN_PASS_DEF_LEGALIZESCALARSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static Type withElementType(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? Type(shaped.clone(element)) : element;
}

/// Converts to f64. What that cannot hold is rounded to odd, at its 12th bit.
static Value convertToOddF64(ImplicitLocOpBuilder &b, Value integer,
                             bool isUnsigned) {
  Type type = integer.getType(), wide = withElementType(type, b.getF64Type());
  auto convert = [&](Value x) -> Value {
    if (isUnsigned)
      return arith::UIToFPOp::create(b, wide, x);
    return arith::SIToFPOp::create(b, wide, x);
  };
  Value nearest = convert(integer);
  if (getElementTypeOrSelf(type).getIntOrFloatBitWidth() != 64)
    return nearest;

  Value low = createScalarOrSplatConstant(b, b.getLoc(), type, 0x7ff);
  Value rest = arith::AndIOp::create(b, integer, low);
  Value sticky =
      arith::OrIOp::create(b, integer, arith::AddIOp::create(b, rest, low));
  Value odd = convert(
      arith::SubIOp::create(b, sticky, arith::AndIOp::create(b, sticky, low)));
  Value isExact = arith::CmpFOp::create(
      b, arith::CmpFPredicate::OLT, math::AbsFOp::create(b, nearest),
      createScalarOrSplatConstant(b, b.getLoc(), wide, APFloat(0x1p53)));
  return arith::SelectOp::create(b, isExact, nearest, odd);
}

/// Truncates an f64 to an f32, and sets the last bit if any were lost.
static Value truncateToOddF32(ImplicitLocOpBuilder &b, Value x) {
  Type narrow = withElementType(x.getType(), b.getF32Type());
  Type word = withElementType(narrow, b.getI32Type());
  Value nearest = arith::TruncFOp::create(b, narrow, x);
  Value size = math::AbsFOp::create(b, x);
  Value rounded =
      math::AbsFOp::create(b, arith::ExtFOp::create(b, x.getType(), nearest));
  auto count = [&](arith::CmpFPredicate predicate) {
    return arith::ExtUIOp::create(
        b, word, arith::CmpFOp::create(b, predicate, rounded, size));
  };
  Value bits = arith::BitcastOp::create(b, word, nearest);
  bits = arith::SubIOp::create(b, bits, count(arith::CmpFPredicate::OGT));
  bits = arith::OrIOp::create(b, bits, count(arith::CmpFPredicate::ONE));
  return arith::BitcastOp::create(b, narrow, bits);
}

/// Only f32 can be rounded to bf16. Going there by rounding to odd gives what
/// one rounding would.
static void roundOnce(Operation *op) {
  if (!isa<arith::SIToFPOp, arith::TruncFOp, arith::UIToFPOp>(op) ||
      !getElementTypeOrSelf(op->getResult(0)).isBF16())
    return;
  Value x = op->getOperand(0);
  Type source = getElementTypeOrSelf(x);
  if (source.isFloat() ? !source.isF64() : source.getIntOrFloatBitWidth() <= 24)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (source.isInteger())
    x = convertToOddF64(b, x, isa<arith::UIToFPOp>(op));
  x = truncateToOddF32(b, x);
  IRRewriter(op).replaceOpWithNewOp<arith::TruncFOp>(
      op, op->getResult(0).getType(), x);
}

/// Computes `op` in f32 if it has narrower operands or results that need it.
/// Upstream's passes for this mark the conversions `contract`, which lets
/// folding skip the rounding between two ops.
static void widenHalves(Operation *op) {
  bool isMath = isa_and_present<math::MathDialect>(op->getDialect());
  if ((!isMath && !isa_and_present<arith::ArithDialect>(op->getDialect())) ||
      isa<arith::ConstantOp, arith::BitcastOp, arith::SelectOp>(op))
    return;
  auto isNarrow = [&](Value value) {
    Type element = getElementTypeOrSelf(value);
    return element.isBF16() || (isMath && element.isF16());
  };
  auto isF32 = [](Value value) { return getElementTypeOrSelf(value).isF32(); };
  if (isa<arith::ExtFOp, arith::TruncFOp>(op) &&
      (isF32(op->getOperand(0)) || isF32(op->getResult(0))))
    return;

  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (OpOperand &operand : op->getOpOperands())
    if (isNarrow(operand.get()))
      operand.set(arith::ExtFOp::create(
          b, withElementType(operand.get().getType(), b.getF32Type()),
          operand.get()));

  b.setInsertionPointAfter(op);
  for (Value result : llvm::make_filter_range(op->getResults(), isNarrow)) {
    Type narrow = result.getType();
    result.setType(withElementType(narrow, b.getF32Type()));
    auto rounded = arith::TruncFOp::create(b, narrow, result);
    result.replaceAllUsesExcept(rounded, rounded);
  }
}

/// Makes a load or store of `i1` one of `i8`. The two memrefs have the same
/// descriptor, so the cast between them disappears in the LLVM dialect.
static void accessBooleansAsBytes(Operation *op) {
  auto load = dyn_cast<memref::LoadOp>(op);
  auto store = dyn_cast<memref::StoreOp>(op);
  if (!load && !store)
    return;
  OpOperand &buffer = load ? load.getMemrefMutable() : store.getMemrefMutable();
  if (!getElementTypeOrSelf(buffer.get()).isInteger(1))
    return;

  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type byte = b.getI8Type();
  buffer.set(UnrealizedConversionCastOp::create(
                 b, withElementType(buffer.get().getType(), byte), buffer.get())
                 .getResult(0));
  if (store)
    return store.getValueMutable().set(
        arith::ExtUIOp::create(b, byte, store.getValue()));

  b.setInsertionPointAfter(load);
  load.getResult().setType(byte);
  auto bit = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, load,
                                   arith::ConstantIntOp::create(b, byte, 0));
  load.getResult().replaceAllUsesExcept(bit, bit);
}

/// Lowers the two tests of a float that upstream does not.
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

/// LLVM takes a rounding mode to describe the processor's state, not to set it.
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

static LogicalResult callLibm(ModuleOp module) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (isa<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
            math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>(op))
      ops.push_back(op);
  });
  if (ops.empty())
    return success();
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  return applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

namespace {
struct LegalizeScalarsPass
    : iu::impl::LegalizeScalarsPassBase<LegalizeScalarsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    RewritePatternSet clamps(&getContext());
    math::populateExpansionPatterns(clamps, {"clampf"});
    walkAndApplyPatterns(module, std::move(clamps));
    if (module.walk(dropRoundingMode).wasInterrupted())
      return signalPassFailure();
    module.walk(lowerClassTest);
    module.walk(renumberCases);
    module.walk(roundOnce);
    module.walk(widenHalves);
    module.walk(accessBooleansAsBytes);

    // Not `arith-expand`: its `maximumf` ignores the sign of zero.
    RewritePatternSet patterns(&getContext());
    arith::populateExpandBFloat16Patterns(patterns);
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    walkAndApplyPatterns(module, std::move(patterns));

    if (failed(callLibm(module)))
      signalPassFailure();
  }
};
} // namespace
