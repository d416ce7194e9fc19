//===- ScalarOps.cpp - Reference arithmetic -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Floats of every width are computed in double and then rounded. For the basic
// operations that gives the correctly rounded result.
//
//===----------------------------------------------------------------------===//

#include "Reference/Evaluator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

using Complex = std::complex<double>;

static double minimum(double x, double y) {
  return llvm::minimum(APFloat(x), APFloat(y)).convertToDouble();
}

static double maximum(double x, double y) {
  return llvm::maximum(APFloat(x), APFloat(y)).convertToDouble();
}

static Complex multiply(Complex x, Complex y, Type part) {
  auto mul = [&](double a, double b) { return roundTo(part, a * b); };
  return {mul(x.real(), y.real()) - mul(x.imag(), y.imag()),
          mul(x.real(), y.imag()) + mul(x.imag(), y.real())};
}

/// Smith's method, multiplying by a reciprocal.
static Complex divide(Complex x, Complex y, Type part) {
  auto r = [&](double value) { return roundTo(part, value); };
  double a = x.real(), b = x.imag(), c = y.real(), d = y.imag();
  if (c == 0 && d == 0)
    return {a / std::abs(c), b / std::abs(d)};
  if (std::abs(c) >= std::abs(d)) {
    double ratio = r(d / c), scale = r(1 / r(c + r(d * ratio)));
    return {r(a + r(b * ratio)) * scale, r(b - r(a * ratio)) * scale};
  }
  double ratio = r(c / d), scale = r(1 / r(d + r(c * ratio)));
  return {r(r(a * ratio) + b) * scale, r(r(b * ratio) - a) * scale};
}

/// Computes small integer powers by multiplication, in the same order as NumPy.
static Complex power(Complex base, Complex exponent, Type part) {
  if (exponent == 0.0)
    return 1;
  if (base == 0.0)
    return exponent.real() > 0 ? Complex() : Complex(NAN, NAN);
  double n = exponent.real();
  if (exponent != std::trunc(n) || std::abs(n) >= 100) {
    using Single = std::complex<float>;
    return part.isF64() ? std::pow(base, exponent)
                        : Complex(std::pow(Single(base), Single(exponent)));
  }

  auto times = [&](Complex x, Complex y) -> Complex {
    Complex exact = multiply(x, y, part);
    return {roundTo(part, exact.real()), roundTo(part, exact.imag())};
  };
  if (n == 1)
    return base;
  if (n == 2 || n == 3)
    return times(base, power(base, n - 1, part));
  Complex product = 1;
  for (auto bits = unsigned(std::abs(n)); bits; bits /= 2) {
    product = bits % 2 ? times(product, base) : product;
    base = times(base, base);
  }
  return n < 0 ? divide(1, product, part) : product;
}

static APInt power(const APInt &base, const APInt &exponent, bool isUnsigned) {
  APInt one(base.getBitWidth(), 1);
  if (!isUnsigned && exponent.isNegative()) {
    if (base.isAllOnes())
      return exponent[0] ? base : one;
    return base.isOne() ? one : APInt::getZero(base.getBitWidth());
  }
  if (exponent.isZero())
    return one;
  APInt root = power(base, exponent.lshr(1), /*isUnsigned=*/true);
  return exponent[0] ? root * root * base : root * root;
}

static Scalar roundScalar(Type type, const Scalar &value) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Complex parts = std::get<Complex>(value);
    return Complex(roundTo(complex.getElementType(), parts.real()),
                   roundTo(complex.getElementType(), parts.imag()));
  }
  return type.isFloat() ? roundTo(type, std::get<double>(value)) : value;
}

//===----------------------------------------------------------------------===//
// arith, math and complex
//===----------------------------------------------------------------------===//

static std::optional<Scalar> applyUnary(StringRef name, double x) {
  using Function = double (*)(double);
  Function function = StringSwitch<Function>(name)
                          .Case("negf", [](double x) { return -x; })
                          .Case("rsqrt", [](double x) { return 1 / sqrt(x); })
                          .Case("absf", fabs)
                          .Case("acos", acos)
                          .Case("acosh", acosh)
                          .Case("asin", asin)
                          .Case("asinh", asinh)
                          .Case("atan", atan)
                          .Case("atanh", atanh)
                          .Case("cbrt", cbrt)
                          .Case("ceil", ceil)
                          .Case("cos", cos)
                          .Case("cosh", cosh)
                          .Case("erf", erf)
                          .Case("erfc", erfc)
                          .Case("exp", exp)
                          .Case("exp2", exp2)
                          .Case("expm1", expm1)
                          .Case("floor", floor)
                          .Case("log", log)
                          .Case("log10", log10)
                          .Case("log1p", log1p)
                          .Case("log2", log2)
                          .Case("round", round)
                          .Case("roundeven", nearbyint)
                          .Case("sin", sin)
                          .Case("sinh", sinh)
                          .Case("sqrt", sqrt)
                          .Case("tan", tan)
                          .Case("tanh", tanh)
                          .Case("trunc", trunc)
                          .Default(nullptr);
  if (function)
    return function(x);
  return StringSwitch<std::optional<Scalar>>(name)
      .Case("isnan", APInt(1, std::isnan(x)))
      .Case("isinf", APInt(1, std::isinf(x)))
      .Case("isfinite", APInt(1, std::isfinite(x)))
      .Default(std::nullopt);
}

static std::optional<Scalar> applyBinary(StringRef name, double x, double y) {
  using Function = double (*)(double, double);
  Function function =
      StringSwitch<Function>(name)
          .Case("addf", [](double x, double y) { return x + y; })
          .Case("subf", [](double x, double y) { return x - y; })
          .Case("mulf", [](double x, double y) { return x * y; })
          .Case("divf", [](double x, double y) { return x / y; })
          .Case("remf", fmod)
          .Case("minimumf", minimum)
          .Case("maximumf", maximum)
          .Case("minnumf", fmin)
          .Case("maxnumf", fmax)
          .Case("powf", pow)
          .Case("atan2", atan2)
          .Case("copysign", copysign)
          .Default(nullptr);
  if (function)
    return function(x, y);
  return name == "create" ? std::optional<Scalar>(Complex(x, y)) : std::nullopt;
}

static std::optional<Scalar> applyUnary(StringRef name, const APInt &x) {
  unsigned width = x.getBitWidth();
  return StringSwitch<std::optional<Scalar>>(name)
      .Case("absi", x.abs())
      .Case("ctlz", APInt(width, x.countl_zero()))
      .Case("cttz", APInt(width, x.countr_zero()))
      .Case("ctpop", APInt(width, x.popcount()))
      .Default(std::nullopt);
}

static bool isIntegerDivision(StringRef name) {
  return name.contains("div") || name.starts_with("rem");
}

static std::optional<Scalar> applyBinary(StringRef name, const APInt &x,
                                         const APInt &y) {
  using namespace llvm::APIntOps;
  if (name == "ipowi")
    return power(x, y, /*isUnsigned=*/false);
  if (isIntegerDivision(name))
    return StringSwitch<std::optional<Scalar>>(name)
        .Case("divsi", x.sdiv(y))
        .Case("divui", x.udiv(y))
        .Case("remsi", x.srem(y))
        .Case("remui", x.urem(y))
        .Case("ceildivsi", RoundingSDiv(x, y, APInt::Rounding::UP))
        .Case("ceildivui", RoundingUDiv(x, y, APInt::Rounding::UP))
        .Case("floordivsi", RoundingSDiv(x, y, APInt::Rounding::DOWN))
        .Default(std::nullopt);
  return StringSwitch<std::optional<Scalar>>(name)
      .Case("addi", x + y)
      .Case("subi", x - y)
      .Case("muli", x * y)
      .Case("andi", x & y)
      .Case("ori", x | y)
      .Case("xori", x ^ y)
      .Case("shli", x.shl(y))
      .Case("shrsi", x.ashr(y))
      .Case("shrui", x.lshr(y))
      .Case("minsi", smin(x, y))
      .Case("minui", umin(x, y))
      .Case("maxsi", smax(x, y))
      .Case("maxui", umax(x, y))
      .Default(std::nullopt);
}

static std::optional<Scalar> applyUnary(StringRef name, Complex x) {
  return StringSwitch<std::optional<Scalar>>(name)
      .Case("re", x.real())
      .Case("im", x.imag())
      .Case("neg", -x)
      .Case("conj", std::conj(x))
      .Case("abs", std::abs(x))
      .Case("angle", std::arg(x))
      .Case("cos", std::cos(x))
      .Case("exp", std::exp(x))
      .Case("expm1", std::exp(x) - 1.0)
      .Case("log", std::log(x))
      .Case("log1p", std::log(1.0 + x))
      .Case("sin", std::sin(x))
      .Case("sqrt", std::sqrt(x))
      .Case("tan", std::tan(x))
      .Case("tanh", std::tanh(x))
      .Default(std::nullopt);
}

static std::optional<Scalar> applyBinary(StringRef name, Complex x, Complex y,
                                         Type type) {
  Type part = cast<ComplexType>(type).getElementType();
  if (name == "pow")
    return power(x, y, part);
  return StringSwitch<std::optional<Scalar>>(name)
      .Case("add", x + y)
      .Case("sub", x - y)
      .Case("mul", multiply(x, y, part))
      .Case("div", divide(x, y, part))
      .Case("eq", APInt(1, x == y))
      .Case("neq", APInt(1, x != y))
      .Default(std::nullopt);
}

static std::optional<Scalar> applyCast(Operation *op, const Scalar &x,
                                       Type from, Type to) {
  if (auto round = dyn_cast<arith::TruncFOp>(op);
      round && round.getRoundingmode() &&
      round.getRoundingmode() != arith::RoundingMode::to_nearest_even)
    return std::nullopt;
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return x;
  if (isa<arith::ExtSIOp, arith::TruncIOp, arith::IndexCastOp>(op))
    return std::get<APInt>(x).sextOrTrunc(getIntegerWidth(to));
  if (isa<arith::ExtUIOp, arith::IndexCastUIOp>(op))
    return std::get<APInt>(x).zextOrTrunc(getIntegerWidth(to));
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op)) {
    APFloat real(cast<FloatType>(to).getFloatSemantics());
    real.convertFromAPInt(std::get<APInt>(x), isa<arith::SIToFPOp>(op),
                          APFloat::rmNearestTiesToEven);
    return real.convertToDouble();
  }
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op)) {
    llvm::APSInt integer(getIntegerWidth(to), isa<arith::FPToUIOp>(op));
    bool isExact;
    APFloat(std::get<double>(x))
        .convertToInteger(integer, APFloat::rmTowardZero, &isExact);
    return APInt(integer);
  }
  if (!isa<arith::BitcastOp>(op))
    return std::nullopt;
  std::array<std::byte, sizeof(uint64_t)> bits{};
  runtime::Storage borrowed(runtime::Storage(), bits.data());
  HostTensor(from, {}, borrowed).store(0, x);
  return HostTensor(to, {}, borrowed).load(0);
}

static std::optional<Scalar> applyOp(Operation *op, ArrayRef<Scalar> x) {
  StringRef name = op->getName().stripDialect();
  Type type = getElementTypeOrSelf(op->getOperand(0));
  if (isa<arith::SelectOp>(op))
    return std::get<APInt>(x[0]).isZero() ? x[2] : x[1];
  if (auto cmp = dyn_cast<arith::CmpIOp>(op))
    return APInt(1, arith::applyCmpPredicate(cmp.getPredicate(),
                                             std::get<APInt>(x[0]),
                                             std::get<APInt>(x[1])));
  if (auto cmp = dyn_cast<arith::CmpFOp>(op))
    return APInt(1, arith::applyCmpPredicate(cmp.getPredicate(),
                                             APFloat(std::get<double>(x[0])),
                                             APFloat(std::get<double>(x[1]))));
  if (isa<CastOpInterface>(op))
    return applyCast(op, x[0], type, getElementTypeOrSelf(op->getResult(0)));
  if (name == "isnormal") {
    double size = std::abs(std::get<double>(x[0]));
    APFloat least = APFloat::getSmallestNormalized(
        cast<FloatType>(type).getFloatSemantics());
    return APInt(1, std::isfinite(size) && size >= least.convertToDouble());
  }
  if (name == "fma")
    return std::fma(std::get<double>(x[0]), std::get<double>(x[1]),
                    std::get<double>(x[2]));
  if (name == "fpowi")
    return std::pow(std::get<double>(x[0]),
                    std::get<APInt>(x[1]).signedRoundToDouble());

  if (x.size() == 1)
    return std::visit([&](const auto &x) { return applyUnary(name, x); }, x[0]);
  if (x.size() != 2 || x[0].index() != x[1].index())
    return std::nullopt;
  if (type.isFloat())
    return applyBinary(name, std::get<double>(x[0]), std::get<double>(x[1]));
  if (type.isIntOrIndex())
    return applyBinary(name, std::get<APInt>(x[0]), std::get<APInt>(x[1]));
  return applyBinary(name, std::get<Complex>(x[0]), std::get<Complex>(x[1]),
                     type);
}

static llvm::Error checkDivision(Operation *op, ArrayRef<Scalar> operands) {
  const auto *x = std::get_if<APInt>(&operands.front());
  const auto *y = std::get_if<APInt>(&operands.back());
  if (!x || !y)
    return llvm::Error::success();
  StringRef name = op->getName().stripDialect();
  if (name == "ipowi" ? x->isZero() && y->isNegative()
                      : isIntegerDivision(name) && y->isZero())
    return failAt(op, IuValueError, "integer division by zero");
  if (name.ends_with("divsi") && x->isMinSignedValue() && y->isAllOnes())
    return failAt(op, IuValueError,
                  "integer overflow in the division of the lowest value by -1");
  return llvm::Error::success();
}

llvm::Expected<Scalar> reference::evaluateScalarOp(Operation *op,
                                                   ArrayRef<Scalar> operands) {
  if (llvm::Error error = checkDivision(op, operands))
    return error;
  std::optional<Scalar> result = applyOp(op, operands);
  if (!result)
    return unsupported(op);
  return roundScalar(getElementTypeOrSelf(op->getResult(0)), *result);
}

//===----------------------------------------------------------------------===//
// Updates
//===----------------------------------------------------------------------===//

/// Finds the `arith` op from the update's name: `mul` gives `muli`, and `min`
/// gives `minsi` or `minui`.
static Scalar combineIntegers(StringRef update, const APInt &x, const APInt &y,
                              bool isUnsigned) {
  bool isBoolean = x.getBitWidth() == 1;
  if (update == "add" && isBoolean)
    return x | y;
  if (update == "pow")
    return power(x, y, isUnsigned);
  if (update == "div" && y.isZero())
    return y;
  bool hasSign = update == "div" || update == "min" || update == "max";
  StringRef sign = isUnsigned || isBoolean ? "u" : "s";
  return *applyBinary((update + (hasSign ? sign : "") + "i").str(), x, y);
}

Scalar reference::combine(UpdateOpInterface op, const Scalar &old,
                          const Scalar &value) {
  StringRef update = op->getName().stripDialect();
  Type type = op.getTensor().getType().getElementType();
  if (update == "set")
    return value;
  if (type.isInteger())
    return combineIntegers(update, std::get<APInt>(old), std::get<APInt>(value),
                           op.hasFlag(Flags::Unsigned));
  if (isa<ComplexType>(type))
    return *applyBinary(update, std::get<Complex>(old),
                        std::get<Complex>(value), type);
  StringRef suffix = update == "min" || update == "max" ? "imumf" : "f";
  return *applyBinary((update + suffix).str(), std::get<double>(old),
                      std::get<double>(value));
}
