//===- OneShotBufferize.cpp - Bufferization with donation -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/OneShotCorrections.h"
#include "Utils/Donation.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Bufferization/Transforms/Transforms.h"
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
  Value copy = copyBefore(writer, argument);
  argument.replaceUsesWithIf(copy, [&](OpOperand &use) {
    Operation *user = block->findAncestorOpInBlock(*use.getOwner());
    return &use != update && (!user || !user->isBeforeInBlock(writer));
  });
}

static LogicalResult bufferize(ModuleOp module,
                               const OneShotBufferizationOptions &options) {
  OneShotAnalysisState analysis(module, options);
  if (failed(analyzeModuleOp(module, analysis)))
    return failure();
  SmallVector<OpOperand *> missed = findMissedCopies(module, analysis);

  BufferizationState state;
  if (failed(insertTensorCopies(module, analysis, state)))
    return failure();
  for (OpOperand *use : missed)
    ensureCopied(*use);
  return bufferizeModuleOp(module, options, state);
}

namespace {
struct OneShotBufferizePass
    : iu::impl::OneShotBufferizePassBase<OneShotBufferizePass> {
  using Base::Base;

  void runOnOperation() override {
    OneShotBufferizationOptions options;
    options.allowReturnAllocsFromLoops = true;
    options.allowUnknownOps = allowUnknownOps;
    options.bufferizeFunctionBoundaries = true;
    options.setFunctionBoundaryTypeConversion(
        LayoutMapOption::IdentityLayoutMap);

    prepareForAnalysis(getOperation());
    AnalysisState analysis(options);
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      markWritableArguments(function);
      for (BlockArgument argument : function.getBody().getArguments())
        if (isa<RankedTensorType>(argument.getType()) &&
            isDonated(function, argument.getArgNumber()))
          copyOldValue(argument, analysis);
    }

    if (failed(bufferize(getOperation(), options)))
      signalPassFailure();
  }
};
} // namespace
