//===- OneShotBufferize.cpp - Bufferization with donation -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "Utils/Donation.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::iu {
#define GEN_PASS_DEF_ONESHOTBUFFERIZEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::iu;

/// If `argument` is both updated and returned, one copy is due. One-Shot would
/// update the copy; this gives the donated buffer to the update instead.
static void copyOldValue(BlockArgument argument, const AnalysisState &state) {
  Block *block = argument.getOwner();
  if (!llvm::any_of(argument.getUsers(), llvm::IsaPred<func::ReturnOp>))
    return;

  OpOperand *update = nullptr;
  for (OpOperand &use : argument.getUses()) {
    Operation *user = use.getOwner();
    if (user->getBlock() == block && !isa<func::CallOp>(user) &&
        state.bufferizesToMemoryRead(use) &&
        state.bufferizesToMemoryWrite(use) &&
        (!update || user->isBeforeInBlock(update->getOwner())))
      update = &use;
  }
  if (!update)
    return;

  Operation *writer = update->getOwner();
  OpBuilder builder(writer);
  Value copy = AllocTensorOp::create(
      builder, writer->getLoc(), cast<RankedTensorType>(argument.getType()),
      /*dynamicSizes=*/ValueRange(), argument);
  argument.replaceUsesWithIf(copy, [&](OpOperand &use) {
    Operation *user = block->findAncestorOpInBlock(*use.getOwner());
    return &use != update && (!user || !user->isBeforeInBlock(writer));
  });
}

namespace {
struct OneShotBufferizePass
    : iu::impl::OneShotBufferizePassBase<OneShotBufferizePass> {
  void runOnOperation() override {
    OneShotBufferizationOptions options;
    options.allowReturnAllocsFromLoops = true;
    options.allowUnknownOps = true;
    options.bufferizeFunctionBoundaries = true;
    options.setFunctionBoundaryTypeConversion(
        LayoutMapOption::IdentityLayoutMap);

    AnalysisState analysis(options);
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      markWritableArguments(function);
      for (BlockArgument argument : function.getBody().getArguments())
        if (isa<RankedTensorType>(argument.getType()) &&
            isDonated(function, argument.getArgNumber()))
          copyOldValue(argument, analysis);
    }

    BufferizationState state;
    if (failed(runOneShotModuleBufferize(getOperation(), options, state)))
      signalPassFailure();
  }
};
} // namespace
