//===- ExpandComplex.cpp - Complex arithmetic, part by part ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Infinities, NaNs and signed zeros follow Annex G of C99, except that
// products, quotients and powers follow NumPy. Derivatives are taken before
// this pass, so a formula need not be differentiable.
//
//===----------------------------------------------------------------------===//

#include "Builders/Number.h"
#include "IR/Arithmetic.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace mlir::iu {
#define GEN_PASS_DEF_EXPANDCOMPLEXPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using arith::CmpFPredicate;

//===----------------------------------------------------------------------===//
// Real numbers
//===----------------------------------------------------------------------===//

static Value compare(Number x, CmpFPredicate predicate, Number y) {
  return arith::CmpFOp::create(*x.b, predicate, x.value, y.value);
}
static Value equals(Number x, double y) {
  return compare(x, CmpFPredicate::OEQ, x.like(y));
}
static Number absolute(Number x) { return x.apply<math::AbsFOp>(); }
static Value isNaN(Number x) { return compare(x, CmpFPredicate::UNO, x); }
static Value isInfinite(Number x) { return equals(absolute(x), INFINITY); }

/// Returns the binary exponent at which the type of `x` overflows.
static int getRange(Number x) { return x.value.getType().isF32() ? 128 : 1024; }

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

namespace {
struct Parts {
  static Parts split(Number z) {
    return {z.apply<complex::ReOp>(), z.apply<complex::ImOp>()};
  }
  Number join() const { return makeComplex(re, im); }
  Parts like(double number) const { return {re.like(number), re.like(0)}; }
  Parts swap() const { return {im, re}; }

  Value isZero() const { return re.b->both(re.isZero(), im.isZero()); }
  Value hasInfinity() const {
    return re.b->either(isInfinite(re), isInfinite(im));
  }
  Parts unless(Value condition, Parts other) const {
    return {re.unless(condition, other.re), im.unless(condition, other.im)};
  }

  Number re, im;
};
} // namespace

static Parts add(Parts z, Parts w) { return {z.re + w.re, z.im + w.im}; }

static Parts subtract(Parts z, Parts w) { return {z.re - w.re, z.im - w.im}; }

static Parts multiply(Parts z, Parts w) {
  return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

static Parts divide(Parts z, Parts w) {
  Number dividend = z.join(), divisor = w.join();
  return Parts::split(dividend.with(buildQuotient(
      *dividend.b, dividend.value, divisor.value, /*isUnsigned=*/false)));
}

/// Zeroes NaN parts. If a part is infinite, it becomes ±1 and a finite one ±0.
static Parts getDirection(Parts z) {
  Value isFar = z.hasInfinity();
  auto shrink = [&](Number x) {
    Number kept = x.unless(x.b->either(isFar, isNaN(x)), 0);
    return kept.unless(isInfinite(x), 1).apply<math::CopySignOp>(x);
  };
  return {shrink(z.re), shrink(z.im)};
}

/// Multiplies as C does, recovering an infinity that came out as NaN+NaNi.
static Parts multiplyKeepingInfinity(Parts z, Parts w) {
  TensorBuilder &b = *z.re.b;
  Value isFar = b.either(z.hasInfinity(), w.hasInfinity());
  for (Number x : {z.re, z.im})
    isFar = b.either(isFar, Parts{x * w.re, x * w.im}.hasInfinity());
  Parts plain = multiply(z, w);
  Value isLost = b.both(isNaN(plain.re), isNaN(plain.im));
  Parts direction = multiply(getDirection(z), getDirection(w));
  return plain.unless(b.both(isFar, isLost),
                      {direction.re * INFINITY, direction.im * INFINITY});
}

//===----------------------------------------------------------------------===//
// The modulus, the angle, the logarithm and the root
//===----------------------------------------------------------------------===//

namespace {
/// A number times `scale`, an even power of two that keeps its square in range.
struct Scaled {
  explicit Scaled(Parts z);

  /// Returns major² + minor² - x², without cancellation if that is near 0.
  Number getExcess(Number x) const;

  Number scale, major, minor, modulus;
};
} // namespace

Scaled::Scaled(Parts z) {
  Parts sizes = {absolute(z.re), absolute(z.im)};
  sizes = sizes.unless(compare(sizes.re, CmpFPredicate::OLT, sizes.im),
                       sizes.swap());
  double bound = std::ldexp(1, getRange(z.re) / 3);
  double step = std::ldexp(1, getRange(z.re) * 3 / 4);
  scale = z.re.like(1).unless(sizes.re > bound, 1 / step);
  scale = scale.unless(sizes.re < 1 / bound, step);
  major = sizes.re * scale;
  minor = sizes.im * scale;

  // A step of Newton's method gets the last bit right.
  Number rough = (major * major + minor * minor).apply<math::SqrtOp>();
  modulus = rough + getExcess(rough) / (rough * 2).unless(rough.isZero(), 1);
  modulus = modulus.unless(z.hasInfinity(), INFINITY);
}

Number Scaled::getExcess(Number x) const {
  auto getRoundingError = [](Number root, Number square) {
    return root.apply<math::FmaOp>(root, -square);
  };
  Number first = major * major, second = minor * minor, whole = x * x;
  Number gap = first - whole;
  Number excess = gap + second + (first - (gap + whole));
  excess = excess + getRoundingError(major, first);
  excess = excess - getRoundingError(x, whole);
  return excess + getRoundingError(minor, second);
}

static Number modulus(Parts z) {
  Scaled scaled(z);
  return scaled.modulus / scaled.scale;
}

/// Upstream folds the `atan2` of two zeros to NaN. So at the origin a real part
/// of ±0 is replaced with ±1, which gives the correct angle.
static Number angle(Parts z) {
  Value isOrigin = z.isZero();
  return z.im.apply<math::Atan2Op>(z.re.unless(isOrigin, unitSign(z.re)));
}

static Parts logarithm(Parts z) {
  TensorBuilder &b = *z.re.b;
  Scaled scaled(z);
  Number size = scaled.modulus / scaled.scale;

  // If the modulus overflows or is subnormal, take the log of the scaled one.
  int range = getRange(size);
  Value isExtreme = b.either(isInfinite(size), size < std::ldexp(4, -range));
  Number shift = unitSign(size + -1) * (range * 0.75 * llvm::numbers::ln2);
  Number rough = size.unless(isExtreme, scaled.modulus).apply<math::LogOp>();

  // Near the unit circle the log is tiny, so correct for rounding in `size`.
  Number rest = scaled.getExcess(size) / (size * size * 2);
  rest = rest.onlyIf(absolute(rough) < 0.5).unless(isExtreme, shift);
  return {rough + rest, angle(z)};
}

/// Unlike the polar form, this formula is exact on the real and imaginary axes.
static Parts squareRoot(Parts z) {
  Scaled scaled(z);
  Number width = absolute(z.re), height = absolute(z.im);
  Number mean = (scaled.modulus + width * scaled.scale) * 0.5;
  Number major =
      mean.apply<math::SqrtOp>() / scaled.scale.apply<math::SqrtOp>();
  Parts root = {major, height / (major * 2).unless(major.isZero(), 1)};
  root = root.unless(isInfinite(height), {height, height});
  root = root.unless(z.re < 0, root.swap());
  return {root.re, root.im.apply<math::CopySignOp>(z.im)};
}

//===----------------------------------------------------------------------===//
// Exponential and trigonometric functions
//===----------------------------------------------------------------------===//

/// Returns the cosine and the sine.
static Parts rotate(Number angle) {
  return {angle.apply<math::CosOp>(), angle.apply<math::SinOp>()};
}

/// Returns whether the exponential of `x` is close to overflowing, or beyond.
static Value isSteep(Number x) {
  return x > (getRange(x) - 1) * llvm::numbers::ln2;
}

/// Returns circular × growth × rest³, with no intermediate overflow. If
/// `circular` is zero, so is the result, even if a factor is infinite or NaN.
static Number stretch(Number circular, Number growth, Number rest) {
  Number product = circular * growth * rest * rest * rest;
  return product.unless(circular.b->both(circular.isZero(), isNaN(product)),
                        circular.unless(growth < 0, -circular));
}

static Parts exponential(Parts z) {
  TensorBuilder &b = *z.re.b;
  Value isSplit = isSteep(z.re);
  Number growth = z.re.unless(isSplit, z.re * 0.25).apply<math::ExpOp>();
  Number rest = growth.like(1).unless(isSplit, growth);
  Parts turn = rotate(z.im);
  Parts power = {stretch(turn.re, growth, rest),
                 stretch(turn.im, growth, rest)};

  // If `z.re` is ±inf, the result is infinite or zero even if the angle is NaN.
  Value isLost = b.both(isInfinite(z.re), isNaN(turn.re));
  return power.unless(isLost,
                      {growth, (growth * 0).apply<math::CopySignOp>(z.im)});
}

/// Returns `{factors.re * sinh(x), factors.im * cosh(x)}`.
static Parts stretchHyperbolically(Parts factors, Number x) {
  Value isSplit = isSteep(absolute(x));
  Number reduced = x.unless(isSplit, x * 0.25);
  Number sinh = reduced.apply<math::SinhOp>();
  Number cosh = reduced.apply<math::CoshOp>();
  Number rest = x.like(1).unless(isSplit, cosh * 2);
  return {stretch(factors.re, sinh, rest), stretch(factors.im, cosh, rest)};
}

static Parts sine(Parts z) {
  TensorBuilder &b = *z.re.b;
  Parts turn = rotate(z.re);
  Parts result = stretchHyperbolically(turn, z.im).swap();
  Value isLost = isNaN(turn.re);
  result.im = result.im.unless(b.both(isLost, z.im.isZero()), z.im);
  result.im = result.im.unless(b.both(isLost, isInfinite(z.im)), INFINITY);
  return result;
}

static Parts cosine(Parts z) {
  TensorBuilder &b = *z.re.b;
  Parts turn = rotate(z.re);
  Parts result = stretchHyperbolically(turn.swap(), -z.im).swap();
  Value isLost = isNaN(turn.re);
  return {result.re.unless(b.both(isLost, isInfinite(z.im)), INFINITY),
          result.im.unless(b.both(isLost, z.im.isZero()), 0)};
}

/// Kahan's formula, which does not cancel near the poles.
static Parts hyperbolicTangent(Parts z) {
  TensorBuilder &b = *z.re.b;
  auto [x, y] = z;
  Number tan = y.apply<math::TanOp>(), secant2 = tan * tan + 1;
  Number sinh = x.apply<math::SinhOp>(), cosh = x.apply<math::CoshOp>();
  Number scaled = secant2 * sinh, divisor = scaled * sinh + 1;
  Parts result = {scaled * cosh / divisor, tan / divisor};

  // Far from the imaginary axis, the divisor would overflow.
  Number distance = absolute(x);
  Value isFar = distance > (x.value.getType().isF32() ? 11 : 22);
  Number decay = (distance * -2).apply<math::ExpOp>();
  result = result.unless(b.both(isFar, b.logicalNot(isNaN(tan))),
                         {unitSign(x), tan * 4 / secant2 * decay});
  result = result.unless(b.both(isInfinite(x), isNaN(tan)),
                         {unitSign(x), unitSign(y) * 0});
  return {result.re.unless(x.isZero(), x), result.im.unless(y.isZero(), y)};
}

static Parts tangent(Parts z) { return hyperbolicTangent(z.swap()).swap(); }

//===----------------------------------------------------------------------===//
// Powers
//===----------------------------------------------------------------------===//

/// NumPy uses repeated multiplication for integer exponents below this limit.
constexpr unsigned kProductLimit = 100;

/// Squares and multiplies, in NumPy's order.
static Parts raiseByProducts(Parts base, Number exponent) {
  Parts one = base.like(1), product = one, square = base;
  Number bits = absolute(exponent);
  for (unsigned bit = 1; bit < kProductLimit; bit *= 2) {
    Number half = bits * 0.5;
    bits = half.apply<math::FloorOp>();
    product = product.unless(compare(bits, CmpFPredicate::OLT, half),
                             multiply(product, square));
    square = multiply(square, square);
  }
  product = product.unless(exponent < 0, divide(one, product));

  // Exponents 1 to 3 skip the factor 1+0i, which would alter -0 and infinities.
  Parts direct = base;
  for (int n : {1, 2, 3}) {
    product = product.unless(equals(exponent, n), direct);
    direct = multiply(base, direct);
  }
  return product;
}

static Parts power(Parts base, Parts exponent) {
  TensorBuilder &b = *base.re.b;
  Parts result =
      exponential(multiplyKeepingInfinity(exponent, logarithm(base)));

  Number n = exponent.re;
  Value isWhole = compare(n.apply<math::FloorOp>(), CmpFPredicate::OEQ, n);
  Value isSmall = b.both(exponent.im.isZero(), absolute(n) < kProductLimit);
  result = result.unless(b.both(isWhole, isSmall), raiseByProducts(base, n));

  Number ofZero = n.like(NAN).unless(n > 0, 0);
  result = result.unless(base.isZero(), {ofZero, ofZero});
  return result.unless(exponent.isZero(), base.like(1));
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

static Parts getOperand(TensorBuilder &b, Operation *op, unsigned i) {
  return Parts::split({&b, op->getOperand(i)});
}

/// Functions are computed in single precision at least.
static Parts getWideOperand(TensorBuilder &b, Operation *op, unsigned i) {
  Parts z = getOperand(b, op, i);
  if (z.re.value.getType().getIntOrFloatBitWidth() < 32)
    for (Number *part : {&z.re, &z.im})
      part->value = b.convert(part->value, b.getF32Type());
  return z;
}

static void expand(Operation *op) {
  TensorBuilder b(op);
  auto arithmetic = [&](Parts (*formula)(Parts, Parts)) {
    Parts z = getOperand(b, op, 0);
    return formula(z, getOperand(b, op, 1)).join().value;
  };
  auto z = [&] { return getWideOperand(b, op, 0); };
  auto round = [&](Parts result) {
    Type part = cast<ComplexType>(op->getResult(0).getType()).getElementType();
    for (Number *wide : {&result.re, &result.im})
      wide->value = b.convert(wide->value, part);
    return result.join().value;
  };
  auto roundReal = [&](Number result) {
    return b.convert(result.value, op->getResult(0).getType());
  };
  Value result =
      TypeSwitch<Operation *, Value>(op)
          .Case([&](complex::AddOp) { return arithmetic(add); })
          .Case([&](complex::SubOp) { return arithmetic(subtract); })
          .Case([&](complex::MulOp) { return arithmetic(multiply); })
          .Case([&](complex::DivOp) { return arithmetic(divide); })
          .Case([&](complex::AbsOp) { return roundReal(modulus(z())); })
          .Case([&](complex::AngleOp) { return roundReal(angle(z())); })
          .Case([&](complex::CosOp) { return round(cosine(z())); })
          .Case([&](complex::ExpOp) { return round(exponential(z())); })
          .Case([&](complex::LogOp) { return round(logarithm(z())); })
          .Case([&](complex::PowOp) {
            Parts base = z();
            return round(power(base, getWideOperand(b, op, 1)));
          })
          .Case([&](complex::SinOp) { return round(sine(z())); })
          .Case([&](complex::SqrtOp) { return round(squareRoot(z())); })
          .Case([&](complex::TanOp) { return round(tangent(z())); })
          .Case([&](complex::TanhOp) { return round(hyperbolicTangent(z())); })
          .Case([&](math::Atan2Op atan2) {
            Parts point = {{&b, atan2.getRhs()}, {&b, atan2.getLhs()}};
            return atan2.getType().isFloat() ? angle(point).value : Value();
          })
          .Default(Value());
  if (result)
    IRRewriter(op).replaceOp(op, result);
}

namespace {
struct ExpandComplexPass : iu::impl::ExpandComplexPassBase<ExpandComplexPass> {
  void runOnOperation() override { getOperation()->walk(expand); }
};
} // namespace
