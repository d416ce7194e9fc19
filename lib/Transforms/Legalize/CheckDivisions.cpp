//===- CheckDivisions.cpp - Integer divisions that can fail ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Builders/LinalgBody.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CHECKDIVISIONSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

//===----------------------------------------------------------------------===//
// Which divisions are safe
//===----------------------------------------------------------------------===//

/// How many ops the search for a test of the divisor looks through.
static constexpr unsigned kMaxDepth = 6;

/// Adds the values that differ from `number` if `condition` is `outcome`.
static void addUnequal(Value condition, bool outcome, const APInt &number,
                       SmallVector<Value> &unequal,
                       unsigned depth = kMaxDepth) {
  Operation *op = condition.getDefiningOp();
  if (!op || depth == 0)
    return;
  if (outcome ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op))
    for (Value part : op->getOperands())
      addUnequal(part, outcome, number, unequal, depth - 1);
  auto test = dyn_cast<arith::CmpIOp>(op);
  APInt bound;
  if (test && matchPattern(test.getRhs(), m_ConstantInt(&bound)) &&
      bound.getBitWidth() == number.getBitWidth() &&
      arith::applyCmpPredicate(test.getPredicate(), number, bound) != outcome)
    unequal.push_back(test.getLhs());
}

/// Returns whether `value` may equal `number`, given that the values in
/// `unequal` do not.
static bool mayEqual(Value value, const APInt &number,
                     const SmallVector<Value> &unequal,
                     unsigned depth = kMaxDepth) {
  APInt known;
  if (matchPattern(value, m_ConstantInt(&known)))
    return known == number;
  if (llvm::is_contained(unequal, value))
    return false;
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0)
    return true;

  if (auto select = dyn_cast<arith::SelectOp>(op))
    return llvm::any_of(std::array{true, false}, [&](bool outcome) {
      SmallVector<Value> inArm = unequal;
      addUnequal(select.getCondition(), outcome, number, inArm);
      return mayEqual(outcome ? select.getTrueValue() : select.getFalseValue(),
                      number, inArm, depth - 1);
    });
  if (!isa<arith::MaxSIOp, arith::MaxUIOp, arith::OrIOp>(op))
    return true;
  return llvm::none_of(op->getOperands(), [&](Value operand) {
    if (!matchPattern(operand, m_ConstantInt(&known)))
      return false;
    if (isa<arith::OrIOp>(op))
      return !known.isSubsetOf(number);
    return isa<arith::MaxSIOp>(op) ? known.sgt(number) : known.ugt(number);
  });
}

/// Returns whether an operand of `op` may be `number` when `op` runs.
static bool mayEqual(Operation *op, unsigned operand, const APInt &number) {
  SmallVector<Value> unequal;
  for (Region *region = op->getParentRegion(); region;
       region = region->getParentRegion())
    if (auto branch = dyn_cast<scf::IfOp>(region->getParentOp()))
      addUnequal(branch.getCondition(), region == &branch.getThenRegion(),
                 number, unequal);
  return mayEqual(op->getOperand(operand), number, unequal);
}

static unsigned getWidth(Operation *op) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  return type.isIndex() ? IndexType::kInternalStorageBitWidth
                        : type.getIntOrFloatBitWidth();
}

static bool isSignedDivision(Operation *op) {
  return isa<arith::CeilDivSIOp, arith::DivSIOp, arith::FloorDivSIOp,
             arith::RemSIOp>(op);
}

static bool mayDivideByZero(Operation *op) {
  APInt zero = APInt::getZero(getWidth(op)), exponent;
  if (!isa<math::IPowIOp>(op))
    return mayEqual(op, 1, zero);
  return mayEqual(op, 0, zero) &&
         (!matchPattern(op->getOperand(1), m_ConstantInt(&exponent)) ||
          exponent.isNegative());
}

static bool mayOverflow(Operation *op) {
  return isSignedDivision(op) &&
         mayEqual(op, 1, APInt::getAllOnes(getWidth(op))) &&
         mayEqual(op, 0, APInt::getSignedMinValue(getWidth(op)));
}

static bool mayTrap(Operation *op) {
  return (isSignedDivision(op) || isa<arith::CeilDivUIOp, arith::DivUIOp,
                                      arith::RemUIOp, math::IPowIOp>(op)) &&
         !isTensor(op->getResult(0)) && getWidth(op) != 0 &&
         (mayDivideByZero(op) || mayOverflow(op));
}

//===----------------------------------------------------------------------===//
// One division
//===----------------------------------------------------------------------===//

namespace {
/// The conditions under which a division fails.
struct Faults {
  Value byZero, overflows;
};
} // namespace

static Value anyLane(IndexBuilder &b, Value condition) {
  auto type = dyn_cast<VectorType>(condition.getType());
  if (!type)
    return condition;
  return vector::ReductionOp::create(
      b, vector::CombiningKind::OR,
      vector::ShapeCastOp::create(
          b, VectorType::get(type.getNumElements(), b.getI1Type()), condition));
}

/// Makes `op` divide by 1 where it would trap, so that it may run before its
/// check. Returns the conditions that the check must report.
static Faults defuse(Operation *op) {
  IndexBuilder b(op);
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  unsigned width = getWidth(op);
  auto constant = [&](const APInt &number) -> Value {
    if (lhs.getType().isIndex())
      return b.index(number.getSExtValue());
    return createScalarOrSplatConstant(b, b.getLoc(), lhs.getType(), number);
  };
  bool isPower = isa<math::IPowIOp>(op);
  OpOperand &divisor = op->getOpOperand(isPower ? 0 : 1);
  auto avoid = [&](Value fault) {
    divisor.set(b.select(fault, constant(APInt(width, 1)), divisor.get()));
    return anyLane(b, fault);
  };

  Faults faults = {b.boolean(false), b.boolean(false)};
  bool testsOverflow = mayOverflow(op);
  if (mayDivideByZero(op)) {
    Value zero = constant(APInt::getZero(width));
    faults.byZero = avoid(isPower ? b.both(b.eq(lhs, zero), b.lt(rhs, zero))
                                  : b.eq(rhs, zero));
  }
  if (testsOverflow) {
    Value overflows =
        avoid(b.both(b.eq(lhs, constant(APInt::getSignedMinValue(width))),
                     b.eq(rhs, constant(APInt::getAllOnes(width)))));
    // `INT_MIN % -1` is 0, like `INT_MIN % 1`, and so is no error.
    if (!isa<arith::RemSIOp>(op))
      faults.overflows = overflows;
  }
  return faults;
}

static void check(IndexBuilder &b, const Faults &faults) {
  b.check(b.logicalNot(faults.byZero), FailureKind::Value,
          "integer division by zero");
  b.check(b.logicalNot(faults.overflows), FailureKind::Value,
          "integer overflow in the division of the lowest value by -1");
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// Returns whether `value` can be computed without running `kernel`. Adds the
/// ops of the body that `value` depends on to `slice`.
static bool addSlice(Value value, Operation *kernel,
                     DenseSet<Operation *> &slice) {
  Block &body = kernel->getRegion(0).front();
  if (value.getParentBlock() != &body)
    return true;
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto dense = dyn_cast<linalg::LinalgOp>(kernel);
    if (!dense)
      return true;
    OpOperand *operand = dense.getMatchingOpOperand(argument);
    return dense.isDpsInput(operand) ||
           dense.getMatchingIndexingMap(operand).isPermutation();
  }
  Operation *op = value.getDefiningOp();
  if (!slice.insert(op).second)
    return true;
  return (isa<linalg::IndexOp, tensor::DimOp, tensor::ExtractOp>(op) ||
          isa_and_present<arith::ArithDialect, complex::ComplexDialect,
                          math::MathDialect>(op->getDialect())) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return addSlice(operand, kernel, slice);
         });
}

static bool canCheckAhead(Operation *kernel, ArrayRef<Operation *> divisions) {
  auto dense = dyn_cast<linalg::LinalgOp>(kernel);
  DenseSet<Operation *> slice;
  return (dense ? dense.hasPureTensorSemantics()
                : isa<tensor::GenerateOp>(kernel)) &&
         isMemoryEffectFree(kernel) &&
         llvm::all_of(divisions, [&](Operation *op) {
           return addSlice(op->getResult(0), kernel, slice);
         });
}

static SmallVector<Value> buildExtents(IndexBuilder &b, Operation *kernel) {
  SmallVector<OpFoldResult> extents;
  if (auto generate = dyn_cast<tensor::GenerateOp>(kernel))
    extents = getMixedValues(generate.getType().getShape(),
                             generate.getDynamicExtents(), b);
  else
    for (const Range &range :
         cast<linalg::LinalgOp>(kernel).createLoopRanges(b, b.getLoc()))
      extents.push_back(range.size);
  return b.toValues(extents);
}

/// Checks, in front of `kernel`, that `faults` hold at none of its points.
static void checkAhead(Operation *kernel, const Faults &faults, Location loc) {
  constexpr int64_t kOverflows = 1, kByZero = 2;
  DenseSet<Operation *> slice;
  addSlice(faults.byZero, kernel, slice);
  addSlice(faults.overflows, kernel, slice);

  IndexBuilder b(kernel);
  b.setLoc(loc);
  Block &body = kernel->getRegion(0).front();
  auto classify = [&](ValueRange point) {
    IRMapping values;
    auto isNeeded = [&](Operation *op) { return slice.contains(op); };
    if (auto dense = dyn_cast<linalg::LinalgOp>(kernel)) {
      cloneBodyAt(b, dense, point, values, isNeeded);
    } else {
      values.map(body.getArguments(), point);
      for (Operation &op : body)
        if (isNeeded(&op))
          b.clone(op, values);
    }
    Value otherwise =
        b.select(values.lookupOrDefault(faults.overflows), kOverflows, 0);
    return b.select(values.lookupOrDefault(faults.byZero), kByZero, otherwise);
  };
  Value worst =
      b.reduce(ReduceKind::UnsignedMax, buildExtents(b, kernel), classify);
  auto wasFound = [&](Value fault, int64_t kind) {
    return matchPattern(fault, m_Zero()) ? b.boolean(false) : b.eq(worst, kind);
  };
  check(b, {wasFound(faults.byZero, kByZero),
            wasFound(faults.overflows, kOverflows)});
}

/// Inlines a callee that may trap: a GPU kernel cannot call one with a check.
static void inlineIntoKernel(func::CallOp call,
                             SymbolTableCollection &symbols) {
  Operation *owner = call->getParentOp();
  while (isa_and_present<scf::SCFDialect>(owner->getDialect()))
    owner = owner->getParentOp();
  if (isa<FunctionOpInterface>(owner))
    return;
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
  if (!containsOp(callee, mayTrap) || !callee.getBody().hasOneBlock() ||
      !hasNoEffects(call))
    return;
  IRRewriter rewriter(call);
  rewriter.replaceOp(call,
                     cloneBody(rewriter, callee.front(), call.getOperands()));
}

/// A named op's body cannot be edited, so one that may trap becomes a generic.
static void generalize(linalg::LinalgOp op) {
  if (isa<linalg::GenericOp>(op) || !containsOp(op, mayTrap))
    return;
  op->walk([&](Operation *nested) {
    if (isa<UnknownLoc>(nested->getLoc()))
      nested->setLoc(op.getLoc());
  });
  IRRewriter rewriter(op);
  (void)generalizeNamedOp(rewriter, op);
}

namespace {
struct CheckDivisionsPass
    : iu::impl::CheckDivisionsPassBase<CheckDivisionsPass> {
  void runOnOperation() override {
    Operation *root = getOperation();
    SymbolTableCollection symbols;
    root->walk([&](func::CallOp call) { inlineIntoKernel(call, symbols); });
    root->walk(generalize);

    llvm::MapVector<Operation *, SmallVector<Operation *>> divisionsOfParent;
    root->walk([&](Operation *op) {
      if (mayTrap(op))
        divisionsOfParent[op->getParentOp()].push_back(op);
    });
    for (auto &[parent, divisions] : divisionsOfParent) {
      bool isAhead = canCheckAhead(parent, divisions);
      for (Operation *op : divisions) {
        Faults faults = defuse(op);
        IndexBuilder b(op);
        if (isAhead)
          checkAhead(parent, faults, op->getLoc());
        else
          check(b, faults);
      }
    }
  }
};
} // namespace
