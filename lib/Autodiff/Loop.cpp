//===- Loop.cpp - One view of scf.for and scf.while -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Loop.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;

Operation *iu::changeResults(Operation *op, const BitVector &erased,
                             TypeRange added) {
  SmallVector<Value> kept;
  for (OpResult result : op->getResults()) {
    if (!erased.empty() && erased.test(result.getResultNumber()))
      result.dropAllUses();
    else
      kept.push_back(result);
  }
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       ValueRange(kept).getTypes(), op->getAttrs());
  state.addTypes(added);
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *replacement = OpBuilder(op).create(state);
  for (auto [from, to] : llvm::zip_first(kept, replacement->getResults()))
    from.replaceAllUsesWith(to);
  op->erase();
  return replacement;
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
  changeResults(getOp(), /*erased=*/{}, init.getType());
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
  changeResults(getOp(), carries, /*added=*/{});
}
