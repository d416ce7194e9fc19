//===- ExpandComplex.cpp - Complex arithmetic, part by part ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "Utils/Number.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cfloat>

namespace mlir::iu {
#define GEN_PASS_DEF_EXPANDCOMPLEXPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

namespace {
struct Parts {
  Number re, im;
};
} // namespace

/// Multiplies, but keeps a zero even if the other factor has overflowed.
static Number stretch(Number circular, Number hyperbolic) {
  Value isZero = circular.isZero();
  return circular * hyperbolic.unless(isZero, unitSign(hyperbolic));
}

static Parts sine(Number x, Number y) {
  Number sin = x.apply<math::SinOp>(), cos = x.apply<math::CosOp>();
  return {stretch(sin, y.apply<math::CoshOp>()), cos * y.apply<math::SinhOp>()};
}

static Parts cosine(Number x, Number y) {
  Number sin = x.apply<math::SinOp>(), cos = x.apply<math::CosOp>();
  return {cos * y.apply<math::CoshOp>(),
          -stretch(sin, y.apply<math::SinhOp>())};
}

/// Kahan's formula, which does not cancel near the poles.
static Parts hyperbolicTangent(Number x, Number y) {
  Number tan = y.apply<math::TanOp>(), secant2 = tan * tan + 1;
  Number sinh = x.apply<math::SinhOp>(), cosh = x.apply<math::CoshOp>();
  Number scaled = secant2 * sinh, divisor = scaled * sinh + 1;
  Parts near = {scaled * cosh / divisor, tan / divisor};

  // Far from the imaginary axis, the divisor would overflow.
  Number distance = x.apply<math::AbsFOp>();
  Value isFar = distance > (x.value.getType().isF64() ? 22 : 11);
  Number decay = (distance * -2).apply<math::ExpOp>();
  return {near.re.unless(isFar, unitSign(x)),
          near.im.unless(isFar, tan * 4 / secant2 * decay)};
}

static Parts tangent(Number x, Number y) {
  Parts mirrored = hyperbolicTangent(y, x);
  return {mirrored.im, mirrored.re};
}

/// Unlike the polar form, this is exact on the axes.
static Parts squareRoot(Number x, Number y) {
  Number width = x.apply<math::AbsFOp>(), height = y.apply<math::AbsFOp>();
  double largest = x.value.getType().isF64() ? DBL_MAX : FLT_MAX;

  // The scale keeps the modulus finite and normal.
  Value isLarge = width + height > 1;
  Number scale = x.like(0x1p27).unless(isLarge, 0.5), scale2 = scale * scale;
  Number u = width * scale2, v = height * scale2;
  Number mean = (makeComplex(u, v).apply<complex::AbsOp>() + u) * 0.5;
  Number major = mean.apply<math::SqrtOp>() / scale;
  major = major.unless(width > largest, width);
  Number minor = height / (major * 2).unless(major.isZero(), 1);
  Value isSteep = height > largest;
  major = major.unless(isSteep, height);
  minor = minor.unless(isSteep, height);

  Value isLeft = x < 0;
  return {major.unless(isLeft, minor),
          minor.unless(isLeft, major).apply<math::CopySignOp>(y)};
}

static void expandFunction(Operation *op) {
  auto *formula = TypeSwitch<Operation *, Parts (*)(Number, Number)>(op)
                      .Case([](complex::CosOp) { return cosine; })
                      .Case([](complex::SinOp) { return sine; })
                      .Case([](complex::SqrtOp) { return squareRoot; })
                      .Case([](complex::TanOp) { return tangent; })
                      .Case([](complex::TanhOp) { return hyperbolicTangent; })
                      .Default(nullptr);
  if (!formula)
    return;
  TensorBuilder b(op);
  Number z = {&b, op->getOperand(0)};
  Number x = z.apply<complex::ReOp>(), y = z.apply<complex::ImOp>();
  Type part = x.value.getType();
  if (part.getIntOrFloatBitWidth() < 32)
    for (Number *narrow : {&x, &y})
      narrow->value = b.convert(narrow->value, b.getF32Type());
  Parts result = formula(x, y);
  for (Number *wide : {&result.re, &result.im})
    wide->value = b.convert(wide->value, part);
  IRRewriter(op).replaceOp(op, makeComplex(result.re, result.im).value);
}

namespace {
struct ExpandComplexPass : iu::impl::ExpandComplexPassBase<ExpandComplexPass> {
  void runOnOperation() override {
    getOperation()->walk(expandFunction);

    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (isa<complex::AddOp, complex::DivOp, complex::LogOp, complex::MulOp,
              complex::SubOp>(op))
        ops.push_back(op);
    });
    if (ops.empty())
      return;

    ConversionTarget target(getContext());
    target.addLegalDialect<arith::ArithDialect, math::MathDialect>();
    target.addLegalOp<complex::CreateOp, complex::ImOp, complex::ReOp>();
    RewritePatternSet patterns(&getContext());
    populateComplexToStandardConversionPatterns(patterns);
    ConversionConfig config;
    config.foldingMode = DialectConversionFoldingMode::Never;
    if (failed(applyFullConversion(ops, target, std::move(patterns), config)))
      signalPassFailure();
  }
};
} // namespace
