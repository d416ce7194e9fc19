//===- Sink.cpp - Moves derivatives into branches -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Sink.h"

#include "Autodiff/Versions.h"
#include "Utils/Values.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::iu;

/// Returns whether a later copy of `op` costs no more than `op`, even if it
/// keeps an old version of a tensor alive.
static bool isRepeatable(Operation *op) {
  if (!isMemoryEffectFree(op))
    return false;
  if (isa<linalg::LinalgOp>(op)) {
    SetVector<Value> captures;
    getUsedValuesDefinedAbove(op->getRegions(), captures);
    return llvm::none_of(captures, isTensor);
  }
  return op->getNumRegions() == 0 &&
         llvm::all_of(op->getOperands(), [](Value operand) {
           Operation *source = operand.getDefiningOp();
           while (source && isReshape(source))
             source = source->getOperand(0).getDefiningOp();
           return !isTensor(operand) ||
                  isa_and_present<linalg::LinalgOp>(source);
         });
}

/// Returns the side of a branch beside `op` that holds all of its users but
/// those that are `idle`, or null.
static Region *findSoleSide(Operation *op, const DenseSet<Operation *> &idle) {
  Region *side = nullptr;
  for (Operation *user : op->getUsers()) {
    if (idle.contains(user))
      continue;
    auto branch =
        dyn_cast<scf::IfOp>(op->getBlock()->findAncestorOpInBlock(*user));
    if (!branch)
      return nullptr;
    Region *own = branch.getThenRegion().isAncestor(user->getParentRegion())
                      ? &branch.getThenRegion()
                      : &branch.getElseRegion();
    if (side && side != own)
      return nullptr;
    side = own;
  }
  return side;
}

/// Returns whether a dense op in `block` runs for `number` alone.
static bool isCostly(Value number, Block *block) {
  SmallVector<Value> pending = {number};
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (!op || op->getBlock() != block || !value.hasOneUse())
      continue;
    if (isa<linalg::LinalgOp>(op))
      return true;
    llvm::append_range(pending, op->getOperands());
  }
  return false;
}

void iu::branchOnCostlyChoices(Block &root) {
  root.walk([&](arith::SelectOp op) {
    Operation *loop = getEnclosingLoop(op);
    if (!loop || !root.findAncestorOpInBlock(*loop) ||
        !isa<ComplexType, FloatType>(op.getType()) ||
        llvm::none_of(op->getOperands().drop_front(), [&](Value number) {
          return isCostly(number, op->getBlock());
        }))
      return;
    TensorBuilder b(op);
    op.replaceAllUsesWith(b.ifElse(
        op.getCondition(), [&] { return op.getTrueValue(); },
        op.getFalseValue()));
    op.erase();
  });
}

void iu::sinkIntoBranches(Block &root, const Activity &activity) {
  // The ops through which no derivative flows.
  DenseSet<Operation *> idle;
  SetVector<Block *> blocks;
  root.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!activity.isActive(op) && !op->hasTrait<OpTrait::IsTerminator>())
      idle.insert(op);
    else if (isa<scf::IfOp>(op) && getEnclosingLoop(op) &&
             root.findAncestorOpInBlock(*getEnclosingLoop(op)))
      blocks.insert(op->getBlock());
  });

  for (Block *block : blocks) {
    for (Operation &op : llvm::reverse(*block)) {
      Region *side = idle.contains(&op) ? nullptr : findSoleSide(&op, idle);
      if (!side || !isRepeatable(&op))
        continue;
      Operation *copy = OpBuilder(side).clone(op);
      for (auto [from, to] :
           llvm::zip_equal(op.getResults(), copy->getResults()))
        replaceAllUsesInRegionWith(from, to, *side);
      op.walk([&](Operation *nested) { idle.insert(nested); });
    }
  }
}
