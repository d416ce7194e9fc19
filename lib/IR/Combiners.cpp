//===- Combiners.cpp - The arithmetic of each update ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::iu;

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
    // The lowest integer over -1 overflows; negating it wraps.
    Value byMinusOne = a.compare(CmpIPredicate::eq, rhs, -1);
    divisor = a.select(byMinusOne, a.integer(1), divisor);
    quotient = a.op<arith::DivSIOp>(lhs, divisor);
    quotient =
        a.select(byMinusOne, a.op<arith::SubIOp>(a.integer(0), lhs), quotient);
  }
  return a.select(byZero, a.integer(0), quotient);
}

/// Squares and multiplies. `math.ipowi` has no unsigned exponent, and divides
/// by zero for a negative power of zero.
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

/// Smith's method, scaled by a reciprocal as in NumPy. `complex.div` rounds
/// differently, and treats infinities differently.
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

  Value zero = a.real(0);
  Value byZero = a.op<arith::CmpFOp>(arith::CmpFPredicate::OEQ,
                                     a.op<arith::AddFOp>(absRe, absIm), zero);
  re = a.select(byZero, a.op<arith::DivFOp>(lhsRe, zero), re);
  im = a.select(byZero, a.op<arith::DivFOp>(lhsIm, zero), im);
  return complex::CreateOp::create(b, lhs.getType(), re, im);
}

/// `complex.pow` multiplies the error of a logarithm by the exponent, so single
/// precision is computed in double.
static Value raiseComplex(ImplicitLocOpBuilder &b, Value base, Value exponent) {
  auto convert = [&](Value number, Type part) -> Value {
    auto [re, im] = split(b, number);
    return complex::CreateOp::create(
        b, ComplexType::get(part),
        convertScalarToDtype(b, b.getLoc(), re, part, /*isUnsignedCast=*/false),
        convertScalarToDtype(b, b.getLoc(), im, part,
                             /*isUnsignedCast=*/false));
  };
  Value wideBase = convert(base, b.getF64Type());
  Value wideExponent = convert(exponent, b.getF64Type());
  return convert(complex::PowOp::create(b, wideBase, wideExponent),
                 cast<ComplexType>(base.getType()).getElementType());
}

//===----------------------------------------------------------------------===//
// Updates
//===----------------------------------------------------------------------===//

/// Builds whichever of three ops suits the operands' type.
template <typename IntOp, typename FloatOp, typename ComplexOp>
static Value buildByType(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  if (lhs.getType().isInteger())
    return IntOp::create(b, lhs, rhs);
  if (lhs.getType().isFloat())
    return FloatOp::create(b, lhs, rhs);
  return ComplexOp::create(b, lhs, rhs);
}

/// Builds a minimum or a maximum. Booleans are ordered as unsigned integers.
template <typename SignedOp, typename UnsignedOp, typename FloatOp>
static Value buildExtremum(ImplicitLocOpBuilder &b, Value lhs, Value rhs,
                           bool isUnsigned) {
  if (lhs.getType().isFloat())
    return FloatOp::create(b, lhs, rhs);
  if (isUnsigned || lhs.getType().isInteger(1))
    return UnsignedOp::create(b, lhs, rhs);
  return SignedOp::create(b, lhs, rhs);
}

Value SetOp::buildCombiner(ImplicitLocOpBuilder &, Value, Value value) {
  return value;
}

Value AddOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  if (old.getType().isInteger(1))
    return arith::OrIOp::create(b, old, value);
  return buildByType<arith::AddIOp, arith::AddFOp, complex::AddOp>(b, old,
                                                                   value);
}

Value SubOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return buildByType<arith::SubIOp, arith::SubFOp, complex::SubOp>(b, old,
                                                                   value);
}

Value MulOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return buildByType<arith::MulIOp, arith::MulFOp, complex::MulOp>(b, old,
                                                                   value);
}

Value DivOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  if (old.getType().isInteger())
    return divideIntegers(b, old, value, hasFlag(Flags::Unsigned));
  if (old.getType().isFloat())
    return arith::DivFOp::create(b, old, value);
  return divideComplex(b, old, value);
}

Value PowOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  if (old.getType().isInteger())
    return raiseInteger(b, old, value, hasFlag(Flags::Unsigned));
  if (old.getType().isFloat())
    return math::PowFOp::create(b, old, value);
  return raiseComplex(b, old, value);
}

Value MinOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return buildExtremum<arith::MinSIOp, arith::MinUIOp, arith::MinimumFOp>(
      b, old, value, hasFlag(Flags::Unsigned));
}

Value MaxOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return buildExtremum<arith::MaxSIOp, arith::MaxUIOp, arith::MaximumFOp>(
      b, old, value, hasFlag(Flags::Unsigned));
}

Value ApplyOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  Block &block = getBody().front();
  IRMapping mapping;
  mapping.map(block.getArgument(0), old);
  if (value)
    mapping.map(block.getArgument(1), value);
  for (Operation &op : block.without_terminator())
    b.clone(op, mapping);
  return mapping.lookupOrDefault(block.getTerminator()->getOperand(0));
}
