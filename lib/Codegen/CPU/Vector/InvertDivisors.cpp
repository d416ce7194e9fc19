//===- InvertDivisors.cpp - Division by multiplication --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The method is that of T. Granlund and P. Montgomery, "Division by Invariant
// Integers using Multiplication", 1994. LLVM applies it only to constants.
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::iu {
#define GEN_PASS_DEF_INVERTDIVISORSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// A shorter loop does not repay the division that gives the inverse.
static constexpr int64_t kMinIterations = 64;

namespace {
/// Builds unsigned arithmetic on integers of one width.
class WordBuilder : public IndexBuilder {
public:
  explicit WordBuilder(Operation *op)
      : IndexBuilder(op),
        width(op->getResult(0).getType().getIntOrFloatBitWidth()) {}

  Value constantLike(Value like, int64_t value) {
    return arith::ConstantIntOp::create(*this, like.getType(), value);
  }
  Value shift(Value x, Value count) {
    return createOrFold<arith::ShRUIOp>(x, count);
  }
  Value shift(Value x, int64_t count) {
    return shift(x, constantLike(x, count));
  }
  Value widen(Value x) {
    return createOrFold<arith::ExtUIOp>(getIntegerType(2 * width), x);
  }
  Value narrow(Value x) {
    return createOrFold<arith::TruncIOp>(getIntegerType(width), x);
  }
  Value multiplyHigh(Value x, Value y);

  unsigned width;
};

/// Divides unsigned integers by one divisor.
struct Inverse {
  Inverse(WordBuilder &b, Value divisor);
  Value divide(WordBuilder &b, Value dividend) const;

  Value factor, firstShift, secondShift;
};
} // namespace

Value WordBuilder::multiplyHigh(Value x, Value y) {
  if (width < 64)
    return narrow(shift(mul(widen(x), widen(y)), width));
  // Vectors multiply only halves of 64 bits to a whole product.
  auto low = [&](Value z) { return both(z, constantLike(z, UINT32_MAX)); };
  auto high = [&](Value z) { return shift(z, 32); };
  Value middle = add(mul(high(x), low(y)), high(mul(low(x), low(y))));
  Value carried = add(mul(low(x), high(y)), low(middle));
  return add(add(mul(high(x), high(y)), high(middle)), high(carried));
}

Inverse::Inverse(WordBuilder &b, Value divisor) {
  // The loop may never divide, so a divisor of 0 must not trap here.
  Value one = b.constantLike(divisor, 1);
  divisor = b.createOrFold<arith::MaxUIOp>(divisor, one);
  Value log =
      b.sub(b.constantLike(divisor, b.width),
            b.createOrFold<math::CountLeadingZerosOp>(b.sub(divisor, one)));
  Value wide = b.widen(divisor);
  Value excess =
      b.sub(b.createOrFold<arith::ShLIOp>(b.widen(one), b.widen(log)), wide);
  Value scaled =
      b.createOrFold<arith::ShLIOp>(excess, b.constantLike(wide, b.width));
  factor = b.add(b.narrow(b.div(scaled, wide)), one);
  firstShift = b.min(log, one);
  secondShift = b.sub(log, firstShift);
}

Value Inverse::divide(WordBuilder &b, Value dividend) const {
  Value high = b.multiplyHigh(dividend, factor);
  return b.shift(b.add(high, b.shift(b.sub(dividend, high), firstShift)),
                 secondShift);
}

/// Returns whether `loop` is long, or is repeated with the same `divisor`.
static bool isUsedOften(Value divisor, scf::ParallelOp loop) {
  auto outer = loop->getParentOfType<scf::ForOp>();
  return (outer && outer.isDefinedOutsideOfLoop(divisor)) ||
         getConstantIntValue(loop.getUpperBound().back()).value_or(INT64_MAX) >=
             kMinIterations;
}

static bool shouldInvert(Operation *op) {
  auto loop = op->getParentOfType<scf::ParallelOp>();
  if (!isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(
          op) ||
      !loop)
    return false;
  Value divisor = op->getOperand(1);
  auto type = dyn_cast<IntegerType>(divisor.getType());
  return type && llvm::is_contained({8U, 16U, 32U, 64U}, type.getWidth()) &&
         loop.isDefinedOutsideOfLoop(divisor) &&
         !loop.isDefinedOutsideOfLoop(op->getOperand(0)) &&
         (type.getWidth() == 64 || !getConstantIntValue(divisor)) &&
         isUsedOften(divisor, loop);
}

static void invert(Operation *op) {
  if (!shouldInvert(op))
    return;
  WordBuilder b(op);
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp>(op);
  auto getMagnitude = [&](Value x) {
    return isSigned ? b.createOrFold<math::AbsIOp>(x) : x;
  };
  b.setInsertionPointAfterValue(divisor);
  Inverse inverse(b, getMagnitude(divisor));

  b.setInsertionPoint(op);
  Value result = inverse.divide(b, getMagnitude(dividend));
  if (isSigned) {
    Value zero = b.constantLike(result, 0);
    Value signs = arith::XOrIOp::create(b, dividend, divisor);
    result = b.select(b.lt(signs, zero), b.sub(zero, result), result);
  }
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    result = b.sub(dividend, b.mul(result, divisor));
  IRRewriter(op).replaceOp(op, result);
}

namespace {
struct InvertDivisorsPass
    : iu::impl::InvertDivisorsPassBase<InvertDivisorsPass> {
  void runOnOperation() override { getOperation()->walk(invert); }
};
} // namespace
