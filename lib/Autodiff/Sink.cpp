//===- Sink.cpp - Moves derivatives into branches -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Sink.h"

#include "Autodiff/Versions.h"
#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "Transforms/Simplify/Algebra.h"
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

static bool isInLoop(Operation *op, Block &root) {
  Operation *loop = getEnclosingLoop(op);
  return loop && root.findAncestorOpInBlock(*loop);
}

/// Returns whether a dense op in `block` runs for `side` alone.
static bool isCostly(Value side, Block *block) {
  SmallVector<Value> pending = {side};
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
  SmallVector<Operation *> repeated;
  root.walk([&](Operation *op) {
    if (isa<arith::SelectOp, linalg::LinalgOp>(op) &&
        !op->getParentOfType<linalg::LinalgOp>() && isInLoop(op, root))
      repeated.push_back(op);
  });
  for (Operation *op : repeated) {
    auto gains = [&](Value side) {
      return isDifferentiable(side.getType()) && isCostly(side, op->getBlock());
    };
    auto select = dyn_cast<arith::SelectOp>(op);
    if (!select || isTensor(select)) {
      convertChoiceToBranch(op, gains);
    } else if (llvm::any_of(op->getOperands(), gains)) {
      select.replaceAllUsesWith(TensorBuilder(op).ifElse(
          select.getCondition(), [&] { return select.getTrueValue(); },
          select.getFalseValue()));
      select.erase();
    }
  }
}

void iu::sinkIntoBranches(Block &root, const Activity &activity) {
  // The ops through which no derivative flows.
  DenseSet<Operation *> idle;
  SetVector<Block *> blocks;
  root.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!activity.isActive(op) && !op->hasTrait<OpTrait::IsTerminator>())
      idle.insert(op);
    else if (isa<scf::IfOp>(op) && isInLoop(op, root))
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
