//===- Preprocess.cpp - Prepares a block for differentiation --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Preprocess.h"

#include "Analysis/ExtentAnalysis.h"
#include "Analysis/IndexAnalysis.h"
#include "Autodiff/Activity.h"
#include "Autodiff/Undo.h"
#include "IR/Values.h"
#include "IndexedUpdate/Autodiff/DifferentiableOpInterface.h"
#include "Transforms/Legalize/ExpandDenseOps.h"
#include "Transforms/Simplify/Algebra.h"
#include "Workarounds/WidenIntegers.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::iu;

/// Returns whether `op` can be cloned to a later point. A read qualifies only
/// if a `linalg` op made its tensor: a later read of any other tensor could
/// keep an old version alive, and so force an update to copy.
static bool isCheapToClone(Operation *op) {
  if (!isMemoryEffectFree(op))
    return false;
  if (isa<linalg::LinalgOp>(op))
    return llvm::none_of(getCaptures(op->getRegions()), isTensor);
  return op->getNumRegions() == 0 &&
         llvm::all_of(op->getOperands(), [](Value operand) {
           Operation *source = operand.getDefiningOp();
           while (source && isReshape(source))
             source = source->getOperand(0).getDefiningOp();
           return !isTensor(operand) ||
                  isa_and_present<linalg::LinalgOp>(source);
         });
}

/// Returns the region that holds all active users of `op`, if it is a side of
/// an `scf.if` in the block of `op`. Otherwise returns null.
static Region *findSoleSide(Operation *op,
                            const DenseSet<Operation *> &inactive) {
  Region *side = nullptr;
  for (Operation *user : op->getUsers()) {
    if (inactive.contains(user))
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

/// Returns whether a `linalg` op in `block` is used only to compute `side`.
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

/// In loops, turns a `select` on a scalar condition into an `scf.if`, if one of
/// the alternatives needs a `linalg` op.
static void branchOnCostlyChoices(Block &root) {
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

/// In loops, clones an op into a branch if only that branch needs the op's
/// derivative, as for `n = norm(x); if n > 1: x /= n`. An iteration that skips
/// the branch then saves no residuals for the op.
static void sinkIntoBranches(Block &root, const Activity &activity) {
  // The ops through which no derivative flows.
  DenseSet<Operation *> inactive;
  SetVector<Block *> blocks;
  root.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!activity.isActive(op) && !op->hasTrait<OpTrait::IsTerminator>())
      inactive.insert(op);
    else if (isa<scf::IfOp>(op) && isInLoop(op, root))
      blocks.insert(op->getBlock());
  });

  for (Block *block : blocks) {
    for (Operation &op : llvm::reverse(*block)) {
      Region *side =
          inactive.contains(&op) ? nullptr : findSoleSide(&op, inactive);
      if (!side || !isCheapToClone(&op))
        continue;
      Operation *copy = OpBuilder(side).clone(op);
      for (auto [from, to] :
           llvm::zip_equal(op.getResults(), copy->getResults()))
        replaceAllUsesInRegionWith(from, to, *side);
      op.walk([&](Operation *nested) { inactive.insert(nested); });
    }
  }
}

/// Returns whether the extents of the operands of `op` need no check.
static bool haveEqualExtents(linalg::LinalgOp op) {
  ExtentAnalysis extents;
  return !op.hasDynamicShape() ||
         (llvm::all_of(
              op.getIndexingMapsArray(),
              [](AffineMap map) { return map.isProjectedPermutation(); }) &&
          llvm::all_of(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
            SmallVector<std::pair<Value, unsigned>> axes;
            op.mapIterationSpaceDimToAllOperandDims(loop, axes);
            return llvm::all_of(axes, [&](auto axis) {
              return extents.areEqual(axis, axes.front());
            });
          }));
}

/// Returns whether `op` only rearranges or maps a tensor, and cannot fail. The
/// pipelines fuse such an op into a read of its result.
static bool isFusibleView(Operation *op) {
  if (auto read = dyn_cast<AtOp>(op))
    return read.getIndices().empty() && isTensor(read) &&
           IndexAnalysis(read).isInBounds();
  if (auto dense = dyn_cast<linalg::LinalgOp>(op))
    return dense.hasPureTensorSemantics() && dense.isAllParallelLoops() &&
           llvm::any_of(dense.getDpsInputs(), isTensor) &&
           haveEqualExtents(dense) &&
           llvm::all_of(*dense.getBlock(), [](Operation &step) {
             return isPure(&step) &&
                    !isa<arith::RemSIOp, arith::RemUIOp>(step) &&
                    llvm::none_of(getInputs(&step), isTensor);
           });
  if (isa<tensor::EmptyOp>(op))
    return llvm::all_of(op->getOperands(), [](Value size) {
      return size.getDefiningOp<tensor::DimOp>();
    });
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return expand.getType().hasStaticShape();
  return isa<tensor::CollapseShapeOp>(op) ||
         op->hasTrait<OpTrait::ConstantLike>();
}

/// Hoists loop-invariant transposes, slices and the like that are only read.
/// The adjoint of such an op is a whole tensor, which the backward loop would
/// otherwise build on every iteration.
static void hoistViews(LoopLikeOpInterface loop) {
  moveLoopInvariantCode(
      loop.getLoopRegions(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); },
      [](Operation *op, Region *) {
        auto isRead = [](OpOperand &use) {
          return isa<AtOp>(use.getOwner()) || isFusibleView(use.getOwner());
        };
        return isFusibleView(op) && llvm::all_of(op->getUses(), isRead);
      },
      [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
}

void iu::preprocessForDifferentiation(Block &block,
                                      function_ref<bool(unsigned)> isOutput) {
  Operation *root = block.getParentOp();
  IRRewriter rewriter(root->getContext());
  widenIntegers(root);
  for (bool hasChanged = true; hasChanged;) {
    // Compiled code pays nothing for a reshape, or for the `select` around an
    // update. Rewrite both into forms whose derivatives also cost nothing.
    expandDenseOps(root);
    root->walk([](AtOp op) { (void)convertToReshape(op); });
    convertChoicesToBranches(root);

    hasChanged = false;
    Activity activity(block, isOutput);
    auto isActive = [&](Value value) { return activity.isActive(value); };
    block.walk<WalkOrder::PreOrder>([&](DifferentiableOpInterface op) {
      rewriter.setInsertionPoint(op);
      if ((!activity.isActive(op) && !activity.mayLeak(op)) ||
          failed(op.decompose(rewriter, isActive)))
        return WalkResult::advance();
      hasChanged = true;
      return WalkResult::skip();
    });
  }

  root->walk(hoistPick);
  root->walk(hoistViews);
  branchOnCostlyChoices(block);
  sinkIntoBranches(block, Activity(block, isOutput));
  // `inplace` is not enforced here, since the backward code may need a value
  // that the update overwrites.
  root->walk([](UpdateOpInterface op) {
    op->setAttr("flags",
                FlagsAttr::get(op.getContext(),
                               bitEnumClear(op.getFlags(), Flags::Inplace)));
  });
}
