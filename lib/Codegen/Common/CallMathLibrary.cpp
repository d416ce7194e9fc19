//===- CallMathLibrary.cpp - Math functions from the C library ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/VectorMath.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "IR/Values.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CALLMATHLIBRARYPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Returns the name of the routine for `op`, as x86-64's vector function ABI
/// mangles it.
static std::string getRoutineName(Operation *op, VectorType type) {
  int64_t bits = type.getNumElements() * type.getElementTypeBitWidth();
  char instructionSet = bits == 128 ? 'b' : char('c' + (bits / 256));
  return llvm::formatv(
      "_ZGV{0}N{1}{2}_{3}{4}", instructionSet, type.getNumElements(),
      std::string(op->getNumOperands(), 'v'), getVectorMathName(op),
      type.getElementType().isF32() ? "f" : "");
}

/// Returns the lanes of `value` from `first` on, with the last one repeated if
/// they are too few for `type`.
static Value takeLanes(ImplicitLocOpBuilder &b, Value value, int64_t first,
                       VectorType type) {
  auto whole = dyn_cast<VectorType>(value.getType());
  if (!whole)
    return vector::BroadcastOp::create(b, type, value);
  auto lanes =
      llvm::map_to_vector(llvm::seq(type.getNumElements()), [&](int64_t lane) {
        return std::min(first + lane, whole.getNumElements() - 1);
      });
  return b.createOrFold<vector::ShuffleOp>(value, value, lanes);
}

/// Calls `routine`. The library's `exp` takes a slow path for a result of 0,
/// which a masked softmax has many of, so it is not asked for those.
static Value buildCall(ImplicitLocOpBuilder &b, Operation *op,
                       func::FuncOp routine, ValueRange operands) {
  if (!isa<math::ExpOp>(op))
    return func::CallOp::create(b, routine, operands).getResult(0);
  Value x = operands.front();
  APFloat least =
      getElementTypeOrSelf(x).isF32() ? APFloat(-104.0F) : APFloat(-746.0);
  Value isZero = arith::CmpFOp::create(
      b, arith::CmpFPredicate::OLT, x,
      createScalarOrSplatConstant(b, b.getLoc(), x.getType(), least));
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(x.getType()));
  x = arith::SelectOp::create(b, isZero, zero, x);
  return arith::SelectOp::create(
      b, isZero, zero, func::CallOp::create(b, routine, x).getResult(0));
}

static LogicalResult callVectorRoutine(Operation *op, unsigned vectorBits,
                                       SymbolTable &symbols) {
  Type type = op->getResult(0).getType(), element = getElementTypeOrSelf(type);
  auto whole = dyn_cast<VectorType>(type);
  if (!isa<Float32Type, Float64Type>(element) ||
      (type != element &&
       (!whole || whole.getRank() != 1 || whole.isScalable())))
    return success();

  ImplicitLocOpBuilder b(op->getLoc(), op);
  int64_t numLanes = vectorBits / element.getIntOrFloatBitWidth();
  auto piece = VectorType::get(numLanes, element);
  FailureOr<func::FuncOp> routine = declareRuntimeFunction(
      symbols, getRoutineName(op, piece),
      b.getFunctionType(SmallVector<Type>(op->getNumOperands(), piece), piece));
  if (failed(routine))
    return failure();
  (*routine)->setAttr(LLVM::LLVMDialect::getReadnoneAttrName(),
                      b.getUnitAttr());

  Value result;
  int64_t count = whole ? whole.getNumElements() : 1;
  for (int64_t first = 0; first < count; first += numLanes) {
    Value next = buildCall(b, op, *routine,
                           llvm::map_to_vector(op->getOperands(), [&](Value x) {
                             return takeLanes(b, x, first, piece);
                           }));
    result = b.createOrFold<vector::ShuffleOp>(
        result ? result : next, next,
        llvm::to_vector(llvm::seq(std::min(first + numLanes, count))));
  }
  if (!whole)
    result = vector::ExtractOp::create(b, result, 0);
  IRRewriter(op).replaceOp(op, result);
  return success();
}

/// Returns whether the routines for `op` miss whole results, which people round
/// up or down: their `log10(100)` is above 2.
static bool missesWholeResults(Operation *op) {
  return isa<math::CbrtOp, math::Log10Op>(op);
}

static void computeInF64(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value x = op->getOperand(0);
  op->setOperand(
      0, arith::ExtFOp::create(b, withElement(x.getType(), b.getF64Type()), x));
  b.setInsertionPointAfter(op);
  widenInPlace<arith::TruncFOp>(b, op->getResult(0), b.getF64Type());
}

/// Calls libm for the functions that LLVM lacks or only approximates.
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
struct CallMathLibraryPass
    : iu::impl::CallMathLibraryPassBase<CallMathLibraryPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!llvm::is_contained({0U, 128U, 256U, 512U}, vectorBits.getValue())) {
      emitError(module.getLoc(),
                "expected vectors of 128, 256 or 512 bits, but found ")
          << vectorBits.getValue();
      return signalPassFailure();
    }
    SymbolTable symbols(module);
    auto visit = [&](Operation *op) -> WalkResult {
      if (vectorBits == 0 || !isVectorMath(op))
        return success();
      // Rounding to `f32` restores a whole result. `f64` is left to libm.
      if (missesWholeResults(op)) {
        if (!getElementTypeOrSelf(op->getResult(0)).isF32())
          return success();
        computeInF64(op);
      }
      return callVectorRoutine(op, vectorBits, symbols);
    };
    if (module.walk(visit).wasInterrupted() || failed(callLibm(module)))
      signalPassFailure();
  }
};
} // namespace
