//===- Arithmetic.cpp - Division and powers -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/Arithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

using arith::CmpIPredicate;

namespace {
/// Builds scalar arithmetic in one integer or floating-point type.
class Arithmetic {
public:
  Arithmetic(ImplicitLocOpBuilder &b, Type type) : b(b), type(type) {}

  template <typename OpT, typename... Args>
  Value op(Args... args) {
    return OpT::create(b, args...);
  }
  Value integer(int64_t value) { return op<arith::ConstantIntOp>(type, value); }
  Value real(double value) {
    return op<arith::ConstantOp>(b.getFloatAttr(type, value));
  }
  Value compare(CmpIPredicate predicate, Value lhs, int64_t rhs) {
    return op<arith::CmpIOp>(predicate, lhs, integer(rhs));
  }
  Value select(Value condition, Value ifTrue, Value ifFalse) {
    return op<arith::SelectOp>(condition, ifTrue, ifFalse);
  }

private:
  ImplicitLocOpBuilder &b;
  Type type;
};
} // namespace

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

/// Divides without ever executing a division that traps.
static Value divideIntegers(ImplicitLocOpBuilder &b, Value lhs, Value rhs,
                            bool isUnsigned) {
  Arithmetic a(b, lhs.getType());
  Value byZero = a.compare(CmpIPredicate::eq, rhs, 0);
  Value divisor = a.select(byZero, a.integer(1), rhs);
  Value quotient;
  if (isUnsigned) {
    quotient = a.op<arith::DivUIOp>(lhs, divisor);
  } else {
    // `INT_MIN / -1` overflows, so negate instead, which wraps.
    Value byMinusOne = a.compare(CmpIPredicate::eq, rhs, -1);
    divisor = a.select(byMinusOne, a.integer(1), divisor);
    quotient = a.op<arith::DivSIOp>(lhs, divisor);
    quotient =
        a.select(byMinusOne, a.op<arith::SubIOp>(a.integer(0), lhs), quotient);
  }
  return a.select(byZero, a.integer(0), quotient);
}

/// Exponentiation by squaring. `math.ipowi` does not fit: it has no unsigned
/// exponent, and divides by zero for a negative power of zero.
static Value raiseInteger(ImplicitLocOpBuilder &b, Value base, Value exponent,
                          bool isUnsigned) {
  Arithmetic a(b, base.getType());
  Value one = a.integer(1);
  SmallVector<Value> inits = {one, base, exponent};
  auto loop = scf::WhileOp::create(
      b, ValueRange(inits).getTypes(), inits,
      [&](OpBuilder &, Location, ValueRange state) {
        scf::ConditionOp::create(b, a.compare(CmpIPredicate::ne, state[2], 0),
                                 state);
      },
      [&](OpBuilder &, Location, ValueRange state) {
        Value product = state[0], square = state[1], bits = state[2];
        Value isOdd = a.op<arith::TruncIOp>(b.getI1Type(), bits);
        product =
            a.select(isOdd, a.op<arith::MulIOp>(product, square), product);
        square = a.op<arith::MulIOp>(square, square);
        bits = a.op<arith::ShRUIOp>(bits, one);
        scf::YieldOp::create(b, ValueRange{product, square, bits});
      });
  Value power = loop.getResult(0);
  if (isUnsigned)
    return power;

  // Read as unsigned, a negative exponent keeps its parity, so the loop is
  // right for the bases 1, 0 and -1.
  Value isNegative = a.compare(CmpIPredicate::slt, exponent, 0);
  Value isLarge =
      a.compare(CmpIPredicate::ugt, a.op<arith::AddIOp>(base, one), 2);
  Value vanishes = a.op<arith::AndIOp>(isNegative, isLarge);
  return a.select(vanishes, a.integer(0), power);
}

//===----------------------------------------------------------------------===//
// Complex numbers
//===----------------------------------------------------------------------===//

static std::pair<Value, Value> split(ImplicitLocOpBuilder &b, Value number) {
  return {complex::ReOp::create(b, number), complex::ImOp::create(b, number)};
}

/// Smith's method, scaled by a reciprocal as in NumPy. Upstream's lowering of
/// `complex.div` rounds differently, and treats infinities differently.
static Value divideComplex(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  auto [lhsRe, lhsIm] = split(b, lhs);
  auto [rhsRe, rhsIm] = split(b, rhs);
  Arithmetic a(b, lhsRe.getType());
  auto mul = [&](Value x, Value y) { return a.op<arith::MulFOp>(x, y); };

  Value absRe = a.op<math::AbsFOp>(rhsRe), absIm = a.op<math::AbsFOp>(rhsIm);
  Value isWide = a.op<arith::CmpFOp>(arith::CmpFPredicate::OGE, absRe, absIm);
  Value major = a.select(isWide, rhsRe, rhsIm);
  Value minor = a.select(isWide, rhsIm, rhsRe);
  Value ratio = a.op<arith::DivFOp>(minor, major);
  Value norm = a.op<arith::AddFOp>(major, mul(minor, ratio));
  Value scale = a.op<arith::DivFOp>(a.real(1), norm);

  Value scaledRe = mul(lhsRe, ratio), scaledIm = mul(lhsIm, ratio);
  Value first = a.select(isWide, lhsRe, scaledRe);
  Value second = a.select(isWide, scaledIm, lhsIm);
  Value re = mul(a.op<arith::AddFOp>(first, second), scale);
  first = a.select(isWide, lhsIm, scaledIm);
  second = a.select(isWide, scaledRe, lhsRe);
  Value im = mul(a.op<arith::SubFOp>(first, second), scale);

  // Divide by `size`, not by a constant 0, which would make every gradient NaN.
  Value size = a.op<arith::AddFOp>(absRe, absIm);
  Value byZero =
      a.op<arith::CmpFOp>(arith::CmpFPredicate::OEQ, size, a.real(0));
  re = a.select(byZero, a.op<arith::DivFOp>(lhsRe, size), re);
  im = a.select(byZero, a.op<arith::DivFOp>(lhsIm, size), im);
  return complex::CreateOp::create(b, lhs.getType(), re, im);
}

//===----------------------------------------------------------------------===//
// Any type
//===----------------------------------------------------------------------===//

Value iu::buildQuotient(ImplicitLocOpBuilder &b, Value lhs, Value rhs,
                        bool isUnsigned) {
  if (lhs.getType().isInteger())
    return divideIntegers(b, lhs, rhs, isUnsigned);
  if (lhs.getType().isFloat())
    return arith::DivFOp::create(b, lhs, rhs);
  return divideComplex(b, lhs, rhs);
}

Value iu::buildPower(ImplicitLocOpBuilder &b, Value base, Value exponent,
                     bool isUnsigned) {
  if (base.getType().isInteger())
    return raiseInteger(b, base, exponent, isUnsigned);
  if (base.getType().isFloat())
    return math::PowFOp::create(b, base, exponent);
  return complex::PowOp::create(b, base, exponent);
}
