//===- SparseSteps.cpp - Gradient steps that touch only what was read -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The gradient of reads is a tensor of zeros with `adjoint` additions. This
// pass rewrites `table - rate * gradient` to list the added terms, sum them by
// row, and update only those rows. The result equals that of the dense step.
//
//===----------------------------------------------------------------------===//

#include "IR/Cause.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Simplify/Accumulation.h"
#include "Transforms/Simplify/Algebra.h"
#include "Transforms/Simplify/Simplify.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SPARSESTEPSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;

static bool isElementwise(LinalgOp op) {
  return op && op.hasPureTensorSemantics() && op->getNumResults() == 1 &&
         op.isAllParallelLoops() && !op.hasIndexSemantics() &&
         op.getIndexingMapsArray().back().isIdentity() &&
         isMemoryEffectFree(op);
}

static Value getYielded(LinalgOp op) {
  return op.getBlock()->back().getOperand(0);
}

/// Returns the operand of `op` whose block argument is `value`, or null.
static OpOperand *getOperandOf(Value value, LinalgOp op) {
  auto argument = dyn_cast<BlockArgument>(value);
  return argument && argument.getOwner() == op.getBlock()
             ? op.getMatchingOpOperand(argument)
             : nullptr;
}

/// Like `getOperandOf`, but only for an operand with an identity indexing map.
static OpOperand *getAlignedOperand(Value value, LinalgOp op) {
  OpOperand *operand = getOperandOf(value, op);
  return operand && op.getMatchingIndexingMap(operand).isIdentity() ? operand
                                                                    : nullptr;
}

/// Clones the op that defines `value`, and folds real arithmetic. Upstream's
/// folds of complex numbers disregard the sign of zero.
static Value rebuild(IndexBuilder &b, Value value, IRMapping &mapping) {
  auto result = cast<OpResult>(value);
  Operation *clone = b.clone(*result.getOwner(), mapping);
  SmallVector<Value> folded;
  if (!isa<arith::ArithDialect>(clone->getDialect()) ||
      failed(b.tryFold(clone, folded)) || folded.empty())
    return clone->getResult(result.getResultNumber());
  clone->erase();
  return folded[result.getResultNumber()];
}

//===----------------------------------------------------------------------===//
// Factors
//===----------------------------------------------------------------------===//

/// Returns whether `value`, in the body of `op`, is the same at every point.
static bool isInvariant(Value value, LinalgOp op) {
  if (value.getParentBlock() != op.getBlock())
    return true;
  if (OpOperand *operand = getOperandOf(value, op))
    return isUniform(operand->get());
  Operation *step = value.getDefiningOp();
  return isPure(step) && step->getNumRegions() == 0 &&
         llvm::all_of(step->getOperands(),
                      [&](Value operand) { return isInvariant(operand, op); });
}

static Value buildInvariant(IndexBuilder &b, Value value, LinalgOp op) {
  if (value.getParentBlock() != op.getBlock())
    return value;
  if (OpOperand *operand = getOperandOf(value, op))
    return buildScalar(b, operand->get());
  IRMapping mapping;
  for (Value operand : value.getDefiningOp()->getOperands())
    mapping.map(operand, buildInvariant(b, operand, op));
  return rebuild(b, value, mapping);
}

//===----------------------------------------------------------------------===//
// The formula of a step
//===----------------------------------------------------------------------===//

namespace {
/// The scalar ops of a step, such as `old - rate * slope`, for one element.
class Formula {
public:
  /// `side` says which operand of the final add or subtract is the table's.
  LogicalResult match(LinalgOp op, unsigned side);
  /// Builds the invariant factors, such as `rate`, outside the linalg ops.
  void buildFactors(IndexBuilder &b);
  /// Builds the new element from the table's `old` and the gradient's `slope`.
  Value apply(TensorBuilder &b, Value old, Value slope) const;

  OpOperand *table = nullptr, *gradient = nullptr;

private:
  LogicalResult matchMultiple(Value element, LinalgOp op);

  /// For each op, last first, the operand that depends on the gradient.
  SmallVector<OpOperand *> steps;
  /// The operand of the sum that comes from the table.
  OpOperand *addend = nullptr;
  IRMapping factors;
};
} // namespace

static bool isUsedOnlyBy(Value tensor, Operation *op) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    return user == op || isa<tensor::DimOp>(user);
  });
}

LogicalResult Formula::matchMultiple(Value element, LinalgOp op) {
  if (OpOperand *operand = getAlignedOperand(element, op)) {
    gradient = operand;
    auto producer = operand->get().getDefiningOp<LinalgOp>();
    if (!isElementwise(producer))
      return success();
    return isUsedOnlyBy(operand->get(), op)
               ? matchMultiple(getYielded(producer), producer)
               : failure();
  }

  Operation *step = element.getDefiningOp();
  if (!step || step->getBlock() != op.getBlock())
    return failure();
  bool isProduct = isa<arith::MulFOp, complex::MulOp>(step);
  unsigned varying = isProduct && isInvariant(step->getOperand(0), op);
  bool isLinear =
      isProduct || isa<arith::DivFOp>(step)
          ? isInvariant(step->getOperand(1 - varying), op)
          : isa<arith::ExtFOp, arith::NegFOp, arith::TruncFOp, complex::NegOp>(
                step);
  if (!isLinear)
    return failure();
  steps.push_back(&step->getOpOperand(varying));
  return matchMultiple(step->getOperand(varying), op);
}

LogicalResult Formula::match(LinalgOp op, unsigned side) {
  Operation *sum = getYielded(op).getDefiningOp();
  if (isa_and_present<arith::TruncFOp>(sum)) {
    steps.push_back(&sum->getOpOperand(0));
    sum = sum->getOperand(0).getDefiningOp();
  }
  if (!isa_and_present<arith::AddFOp, complex::AddOp>(sum) &&
      (side != 0 || !isa_and_present<arith::SubFOp, complex::SubOp>(sum)))
    return failure();
  addend = &sum->getOpOperand(side);
  Value old = addend->get();
  if (auto widened = old.getDefiningOp<arith::ExtFOp>())
    old = widened.getIn();
  table = getAlignedOperand(old, op);
  steps.push_back(&sum->getOpOperand(1 - side));
  if (!table || failed(matchMultiple(steps.back()->get(), op)))
    return failure();
  return success(table->get().getType() == op->getResultTypes().front() &&
                 getStaticShape(table->get()) ==
                     getStaticShape(gradient->get()) &&
                 gradient->getOwner()->getBlock() == op->getBlock());
}

void Formula::buildFactors(IndexBuilder &b) {
  for (OpOperand *step : steps) {
    Operation *op = step->getOwner();
    if (op->getNumOperands() == 1 || op == addend->getOwner())
      continue;
    Value factor = op->getOperand(1 - step->getOperandNumber());
    factors.map(factor,
                buildInvariant(b, factor, cast<LinalgOp>(op->getParentOp())));
  }
}

Value Formula::apply(TensorBuilder &b, Value old, Value slope) const {
  IRMapping mapping = factors;
  Type wide = addend->get().getType();
  mapping.map(addend->get(), old.getType() == wide
                                 ? old
                                 : b.createOrFold<arith::ExtFOp>(wide, old));
  Value element = b.convert(slope, steps.back()->get().getType());
  for (OpOperand *step : llvm::reverse(steps)) {
    mapping.map(step->get(), element);
    element = rebuild(b, step->getOwner()->getResult(0), mapping);
  }
  return element;
}

//===----------------------------------------------------------------------===//
// The step
//===----------------------------------------------------------------------===//

/// Builds a test of whether the formula gives NaN for a zero gradient, as it
/// does with an infinite factor.
static Value buildMakesNaN(TensorBuilder &b, const Formula &formula,
                           Value zero) {
  Value result = formula.apply(
      b, b.constant(getElementTypeOrSelf(formula.table->get()), 0), zero);
  Value real = result, imaginary = result;
  if (isa<ComplexType>(result.getType())) {
    real = complex::ReOp::create(b, result);
    imaginary = complex::ImOp::create(b, result);
  }
  return b.createOrFold<arith::CmpFOp>(arith::CmpFPredicate::UNO, real,
                                       imaginary);
}

/// Returns the table after the step, given the summed terms of the gradient.
static Value buildStep(TensorBuilder &b, const Formula &formula,
                       const Terms &sums) {
  Value table = formula.table->get();
  Value zero = b.constant(getElementTypeOrSelf(formula.gradient->get()), 0);
  Value makesNaN = buildMakesNaN(b, formula, zero);
  Access rows = sums.getRows(b, table);
  auto stepRows = [&] {
    return b.map({rows.read(b, table), sums.values},
                 [&](ValueRange x) { return formula.apply(b, x[0], x[1]); });
  };
  auto buildSparse = [&] { return rows.set(b, table, stepRows()); };
  // With an infinite or NaN rate, the rows without a term become NaN too. The
  // new rows are then computed first, since the whole table is overwritten.
  auto buildWhole = [&] {
    Value stepped = stepRows();
    Value stop = b.select(makesNaN, b.getSize(table, 0), 0);
    auto rest =
        ApplyOp::create(b, table, {SubscriptItem::slice({}, stop)}, Value());
    b.fillRegion(rest.getBody(), getElementTypeOrSelf(table),
                 [&](ValueRange old) {
                   YieldOp::create(b, formula.apply(b, old.front(), zero));
                 });
    return rows.set(b, rest, stepped);
  };

  if (matchPattern(makesNaN, m_Zero()))
    return buildSparse();
  return scf::IfOp::create(
             b, makesNaN,
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(b, buildWhole());
             },
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(b, buildSparse());
             })
      .getResult(0);
}

static LogicalResult makeSparse(LinalgOp op, unsigned side) {
  Formula formula;
  if (failed(formula.match(op, side)))
    return failure();
  FailureOr<Accumulation> accumulation = Accumulation::match(*formula.gradient);
  if (failed(accumulation))
    return failure();
  if (!accumulation->isSparse()) {
    // The step stays dense, and writes into the table, which may be donated.
    if (!op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)))
      op.setDpsInitOperand(0, formula.table->get());
    return success();
  }

  Terms terms = std::move(*accumulation).takeTerms();
  Value table = formula.table->get();
  TensorBuilder b(op);
  for (auto [size, other] :
       llvm::zip_equal(b.getSizes(table), b.getSizes(formula.gradient->get())))
    setCause(b.check(b.eq(size, other), FailureKind::Value,
                     "operands of sizes {} and {} do not match", {size, other}),
             kOperandSizesCause);
  formula.buildFactors(b);
  replaceAndPrune(op, buildStep(b, formula, terms.sumByKey(b)));
  return success();
}

namespace {
struct SparseStepsPass : iu::impl::SparseStepsPassBase<SparseStepsPass> {
  void runOnOperation() override {
    unifyShapes(getOperation());
    // A rewrite erases only ops that the walk has passed.
    getOperation()->walk([](LinalgOp op) {
      if (isElementwise(op) && failed(makeSparse(op, /*side=*/0)))
        (void)makeSparse(op, /*side=*/1);
    });
  }
};
} // namespace
