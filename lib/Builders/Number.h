//===- Number.h - Formulas on floats and complex numbers ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BUILDERS_NUMBER_H
#define INDEXEDUPDATE_LIB_BUILDERS_NUMBER_H

#include "Builders/TensorBuilder.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::iu {

/// A float or complex scalar, with operators that build ops.
struct Number {
  bool isComplex() const { return isa<ComplexType>(value.getType()); }
  Number with(Value other) const { return {b, other}; }
  Number like(double number) const {
    return with(b->constant(value.getType(), number));
  }

  template <typename RealOp, typename ComplexOp = RealOp, typename... Others>
  Number apply(Others... others) const {
    if (isComplex())
      return with(ComplexOp::create(*b, value, others.value...));
    return with(RealOp::create(*b, value, others.value...));
  }
  Value isZero() const {
    Number zero = like(0);
    if (isComplex())
      return complex::EqualOp::create(*b, value, zero.value);
    return arith::CmpFOp::create(*b, arith::CmpFPredicate::OEQ, value,
                                 zero.value);
  }
  /// Returns `replacement` if `condition` holds, and otherwise this number.
  Number unless(Value condition, Number replacement) const {
    return with(b->select(condition, replacement.value, value));
  }
  Number unless(Value condition, double replacement) const {
    return unless(condition, like(replacement));
  }
  Number onlyIf(Value condition) const {
    return with(b->select(condition, value, like(0).value));
  }

  Value operator<(double y) const {
    return arith::CmpFOp::create(*b, arith::CmpFPredicate::OLT, value,
                                 like(y).value);
  }
  Value operator>(double y) const {
    return arith::CmpFOp::create(*b, arith::CmpFPredicate::OGT, value,
                                 like(y).value);
  }

  Number operator-() const { return with(b->negateNumber(value)); }
  Number operator+(Number y) const {
    return with(b->addNumbers(value, y.value));
  }
  Number operator-(Number y) const {
    return apply<arith::SubFOp, complex::SubOp>(y);
  }
  Number operator*(Number y) const {
    return apply<arith::MulFOp, complex::MulOp>(y);
  }
  Number operator/(Number y) const {
    return apply<arith::DivFOp, complex::DivOp>(y);
  }
  Number operator+(double y) const { return *this + like(y); }
  Number operator*(double y) const { return *this * like(y); }

  TensorBuilder *b;
  Value value;
};

/// Returns `copysign(1, x)`.
inline Number unitSign(Number x) {
  return x.like(1).apply<math::CopySignOp>(x);
}

inline Number makeComplex(Number re, Number im) {
  return re.with(complex::CreateOp::create(
      *re.b, ComplexType::get(re.value.getType()), re.value, im.value));
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_BUILDERS_NUMBER_H
