//===- Background.cpp - What the unlisted rows hold -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/Background.h"

#include "IR/Values.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

Background Background::getDense(TensorBuilder &b, Value tensor) {
  return {Kept, b.constant(getElementTypeOrSelf(tensor), 0), b.boolean(true),
          tensor};
}

/// Folds the new `op` if it is real arithmetic. Upstream's folds of complex
/// numbers disregard the sign of zero.
static Value fold(TensorBuilder &b, Operation *op) {
  SmallVector<Value> folded;
  if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
      failed(b.tryFold(op, folded)) || folded.empty())
    return op->getResult(0);
  op->erase();
  return folded.front();
}

static Value buildEqual(TensorBuilder &b, Value x, Value y) {
  if (isa<ComplexType>(x.getType()))
    return complex::EqualOp::create(b, x, y);
  if (x.getType().isFloat())
    return b.createOrFold<arith::CmpFOp>(arith::CmpFPredicate::OEQ, x, y);
  return b.eq(x, y);
}

//===----------------------------------------------------------------------===//
// Scalar ops
//===----------------------------------------------------------------------===//

namespace {
/// Finds the background of each scalar in the body of a linalg op.
class Propagation {
public:
  Propagation(TensorBuilder &b, Block &body, DenseMap<Value, Background> known)
      : b(b), body(body), known(std::move(known)) {}

  void visit(Operation *op);
  Background get(Value scalar);

private:
  Value buildSample(Operation *op);
  Value buildIs(const Background &x, double number);

  // The rules. Each gives a kind, a condition and a base.
  Background applyRule(Operation *op, Value sample);
  Background choose(arith::SelectOp op);
  Background keep(Operation *op, const Background &old, const Background &by);
  Background vanish(Operation *op, Value sample, const Background &zero);

  TensorBuilder &b;
  Block &body;
  DenseMap<Value, Background> known;
};
} // namespace

Background Propagation::get(Value scalar) {
  return scalar.getParentBlock() == &body ? known.lookup(scalar)
                                          : Background::getUniform(b, scalar);
}

Value Propagation::buildSample(Operation *op) {
  IRMapping mapping;
  for (Value input : getInputs(op)) {
    Value sample = get(input).sample;
    if (!sample)
      return nullptr;
    mapping.map(input, sample);
  }
  return isPure(op) ? fold(b, b.clone(*op, mapping)) : nullptr;
}

/// Builds the condition under which each element of `x` is `number`, or NaN.
Value Propagation::buildIs(const Background &x, double number) {
  return b.both(
      x.condition,
      buildEqual(b, x.sample, b.constant(x.sample.getType(), number)));
}

/// Returns whether a factor is meant to be 1, and not 0, for a zero gradient.
static bool isMeantToBeOne(Value factor) {
  auto isOne = [](Value x) { return matchPattern(x, m_OneFloat()); };
  Operation *op = factor.getDefiningOp();
  return isOne(factor) || isa_and_present<math::ExpOp>(op) ||
         (isa_and_present<arith::AddFOp, arith::SubFOp>(op) &&
          llvm::any_of(op->getOperands(), isOne));
}

/// Returns whether `op` gives NaN for NaN, and equal results for -0 and +0. Of
/// a division this is true only in the dividend.
static bool keepsNaN(Operation *op) {
  return isa<arith::AddFOp, arith::DivFOp, arith::ExtFOp, arith::MaximumFOp,
             arith::MinimumFOp, arith::MulFOp, arith::NegFOp, arith::SubFOp,
             arith::TruncFOp, complex::AddOp, complex::DivOp, complex::MulOp,
             complex::NegOp, complex::SubOp, math::AbsFOp, math::ExpOp,
             math::SqrtOp, math::TanhOp>(op);
}

Background Propagation::choose(arith::SelectOp op) {
  Background test = get(op.getCondition());
  Background x = get(op.getTrueValue()), y = get(op.getFalseValue());
  bool areAlike = (x.isScalar() && y.isScalar()) ||
                  (x.kind == Background::Kept && x.base == y.base);
  Background result = {std::max(x.kind, y.kind), nullptr, nullptr, x.base};
  if (test.kind != Background::Uniform) {
    if (!areAlike)
      return {};
    result.condition = b.both(x.condition, y.condition);
    if (x.isScalar() && !areEqual(x.sample, y.sample)) {
      result.kind = Background::NearlyUniform;
      result.condition =
          b.both(result.condition, buildEqual(b, x.sample, y.sample));
    }
    return result;
  }

  if (matchPattern(test.sample, m_Constant()))
    return isKnownTrue(test.sample) ? x : y;
  if (areAlike) {
    result.condition = b.select(test.sample, x.condition, y.condition);
    return result;
  }
  // `where(g != 0, new, old)` is expected to take the side that is known.
  bool takesTrue = y.kind == Background::Unknown;
  if (!test.isFromGradient || takesTrue == (x.kind == Background::Unknown))
    return {};
  result = takesTrue ? x : y;
  result.kind = std::max(result.kind, Background::NearlyUniform);
  result.condition = b.both(
      result.condition, takesTrue ? test.sample : b.logicalNot(test.sample));
  return result;
}

/// The rule for `old + 0` and `old * 1`.
Background Propagation::keep(Operation *op, const Background &old,
                             const Background &by) {
  bool adds = isa<arith::AddFOp, arith::AddIOp, arith::OrIOp, arith::SubFOp,
                  arith::SubIOp, complex::AddOp, complex::SubOp>(op);
  bool scales =
      isa<arith::DivFOp, arith::MulFOp>(op) && isMeantToBeOne(by.sample);
  if (old.kind != Background::Kept || !(adds || scales))
    return {};
  return {Background::Kept, nullptr,
          b.both(old.condition, buildIs(by, adds ? 0 : 1)), old.base};
}

/// The rule for `0 * x` and `0 / x`, which are zero or NaN whatever `x` is. The
/// condition rules out a NaN that scalars cause, as in `0 / (sqrt(x) + 0)`.
Background Propagation::vanish(Operation *op, Value sample,
                               const Background &zero) {
  if (!isa<arith::DivFOp, arith::MulFOp, complex::DivOp, complex::MulOp>(op))
    return {};
  Background result = {Background::NearlyUniform, sample, buildIs(zero, 0)};
  result.condition = buildIs(result, 0);
  if (auto division = dyn_cast<arith::DivFOp>(op)) {
    Value isPositive = b.createOrFold<arith::CmpFOp>(
        arith::CmpFPredicate::OGT, get(division.getRhs()).sample,
        b.constant(sample.getType(), 0));
    result.condition = b.both(result.condition, isPositive);
  }
  return result;
}

Background Propagation::applyRule(Operation *op, Value sample) {
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return choose(select);
  auto isUniform = [&](Value x) { return get(x).kind == Background::Uniform; };
  if (llvm::all_of(getInputs(op), isUniform))
    return Background::getUniform(b, sample);
  if (op->getNumRegions() != 0 || op->getNumOperands() > 2)
    return {};

  Background x = get(op->getOperand(0)), y = get(op->getOperands().back());
  bool divides = isa<arith::DivFOp, complex::DivOp>(op);
  if (x.isScalar() && y.isScalar()) {
    if (!keepsNaN(op) || (divides && y.kind != Background::Uniform))
      return {};
    return {Background::NearlyUniform, nullptr,
            b.both(x.condition, y.condition)};
  }
  if (x.kind == Background::Kept && isa<arith::ExtFOp, arith::TruncFOp>(op)) {
    Type from = getElementTypeOrSelf(x.base), to = sample.getType();
    bool isExact =
        from == to || from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth();
    return isExact ? x : Background();
  }

  auto isGradient = [](const Background &side) {
    return side.isScalar() && side.isFromGradient;
  };
  bool commutes = isa<arith::AddFOp, arith::AddIOp, arith::MulFOp, arith::OrIOp,
                      complex::AddOp, complex::MulOp>(op);
  if (isGradient(x) && commutes)
    std::swap(x, y);
  if (isGradient(y)) {
    Background kept = keep(op, x, y);
    return kept.kind == Background::Kept || !commutes ? kept
                                                      : vanish(op, sample, y);
  }
  return isGradient(x) ? vanish(op, sample, x) : Background();
}

void Propagation::visit(Operation *op) {
  Value sample = op->getNumResults() == 1 ? buildSample(op) : nullptr;
  if (!sample)
    return;
  Background result = applyRule(op, sample);
  if (result.condition && matchPattern(result.condition, m_Zero()))
    result = {};
  result.sample = sample;
  result.isFromGradient = llvm::any_of(
      getInputs(op), [&](Value x) { return get(x).isFromGradient; });
  known[op->getResult(0)] = result;
}

Background iu::findBackground(TensorBuilder &b, Block &body, Value value,
                              DenseMap<Value, Background> known) {
  Propagation propagation(b, body, std::move(known));
  for (Operation &op : body.without_terminator())
    propagation.visit(&op);
  return propagation.get(value);
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

static bool isSum(Operation *combiner) {
  return isa<arith::AddFOp, arith::AddIOp, complex::AddOp>(combiner);
}

bool iu::isRepeatable(Operation *combiner) {
  return isSum(combiner) ||
         isa<arith::AndIOp, arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp,
             arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp, arith::OrIOp>(
             combiner);
}

static Value buildMultiple(TensorBuilder &b, Value term, Value times) {
  Type type = term.getType(), wide = b.getF64Type();
  if (type.isIntOrIndex())
    return b.mul(term, type.isIndex()
                           ? times
                           : b.createOrFold<arith::IndexCastOp>(type, times));
  if (isa<ComplexType>(type)) {
    Value real = buildMultiple(b, complex::ReOp::create(b, term), times);
    return complex::CreateOp::create(
        b, type, real, buildMultiple(b, complex::ImOp::create(b, term), times));
  }
  bool isNarrow = type.getIntOrFloatBitWidth() < 64;
  if (isNarrow)
    term = b.createOrFold<arith::ExtFOp>(wide, term);
  Value factor = b.createOrFold<arith::SIToFPOp>(
      term.getType(),
      b.createOrFold<arith::IndexCastOp>(b.getI64Type(), times));
  Value total = b.createOrFold<arith::MulFOp>(term, factor);
  return isNarrow ? b.createOrFold<arith::TruncFOp>(type, total) : total;
}

Value iu::buildRepeated(TensorBuilder &b, Operation *combiner, Value running,
                        Value term, Value times) {
  if (isSum(combiner))
    term = buildMultiple(b, term, times);
  Operation *step = b.clone(*combiner);
  step->setOperands({running, term});
  Value combined = fold(b, step);
  return b.select(b.eq(times, 0), running, combined);
}
