//===- HoistChecks.cpp - Fail before writing a donated argument -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/CoreOps.h"
#include "IR/Donation.h"
#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::iu {
#define GEN_PASS_DEF_HOISTCHECKSPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Returns whether the only side effects in `op` are those of `iu.check`.
static bool onlyChecks(Operation *op) {
  return !containsOp(op, [](Operation *nested) {
    return !isa<CheckOp>(nested) &&
           !nested->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
           !isMemoryEffectFree(nested);
  });
}

static Value skipViews(Value tensor) {
  return skipOps<GuardOp, tensor::CastOp, tensor::CollapseShapeOp,
                 tensor::ExpandShapeOp, tensor::ReshapeOp>(tensor);
}

static bool isUpdatedAgain(Value tensor) {
  return llvm::any_of(tensor.getUses(), [](OpOperand &use) {
    auto update = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
    return update && update.isDpsInit(&use);
  });
}

/// Returns whether `op` is the sole update of a donated argument, or contains
/// that update outside any loop.
static bool holdsOnlyUpdate(Operation *op, func::FuncOp function) {
  if (isa<LoopLikeOpInterface>(op))
    return false;
  auto writer = dyn_cast<DestinationStyleOpInterface>(op);
  if (writer && isa<KernelOpInterface, linalg::LinalgOp>(op) &&
      op->getNumResults() == 1) {
    auto argument =
        dyn_cast<BlockArgument>(skipViews(writer.getDpsInits().front()));
    return argument && argument.getOwner() == &function.front() &&
           isDonated(function, argument.getArgNumber()) &&
           !isUpdatedAgain(op->getResult(0));
  }
  return llvm::any_of(op->getRegions(), [&](Region &region) {
    return llvm::any_of(region.getOps(), [&](Operation &nested) {
      return holdsOnlyUpdate(&nested, function);
    });
  });
}

/// Returns whether `update` can sink below `op` without keeping a temporary
/// alive. Sinking is preferred, since hoisting `op` also hoists all that it
/// depends on, which lengthens their lifetimes.
static bool canWaitFor(Operation *update, Operation *op) {
  auto destination = dyn_cast<DestinationStyleOpInterface>(update);
  auto isKeptAnyway = [&](Value input) {
    return !isTensor(input) || isBorrowed(skipCasts(input)) ||
           input == destination.getDpsInits().front();
  };
  return destination && llvm::all_of(getInputs(update), isKeptAnyway) &&
         llvm::all_of(update->getUsers(), [&](Operation *user) {
           return op->isBeforeInBlock(
               op->getBlock()->findAncestorOpInBlock(*user));
         });
}

/// Returns whether `op` is an update in a chain that starts at a donated
/// argument.
static bool continuesDonated(Operation *op, func::FuncOp function) {
  if (!isa<KernelOpInterface, linalg::LinalgOp>(op) || op->getNumResults() != 1)
    return false;
  auto writer = dyn_cast<DestinationStyleOpInterface>(op);
  if (!writer)
    return false;
  Value dest = skipViews(writer.getDpsInits().front());
  if (Operation *earlier = dest.getDefiningOp())
    return continuesDonated(earlier, function);
  return isDonated(function, cast<BlockArgument>(dest).getArgNumber());
}

namespace {
struct HoistChecksPass : iu::impl::HoistChecksPassBase<HoistChecksPass> {
  void runOnOperation() override {
    getOperation()->walk([](func::FuncOp function) {
      if (function.getBody().hasOneBlock())
        hoistChecks(function);
    });
  }

  static void hoistChecks(func::FuncOp function) {
    IRRewriter rewriter(function.getContext());
    DominanceInfo dominance;
    // The updates that later ops may be hoisted above. An update leaves the
    // list once an op cannot move above it, so that effects keep their order.
    SmallVector<Operation *> updates;
    // Ranks keep their shards on failure, however many updates there are.
    bool hasRanks = !function.getOps<ExchangeOp>().empty();
    for (Operation &op : llvm::make_early_inc_range(function.front())) {
      auto hoist = [&](Operation *update) {
        if (failed(moveOperationDependencies(rewriter, &op, update, dominance)))
          return false;
        op.moveBefore(update);
        return true;
      };
      if ((holdsOnlyUpdate(&op, function) ||
           (hasRanks && continuesDonated(&op, function))) &&
          onlyChecks(&op)) {
        updates.push_back(&op);
        continue;
      }
      if (isMemoryEffectFree(&op))
        continue;
      SmallVector<Operation *> fixed, waiting;
      for (Operation *update : updates)
        (canWaitFor(update, &op) ? waiting : fixed).push_back(update);
      for (Operation *update : llvm::reverse(waiting))
        update->moveAfter(&op);
      updates.assign(llvm::find_if(fixed, hoist), fixed.end());
      updates.append(waiting);
    }
  }
};
} // namespace
