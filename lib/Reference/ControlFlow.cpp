//===- ControlFlow.cpp - Reference evaluation of scf, cf and func ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reference/Evaluator.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

static llvm::Expected<Data> evaluateFor(Evaluator &e, scf::ForOp op) {
  auto getBound = [&](Value value) {
    return std::get<APInt>(e.getScalar(value));
  };
  APInt end = getBound(op.getUpperBound()), step = getBound(op.getStep());
  if (!op.getUnsignedCmp() ? !step.isStrictlyPositive() : step.isZero())
    return fail(op, IuValueError, "loop step {0} is not positive", step);

  Data carried = e.get(op.getInitArgs());
  for (APInt iv = getBound(op.getLowerBound());
       op.getUnsignedCmp() ? iv.ult(end) : iv.slt(end); iv += step) {
    carried.insert(carried.begin(), Scalar(iv));
    if (llvm::Error error = e.run(op.getRegion(), carried).moveInto(carried))
      return error;
  }
  return carried;
}

static llvm::Expected<Data> evaluateWhile(Evaluator &e, scf::WhileOp op) {
  Data carried = e.get(op.getInits());
  while (true) {
    if (llvm::Error error = e.run(op.getBefore(), carried).moveInto(carried))
      return error;
    carried.erase(carried.begin());
    if (!e.getInteger(op.getConditionOp().getCondition()))
      return carried;
    if (llvm::Error error = e.run(op.getAfter(), carried).moveInto(carried))
      return error;
  }
}

static llvm::Expected<Data> evaluateIf(Evaluator &e, scf::IfOp op) {
  Region &taken =
      e.getInteger(op.getCondition()) ? op.getThenRegion() : op.getElseRegion();
  if (taken.empty())
    return Data();
  return e.run(taken, {});
}

static llvm::Expected<Data> evaluateSwitch(Evaluator &e,
                                           scf::IndexSwitchOp op) {
  for (auto [value, region] :
       llvm::zip_equal(op.getCases(), op.getCaseRegions()))
    if (value == e.getInteger(op.getArg()))
      return e.run(region, {});
  return e.run(op.getDefaultRegion(), {});
}

llvm::Expected<Data> reference::evaluateControlFlow(Evaluator &e,
                                                    Operation *op) {
  return llvm::TypeSwitch<Operation *, llvm::Expected<Data>>(op)
      .Case([&](scf::ForOp op) { return evaluateFor(e, op); })
      .Case([&](scf::WhileOp op) { return evaluateWhile(e, op); })
      .Case([&](scf::IfOp op) { return evaluateIf(e, op); })
      .Case([&](scf::IndexSwitchOp op) { return evaluateSwitch(e, op); })
      .Case([&](scf::ExecuteRegionOp op) { return e.run(op.getRegion(), {}); })
      .Case([&](func::CallOp op) {
        auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
            op, op.getCalleeAttr());
        return e.call(op, callee, e.get(op.getOperands()));
      })
      .Case([&](cf::AssertOp op) -> llvm::Expected<Data> {
        if (!e.getInteger(op.getArg()))
          return failAt(op, IuValueError, op.getMsg());
        return Data();
      })
      .Default([](Operation *op) { return unsupported(op); });
}
