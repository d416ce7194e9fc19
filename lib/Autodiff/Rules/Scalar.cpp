//===- Scalar.cpp - Rules for arith, math and complex ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each op has one function per operand, which multiplies a derivative `t` by
// the partial derivative. The same function serves both modes. A real
// derivative is made complex first if the op has a complex operand or result,
// and the real part is taken where a real one is wanted. Nothing is conjugated,
// as in JAX.
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Rules/Rules.h"
#include "Builders/Number.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
/// The op's first two operands (null if absent) and its result.
struct Primals {
  Number x, y, r;
};

using Partial = Number (*)(const Primals &, Number);
/// A function for each operand, or null where the derivative is zero.
using Partials = std::array<Partial, 3>;
} // namespace

//===----------------------------------------------------------------------===//
// Formulas
//===----------------------------------------------------------------------===//

static Number root(Number x) { return x.apply<math::SqrtOp>(); }
static Number square(Number x) { return x * x; }
/// Returns a scale for `x` and `y` so their squares do not over- or underflow.
static Number getScale(Number x, Number y) {
  const llvm::fltSemantics &format =
      cast<FloatType>(x.value.getType()).getFloatSemantics();
  double bound = std::ldexp(1, APFloat::semanticsMaxExponent(format) / 3);
  Number first = x.apply<math::AbsFOp>();
  Number size = first.apply<arith::MaximumFOp>(y.apply<math::AbsFOp>());
  Number scale = x.like(1).unless(size > bound, 1 / (bound * bound));
  return scale.unless(size < 1 / bound, bound * bound);
}
/// Returns x / (x² + y²).
static Number overSquares(Number x, Number y) {
  if (x.isComplex()) {
    Number first = square(x);
    return x / (first + square(y));
  }
  Number scale = getScale(x, y);
  Number u = x * scale, v = y * scale, first = square(u);
  return u / (first + square(v)) * scale;
}
/// Returns t / √(x² + 1).
static Number overHypotenuse(Number t, Number x) {
  Number scale = getScale(x, x.like(1)), first = square(x * scale);
  return t / root(first + square(scale)) * scale;
}
/// Returns √(x² - 1).
static Number rootOfSquareLessOne(Number x) {
  Number below = root(x + -1);
  return below * root(x + 1);
}
/// Returns 1 - x², without cancellation near 1.
static Number oneLessSquare(Number x) {
  Number below = x.like(1) - x;
  return below * (x + 1);
}
static Number gaussian(Number x) {
  return (-square(x)).apply<math::ExpOp>() * (2 * llvm::numbers::inv_sqrtpi);
}

static Number timesI(Number z) {
  Number re = z.apply<complex::ReOp>(), im = z.apply<complex::ImOp>();
  return makeComplex(-im, re);
}
/// The derivative of |z|, which is taken to be 0 at 0.
static Number ofModulus(const Primals &s, Number t) {
  Number length = s.r.unless(s.r.isZero(), 1);
  Number re = s.x.apply<complex::ReOp>() / length;
  return t * makeComplex(re, -s.x.apply<complex::ImOp>() / length);
}

static Number byBase(const Primals &s, Number t) {
  // x^0 is constant, even at 0.
  Value isBaseZero = s.x.isZero();
  Number exponent = (s.y + -1).unless(t.b->both(isBaseZero, s.y.isZero()), 0);
  Number scaled = t * s.y;
  return scaled * s.x.apply<math::PowFOp, complex::PowOp>(exponent);
}
static Number byExponent(const Primals &s, Number t) {
  Number scaled = t * s.r;
  return scaled *
         s.x.unless(s.x.isZero(), 1).apply<math::LogOp, complex::LogOp>();
}
template <typename OpT>
static Number byBaseOfIntegerPower(const Primals &s, Number t) {
  TensorBuilder &b = *t.b;
  Value n = s.y.value, zero = b.constant(n.getType(), 0);
  Value lower = b.sub(n, b.constant(n.getType(), 1));
  Value power = OpT::create(b, s.x.value, b.select(b.eq(n, zero), zero, lower));
  Number scaled = t * t.with(b.convert(n, t.value.getType()));
  return scaled * t.with(power);
}

template <bool IsFirst>
static Number ofExtremum(const Primals &s, Number t) {
  Value own = buildIsTie(*t.b, (IsFirst ? s.x : s.y).value, s.r.value);
  if (isMask(t.value))
    return t.with(t.b->both(own, t.value));
  Value other = buildIsTie(*t.b, (IsFirst ? s.y : s.x).value, s.r.value);
  Number share = s.r.like(1).unless(other, 0.5);
  return t.with(applyMask(*t.b, (t * share).value, own));
}

#define PARTIAL(...)                                                           \
  +[]([[maybe_unused]] const Primals &s, Number t) -> Number {                 \
    return __VA_ARGS__;                                                        \
  }

static llvm::StringMap<Partials> makeTable() {
  llvm::StringMap<Partials> table;
  auto add = [&](ArrayRef<StringRef> names, Partials partials) {
    for (StringRef name : names)
      table[name] = partials;
  };
  using namespace llvm::numbers;

  add({"math.ceil", "math.floor", "math.round", "math.roundeven", "math.trunc"},
      {});
  add({"arith.extf", "arith.truncf", "complex.re"}, {PARTIAL(t)});
  add({"arith.negf", "complex.neg"}, {PARTIAL(-t)});
  add({"arith.addf", "complex.add"}, {PARTIAL(t), PARTIAL(t)});
  add({"arith.subf", "complex.sub"}, {PARTIAL(t), PARTIAL(-t)});
  add({"arith.mulf", "complex.mul"}, {PARTIAL(t * s.y), PARTIAL(t * s.x)});
  add({"arith.divf", "complex.div"},
      {PARTIAL(t / s.y), PARTIAL(-(t * s.r / s.y))});
  add({"arith.remf"},
      {PARTIAL(t),
       PARTIAL(t * ((s.r - s.x) / s.y).apply<math::RoundEvenOp>())});
  add({"math.fma"}, {PARTIAL(t * s.y), PARTIAL(t * s.x), PARTIAL(t)});

  add({"arith.select"},
      {nullptr, PARTIAL(t.onlyIf(s.x.value)), PARTIAL(t.unless(s.x.value, 0))});
  add({"arith.maximumf", "arith.maxnumf", "arith.minimumf", "arith.minnumf"},
      {ofExtremum<true>, ofExtremum<false>});
  add({"math.absf"}, {PARTIAL((t * unitSign(s.x)).unless(s.x.isZero(), 0))});
  add({"math.copysign"}, {PARTIAL(t * unitSign(s.x) * unitSign(s.y))});

  add({"math.sqrt", "complex.sqrt"}, {PARTIAL(t / (s.r + s.r))});
  add({"math.rsqrt", "complex.rsqrt"}, {PARTIAL(t * (s.r / s.x * -0.5))});
  add({"math.cbrt"}, {PARTIAL(t / (square(s.r) * 3))});
  add({"math.powf", "complex.pow"}, {byBase, byExponent});
  add({"math.fpowi"}, {byBaseOfIntegerPower<math::FPowIOp>});
  add({"math.exp", "complex.exp"}, {PARTIAL(t * s.r)});
  add({"math.exp2"}, {PARTIAL(t * (s.r * ln2))});
  add({"math.expm1", "complex.expm1"},
      {PARTIAL(t * s.x.apply<math::ExpOp, complex::ExpOp>())});
  add({"math.log", "complex.log"}, {PARTIAL(t / s.x)});
  add({"math.log2"}, {PARTIAL(t / (s.x * ln2))});
  add({"math.log10"}, {PARTIAL(t / (s.x * ln10))});
  add({"math.log1p", "complex.log1p"}, {PARTIAL(t / (s.x + 1))});
  add({"math.erf"}, {PARTIAL(t * gaussian(s.x))});
  add({"math.erfc"}, {PARTIAL(t * -gaussian(s.x))});

  add({"math.sin", "complex.sin"},
      {PARTIAL(t * s.x.apply<math::CosOp, complex::CosOp>())});
  add({"math.cos", "complex.cos"},
      {PARTIAL(t * -s.x.apply<math::SinOp, complex::SinOp>())});
  add({"math.tan", "complex.tan"}, {PARTIAL(t * (square(s.r) + 1))});
  add({"math.asin"}, {PARTIAL(t / root(oneLessSquare(s.x)))});
  add({"math.acos"}, {PARTIAL(t / -root(oneLessSquare(s.x)))});
  add({"math.atan"}, {PARTIAL(t / (square(s.x) + 1))});
  add({"math.atan2", "complex.atan2"}, {PARTIAL(t * overSquares(s.y, s.x)),
                                        PARTIAL(t * -overSquares(s.x, s.y))});
  add({"math.sinh"}, {PARTIAL(t * s.x.apply<math::CoshOp>())});
  add({"math.cosh"}, {PARTIAL(t * s.x.apply<math::SinhOp>())});
  add({"math.tanh", "complex.tanh"}, {PARTIAL(t * oneLessSquare(s.r))});
  add({"math.asinh"}, {PARTIAL(overHypotenuse(t, s.x))});
  add({"math.acosh"}, {PARTIAL(t / rootOfSquareLessOne(s.x))});
  add({"math.atanh"}, {PARTIAL(t / oneLessSquare(s.x))});

  add({"complex.create"}, {PARTIAL(t), PARTIAL(timesI(t))});
  add({"complex.im"}, {PARTIAL(-timesI(t))});
  add({"complex.conj"}, {PARTIAL(t.apply<complex::ConjOp>())});
  add({"complex.abs"}, {ofModulus});
  add({"complex.angle"}, {PARTIAL(-timesI(t) / s.x)});
  return table;
}

#undef PARTIAL

static const llvm::StringMap<Partials> &getTable() {
  static const llvm::StringMap<Partials> table = makeTable();
  return table;
}

//===----------------------------------------------------------------------===//
// The rule
//===----------------------------------------------------------------------===//

static Partial getPartial(OpOperand &operand) {
  return getTable().at(
      operand.getOwner()->getName().getStringRef())[operand.getOperandNumber()];
}

/// The chain rule: returns `derivative`, whose mask is `mask`, times the
/// partial derivative by `operand`. The product is a derivative of `target`.
static Value chain(TensorBuilder &b, OpOperand &operand, Value derivative,
                   Value mask, Value target) {
  Operation *op = operand.getOwner();
  auto get = [&](unsigned i) {
    return Number{&b, i < op->getNumOperands() ? widen(b, op->getOperand(i))
                                               : Value()};
  };
  Type type = getLayerType(Layer::Numbers, target.getType());
  if (isa<ComplexType>(type))
    derivative = b.convert(derivative, type);
  Primals primals = {get(0), get(1), {&b, widen(b, op->getResult(0))}};
  Value term =
      b.convert(getPartial(operand)(primals, {&b, derivative}).value, type);
  return preservesZeros(op) ? term : applyMask(b, term, mask);
}

/// The chain rule for a mask, between `operand` and the result. Null is all
/// true.
static Value chainMask(TensorBuilder &b, OpOperand &operand, Value mask) {
  Operation *op = operand.getOwner();
  if (!mask)
    mask = b.boolean(true);
  if (!isSelectLike(op))
    return mask;
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return b.both(&operand == &select.getTrueValueMutable()
                      ? select.getCondition()
                      : b.logicalNot(select.getCondition()),
                  mask);
  Value tie = buildTie(b, operand.get(), op->getResult(0));
  return buildShare(b, mask, tie, tie);
}

namespace {
/// Handles only scalars: elementwise ops on tensors are `linalg` ops by now.
struct ScalarRule : Rule<ScalarRule, DifferentiableOpInterface> {
  void getDependencies(Operation *op, AddDependency add) const {
    for (OpOperand &operand : op->getOpOperands())
      if (getPartial(operand))
        add(operand.get(), op->getResult(0));
  }

  static LogicalResult pushForward(Operation *op, TensorBuilder &b,
                                   Tangents &tangents) {
    Value result = op->getResult(0);
    for (Layer layer : tangents.getLayers(result)) {
      Value sum;
      for (OpOperand &operand : op->getOpOperands()) {
        if (!getPartial(operand) || !tangents.hasTangent(operand.get()))
          continue;
        Value mask = tangents.getMask(operand.get());
        Value term = layer == Layer::Mask
                         ? chainMask(b, operand, mask)
                         : chain(b, operand, tangents.get(layer, operand.get()),
                                 mask, result);
        sum = sum ? addArrays(b, sum, term) : term;
      }
      if (sum)
        tangents.set(layer, result, sum);
    }
    return success();
  }

  static LogicalResult pullBack(Operation *op, TensorBuilder &b,
                                Adjoints &adjoints) {
    Value adjoint = adjoints.get(Layer::Numbers, op->getResult(0));
    Value mask = adjoints.getMask(op->getResult(0));
    for (OpOperand &operand : op->getOpOperands()) {
      if (!getPartial(operand))
        continue;
      for (Layer layer : adjoints.getLayers(operand.get()))
        adjoints.add(layer, operand.get(),
                     layer == Layer::Mask
                         ? chainMask(b, operand, mask)
                         : chain(b, operand, adjoint, mask, operand.get()));
    }
    return success();
  }
};
} // namespace

template <typename DialectT>
static void attachScalarRules(MLIRContext *context, DialectT *dialect) {
  for (RegisteredOperationName name : context->getRegisteredOperations())
    if (&name.getDialect() == dialect &&
        getTable().contains(name.getStringRef()))
      name.attachInterface<ScalarRule>();
}

void iu::registerScalarRules(DialectRegistry &registry) {
  registry.addExtension(attachScalarRules<arith::ArithDialect>);
  registry.addExtension(attachScalarRules<complex::ComplexDialect>);
  registry.addExtension(attachScalarRules<math::MathDialect>);
}
