//===- Deallocation.cpp - Faults of upstream's deallocation ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/Deallocation.h"

#include "IR/Values.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;

void iu::castResultsThatLeaveBlocks(Operation *op) {
  if (!isa<CallOpInterface, RegionBranchOpInterface>(op) ||
      op->getParentRegion()->hasOneBlock())
    return;
  OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
  for (Value result : op->getResults()) {
    Location loc = op->getLoc();
    Type type = result.getType();
    Operation *cast =
        isa<MemRefType>(type)
            ? memref::CastOp::create(builder, loc, type, result).getOperation()
            : UnrealizedConversionCastOp::create(builder, loc, type, result);
    result.replaceAllUsesExcept(cast->getResult(0), cast);
  }
}

LogicalResult iu::withoutOpaqueOps(ModuleOp module,
                                   function_ref<LogicalResult()> run) {
  SmallVector<std::pair<Operation *, Operation *>> hidden;
  module.walk([&](Operation *op) {
    if (!op->getParentOfType<func::FuncOp>() || !hasUnknownEffects(op) ||
        isa<CallOpInterface>(op) || op->getNumRegions() != 0 ||
        op == &op->getBlock()->back() ||
        llvm::any_of(op->getOperands(), isBuffer) ||
        llvm::any_of(op->getResults(), isBuffer))
      return;
    OpBuilder b(op);
    SmallVector<Type> types(op->getResultTypes());
    // A cast must have a result.
    types.push_back(b.getNoneType());
    Operation *cast = UnrealizedConversionCastOp::create(b, op->getLoc(), types,
                                                         op->getOperands());
    op->replaceAllUsesWith(cast->getResults().drop_back());
    op->setOperands({});
    op->remove();
    hidden.emplace_back(op, cast);
  });
  LogicalResult result = run();
  for (auto [op, cast] : hidden) {
    OpBuilder(cast).insert(op)->setOperands(cast->getOperands());
    cast->getResults().drop_back().replaceAllUsesWith(op);
    cast->erase();
  }
  return result;
}
