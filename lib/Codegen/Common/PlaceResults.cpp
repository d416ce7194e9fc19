//===- PlaceResults.cpp - Results in the caller's buffers -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/RuntimeCalls.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::iu {
#define GEN_PASS_DEF_PLACERESULTSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Returns the allocation of which `result` is the whole, if there is one.
static memref::AllocOp findAllocation(Value result) {
  while (isa_and_present<memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp, memref::ReshapeOp>(
      result.getDefiningOp()))
    result = result.getDefiningOp()->getOperand(0);
  return result.getDefiningOp<memref::AllocOp>();
}

static LogicalResult announceResults(func::FuncOp function,
                                     SymbolTable &symbols) {
  DenseSet<Operation *> announced;
  for (OpOperand &result : function.front().back().getOpOperands()) {
    memref::AllocOp allocation = findAllocation(result.get());
    if (!allocation || !announced.insert(allocation).second)
      continue;
    ImplicitLocOpBuilder b(allocation.getLoc(), allocation);
    if (failed(callRuntime(b, symbols, "iuAnnounceResult",
                           buildI64(b, result.getOperandNumber()),
                           /*results=*/{})))
      return failure();
  }
  return success();
}

namespace {
struct PlaceResultsPass : iu::impl::PlaceResultsPassBase<PlaceResultsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    // A function that the program calls may not be the one that the host did.
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
      if (function.isPublic() && function.getBody().hasOneBlock() &&
          function.symbolKnownUseEmpty(module) &&
          failed(announceResults(function, symbols)))
        return signalPassFailure();
  }
};
} // namespace
