//===- Batch.cpp - iu.vmap as ops on whole batches ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Batching/Batch.h"

#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Batching/Batcher.h"
#include "Transforms/Common/Callees.h"
#include "Workarounds/UpstreamOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::iu {
#define GEN_PASS_DEF_BATCHPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Returns whether it could be seen that `op` runs once, and not for each row.
static bool hasOwnEffects(Operation *op) {
  if (func::FuncOp callee = getCallee(op))
    return callee.isExternal();
  if (isa<cf::AssertOp, func::FuncOp, scf::ExecuteRegionOp>(op))
    return false;
  if (auto effects = dyn_cast<MemoryEffectOpInterface>(op))
    return !effects.hasNoEffect();
  return !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
}

static LogicalResult verifyNoEffects(Operation *root) {
  auto visit = [](Operation *op) -> WalkResult {
    if (hasOwnEffects(op))
      return op->emitOpError("cannot be batched, as it may have effects");
    return WalkResult::advance();
  };
  return failure(root->walk(visit).wasInterrupted());
}

/// Gives the batched `arguments` one extent, which is static if any is.
static void unifyBatchAxes(TensorBuilder &b, MutableArrayRef<Value> arguments,
                           ArrayRef<int64_t> batched) {
  Value size;
  for (int64_t number : batched) {
    Value own = b.getShape(arguments[number]).front();
    if (Value agree = size ? b.eq(size, own) : Value();
        agree && !isKnownTrue(agree))
      cf::AssertOp::create(b, agree, "the batch axes differ in extent");
    if (!size || getConstantIntValue(own))
      size = own;
  }
  for (int64_t number : batched) {
    Value &batch = arguments[number];
    SmallVector<int64_t> shape(getStaticShape(batch));
    shape.front() = getConstantIntValue(size).value_or(ShapedType::kDynamic);
    batch = b.castTo(batch, cast<ShapedType>(batch.getType()).clone(shape));
  }
}

/// Erases the unused ops between `first`, which may be null, and `last`.
static void eraseDeadOps(Operation *first, Operation *last) {
  for (Operation *op = last->getPrevNode(); op != first;)
    std::exchange(op, op->getPrevNode())
        ->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *nested) {
          if (isOpTriviallyDead(nested))
            nested->erase();
        });
}

static LogicalResult expand(VmapOp op) {
  SetVector<func::FuncOp> reached = getReachableFunctions(op);
  if (reached.contains(op->getParentOfType<func::FuncOp>()))
    return op.emitOpError("is part of the function that it maps");
  if (failed(verifyNoEffects(op)))
    return failure();
  for (func::FuncOp function : reached)
    if (failed(verifyNoEffects(function)) || failed(expandBatches(function)))
      return failure();

  TensorBuilder b(op);
  Operation *previous = op->getPrevNode();
  SmallVector<Value> arguments = op.getArguments();
  unifyBatchAxes(b, arguments, op.getBatched());
  FailureOr<SmallVector<Value>> results = batching::batchFunction(
      b, getCallee(op), arguments, op.getBatched(), /*active=*/nullptr);
  if (failed(results))
    return failure();
  for (auto [result, batch] : llvm::zip_equal(op.getResults(), *results))
    result.replaceAllUsesWith(b.castTo(batch, result.getType()));
  eraseDeadOps(previous, op);
  op.erase();
  return success();
}

LogicalResult iu::expandBatches(func::FuncOp function) {
  SmallVector<VmapOp> ops;
  function.walk([&](VmapOp op) { ops.push_back(op); });
  return success(
      llvm::all_of(ops, [](VmapOp op) { return succeeded(expand(op)); }));
}

namespace {
struct BatchPass : iu::impl::BatchPassBase<BatchPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SetVector<func::FuncOp> callers, callees;
    WalkResult search = module.walk([&](VmapOp op) -> WalkResult {
      auto caller = op->getParentOfType<func::FuncOp>();
      if (!caller)
        return op.emitOpError("expected to be in a 'func.func'");
      callers.insert(caller);
      callees.insert_range(getReachableFunctions(op));
      return WalkResult::advance();
    });
    if (search.wasInterrupted())
      return signalPassFailure();
    if (callers.empty())
      return markAllAnalysesPreserved();
    if (failed(verifyUpstreamOps(module)))
      return signalPassFailure();
    for (func::FuncOp caller : callers)
      if (failed(expandBatches(caller)))
        return signalPassFailure();

    callees.insert_range(llvm::make_filter_range(module.getOps<func::FuncOp>(),
                                                 batching::isBatchedCopy));
    eraseUnusedFunctions(callees.takeVector());

    // A batch may be beyond the limits where a row is not.
    OpPassManager limits(ModuleOp::getOperationName());
    limits.addPass(createVerifyLimitsPass());
    if (failed(runPipeline(limits, module)))
      signalPassFailure();
  }
};
} // namespace
