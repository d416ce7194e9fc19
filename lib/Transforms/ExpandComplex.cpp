//===- ExpandComplex.cpp - Complex arithmetic, part by part ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "Utils/Number.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Transforms/DialectConversion.h"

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

static void expandTrigonometry(Operation *op) {
  auto *formula = isa<complex::SinOp>(op)    ? sine
                  : isa<complex::CosOp>(op)  ? cosine
                  : isa<complex::TanOp>(op)  ? tangent
                  : isa<complex::TanhOp>(op) ? hyperbolicTangent
                                             : nullptr;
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
    getOperation()->walk(expandTrigonometry);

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
