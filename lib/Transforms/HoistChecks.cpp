//===- HoistChecks.cpp - Fail before writing a donated argument -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/CoreOps.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Utils/Donation.h"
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

/// Returns whether `op` has no effect but that of checking its own operands.
static bool onlyChecks(Operation *op) {
  auto visit = [](Operation *nested) {
    return isa<CheckOp>(nested) ||
                   nested->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
                   isMemoryEffectFree(nested)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  };
  return !op->walk(visit).wasInterrupted();
}

static bool isUpdatedAgain(ScatterOp update) {
  return llvm::any_of(update.getResult().getUsers(), llvm::IsaPred<ScatterOp>);
}

/// Returns whether `op` is, or holds outside any loop, the one update of a
/// donated argument.
static bool holdsOnlyUpdate(Operation *op, func::FuncOp function) {
  if (isa<LoopLikeOpInterface>(op))
    return false;
  if (auto update = dyn_cast<ScatterOp>(op)) {
    Value tensor = update.getDest();
    while (isa_and_present<GuardOp, tensor::CastOp, tensor::CollapseShapeOp,
                           tensor::ExpandShapeOp, tensor::ReshapeOp>(
        tensor.getDefiningOp()))
      tensor = tensor.getDefiningOp()->getOperand(0);
    auto argument = dyn_cast<BlockArgument>(tensor);
    return argument && argument.getOwner() == &function.front() &&
           isDonated(function, argument.getArgNumber()) && update.getResult() &&
           !isUpdatedAgain(update);
  }
  return llvm::any_of(op->getRegions(), [&](Region &region) {
    return llvm::any_of(region.getOps(), [&](Operation &nested) {
      return holdsOnlyUpdate(&nested, function);
    });
  });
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
    // An update leaves the list once an op cannot pass it, so effects keep
    // their order.
    SmallVector<Operation *> updates;
    for (Operation &op : llvm::make_early_inc_range(function.front())) {
      auto hoist = [&](Operation *update) {
        if (failed(moveOperationDependencies(rewriter, &op, update, dominance)))
          return false;
        op.moveBefore(update);
        return true;
      };
      if (holdsOnlyUpdate(&op, function) && onlyChecks(&op))
        updates.push_back(&op);
      else if (!isMemoryEffectFree(&op))
        updates.erase(updates.begin(), llvm::find_if(updates, hoist));
    }
  }
};
} // namespace
