//===- ControlFlow.cpp - Builds and edits loops and branches --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/ControlFlow.h"

using namespace mlir;
using namespace mlir::iu;

ResultRange iu::appendResults(Operation *op, TypeRange types) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  state.addTypes(types);
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  IRRewriter rewriter(op);
  ResultRange results = rewriter.create(state)->getResults();
  rewriter.replaceOp(op, results.drop_back(types.size()));
  return results;
}

std::optional<Loop> Loop::match(Operation *op) {
  if (auto counted = dyn_cast<scf::ForOp>(op))
    return Loop(counted.getBody());
  auto tested = dyn_cast<scf::WhileOp>(op);
  if (tested && llvm::equal(tested.getBeforeArguments(),
                            tested.getConditionOp().getArgs()))
    return Loop(tested.getAfterBody());
  return std::nullopt;
}

Block *Loop::getTest() const {
  auto tested = dyn_cast<scf::WhileOp>(getOp());
  return tested ? tested.getBeforeBody() : nullptr;
}

int64_t Loop::getKnownTripCount() const {
  auto counted = dyn_cast<scf::ForOp>(getOp());
  std::optional<APInt> count =
      counted ? counted.getStaticTripCount() : std::nullopt;
  return count ? int64_t(count->getLimitedValue(INT64_MAX)) : 0;
}

unsigned Loop::append(Value init) {
  for (Block *block : {body, getTest()}) {
    if (!block)
      continue;
    Operation &terminator = block->back();
    terminator.insertOperands(
        terminator.getNumOperands(),
        block->addArgument(init.getType(), init.getLoc()));
  }
  getOp()->insertOperands(getOp()->getNumOperands(), init);
  appendResults(getOp(), init.getType());
  return size() - 1;
}

void Loop::erase(const BitVector &carries) {
  // In each list, the carried values come last.
  auto alignTo = [&](unsigned length) {
    BitVector aligned = carries;
    aligned.resize(length);
    return aligned <<= length - carries.size();
  };
  for (Block *block : {body, getTest()}) {
    if (!block)
      continue;
    block->back().eraseOperands(alignTo(block->back().getNumOperands()));
    BitVector arguments = alignTo(block->getNumArguments());
    for (unsigned number : arguments.set_bits())
      block->getArgument(number).dropAllUses();
    block->eraseArguments(arguments);
  }
  getOp()->eraseOperands(alignTo(getOp()->getNumOperands()));
  IRRewriter(getOp()).eraseOpResults(getOp(), carries);
}

// Both builders below create the op before filling its blocks. Upstream's pass
// their callback a detached block, where a rule could not find captured values.

SmallVector<Value>
iu::buildReverseLoop(TensorBuilder &b, ValueRange inits,
                     function_ref<SmallVector<Value>(ValueRange)> body) {
  Value zero = b.index(0);
  auto loop =
      scf::ForOp::create(b, zero, zero, b.index(1), inits,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(b, body(loop.getRegionIterArgs()));
  return loop.getResults();
}

SmallVector<Value>
iu::buildReverseBranch(TensorBuilder &b, scf::IfOp forward,
                       function_ref<SmallVector<Value>(Block &)> body) {
  auto branch = scf::IfOp::create(b, TypeRange(), forward.getCondition());
  for (auto [from, to] :
       llvm::zip_equal(forward->getRegions(), branch->getRegions()))
    b.fillRegion(to, /*types=*/{}, [&, &block = from.front()](ValueRange) {
      scf::YieldOp::create(b, body(block));
    });
  return appendResults(branch, branch.thenYield().getOperandTypes());
}
