//===- ConvertToOpenMP.cpp - Tasks on OpenMP threads ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/Outline.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "Workarounds/Lowering.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CONVERTTOOPENMPPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Builds an OpenMP loop over the tasks, for any number of threads.
static void buildParallelLoop(IndexBuilder &b, Value tasks,
                              function_ref<void(Value)> runTask) {
  Type i64 = b.getI64Type();
  omp::LoopNestOperands bounds;
  bounds.collapseNumLoops = b.getI64IntegerAttr(1);
  bounds.loopLowerBounds = {arith::ConstantIntOp::create(b, i64, 0)};
  bounds.loopUpperBounds = {arith::IndexCastOp::create(b, i64, tasks)};
  bounds.loopSteps = {arith::ConstantIntOp::create(b, i64, 1)};

  b.fillRegion(omp::ParallelOp::create(b).getRegion(), {}, [&](ValueRange) {
    auto workshare = omp::WsloopOp::create(b);
    // The end of the parallel region is a barrier already.
    workshare.setNowait(true);
    b.fillRegion(workshare.getRegion(), {}, [&](ValueRange) {
      b.fillRegion(omp::LoopNestOp::create(b, bounds).getRegion(), i64,
                   [&](ValueRange task) {
                     runTask(b.toIndex(task.front()));
                     omp::YieldOp::create(b);
                   });
    });
    omp::TerminatorOp::create(b);
  });
}

static void convertParallel(ParallelOp op, SymbolTable &symbols) {
  Block &body = op.getBody().front();
  auto function = createInternalFunction(op.getLoc(), "iu.task", symbols);
  SmallVector<Value> operands = outline(body, function, body.getArguments());
  // Inlined, the body would be compiled twice.
  preventInlining(function);

  IndexBuilder b(op);
  auto runTask = [&](Value task) {
    operands.front() = task;
    func::CallOp::create(b, function, operands);
  };
  b.ifThen(
      b.eq(op.getTasks(), 1), [&] { runTask(b.index(0)); },
      [&] { buildParallelLoop(b, op.getTasks(), runTask); });
  op.erase();
}

static LogicalResult convertMaxThreads(MaxThreadsOp op, ModuleOp module) {
  IndexBuilder b(op);
  FailureOr<LLVM::LLVMFuncOp> function = LLVM::lookupOrCreateFn(
      b, module, "omp_get_max_threads", {}, b.getI32Type());
  if (failed(function))
    return failure();
  op.replaceAllUsesWith(
      b.toIndex(LLVM::CallOp::create(b, *function, ValueRange()).getResult()));
  op.erase();
  return success();
}

namespace {
struct ConvertToOpenMPPass
    : iu::impl::ConvertToOpenMPPassBase<ConvertToOpenMPPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    module.walk([&](ParallelOp op) { convertParallel(op, symbols); });
    module.walk([&](MaxThreadsOp op) {
      if (failed(convertMaxThreads(op, module)))
        signalPassFailure();
    });
  }
};
} // namespace
