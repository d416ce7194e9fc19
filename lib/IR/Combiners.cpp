//===- Combiners.cpp - The arithmetic of each update ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/Arithmetic.h"
#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace mlir::iu;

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
  return buildQuotient(b, old, value, hasFlag(Flags::Unsigned));
}

Value PowOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return buildPower(b, old, value, hasFlag(Flags::Unsigned));
}

Value MinOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return buildExtremum<arith::MinSIOp, arith::MinUIOp, arith::MinimumFOp>(
      b, old, value, hasFlag(Flags::Unsigned));
}

Value MaxOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return buildExtremum<arith::MaxSIOp, arith::MaxUIOp, arith::MaximumFOp>(
      b, old, value, hasFlag(Flags::Unsigned));
}

Value AndOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return arith::AndIOp::create(b, old, value);
}

Value OrOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return arith::OrIOp::create(b, old, value);
}

Value XorOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  return arith::XOrIOp::create(b, old, value);
}

Value ApplyOp::buildCombiner(ImplicitLocOpBuilder &b, Value old, Value value) {
  SmallVector<Value, 2> arguments = {old};
  if (value)
    arguments.push_back(value);
  return cloneBody(b, getBody().front(), arguments).front();
}
