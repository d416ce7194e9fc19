//===- Combiner.cpp - The op that takes a term into a running value -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Combiner.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace mlir::iu;

Operation *iu::matchCombiner(BlockArgument old) {
  SmallVector<Operation *, 1> steps;
  return matchReduction(old, /*redPos=*/0, steps) && steps.size() == 1
             ? steps.front()
             : nullptr;
}

Operation *iu::matchCombiner(linalg::LinalgOp op) {
  if (op.getNumReductionLoops() == 0 || op->getNumResults() != 1)
    return nullptr;
  return matchCombiner(op.getRegionOutputArgs().front());
}

bool iu::isAssociative(Operation *combiner) {
  return isa<arith::AddFOp, arith::AddIOp, arith::AndIOp, arith::MaximumFOp,
             arith::MaxSIOp, arith::MaxUIOp, arith::MinimumFOp, arith::MinSIOp,
             arith::MinUIOp, arith::MulFOp, arith::MulIOp, arith::OrIOp,
             arith::XOrIOp, complex::AddOp>(combiner);
}

Operation *iu::matchOrderFreeCombiner(KernelOpInterface op) {
  Block *block = op.getCombiner();
  if (!block)
    return nullptr;
  BlockArgument old = block->getArgument(0);
  Operation *step = matchCombiner(old);
  if (!step || !llvm::hasNItems(*block, 2) || !old.getType().isIntOrFloat())
    return nullptr;
  bool subtracts =
      isa<arith::SubFOp, arith::SubIOp>(step) && step->getOperand(0) == old;
  bool isAllowed = !isa<arith::AddFOp, arith::MulFOp, arith::SubFOp>(step) ||
                   bitEnumContainsAny(op.getFlags(), Flags::Unordered);
  return (isAssociative(step) || subtracts) && isAllowed ? step : nullptr;
}

TypedAttr iu::getIdentity(Operation *combiner) {
  Type type = combiner->getResult(0).getType();
  // Upstream's identity is +0.0, but -0.0 + +0.0 is +0.0.
  if (isa<arith::AddFOp>(combiner))
    return FloatAttr::get(type, -0.0);
  if (isa<arith::SubFOp, arith::SubIOp>(combiner))
    return Builder(combiner).getZeroAttr(type);
  return *arith::getNeutralElement(combiner);
}

Value iu::getCombinedTerm(Operation *combiner) {
  Value old = combiner->getBlock()->getArguments().back();
  return combiner->getOperand(combiner->getOperand(0) == old);
}

Value iu::applyCombiner(OpBuilder &b, Operation *combiner, Value x, Value y) {
  Operation *step = b.clone(*combiner);
  step->setOperands({x, y});
  step->getResult(0).setType(x.getType());
  return step->getResult(0);
}
