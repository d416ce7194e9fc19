//===- Deallocate.cpp - Deallocation with donation ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "Utils/Donation.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::iu {
#define GEN_PASS_DEF_DEALLOCATEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

namespace {
/// A result that is always the buffer of an argument.
struct ForwardedResult {
  func::FuncOp function;
  unsigned result;
  unsigned argument;
  Type type;
  DictionaryAttr attributes;
};
} // namespace

/// Gives all of `buffer` the `type`, which is static if it is another shape.
static Value viewAs(Operation *before, Value buffer, Type type) {
  ImplicitLocOpBuilder b(before->getLoc(), before);
  if (memref::CastOp::areCastCompatible(buffer.getType(), type))
    return b.createOrFold<memref::CastOp>(type, buffer);
  auto reshaped = cast<MemRefType>(type);
  return memref::ReinterpretCastOp::create(
      b, reshaped, buffer, /*offset=*/0, reshaped.getShape(),
      reshaped.getStridesAndOffset().first);
}

static bool isStaticRowMajor(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  return buffer && buffer.hasStaticShape() && buffer.getLayout().isIdentity();
}

/// Looks through casts and, where `viewAs` can repeat them, reshapes.
static Value getWholeBuffer(Value view) {
  auto skipCasts = [](Value value) {
    while (auto cast = value.getDefiningOp<memref::CastOp>())
      value = cast.getSource();
    return value;
  };
  Value buffer = skipCasts(view);
  while (isa_and_present<memref::CollapseShapeOp, memref::ExpandShapeOp,
                         memref::ReshapeOp>(buffer.getDefiningOp()))
    buffer = skipCasts(buffer.getDefiningOp()->getOperand(0));
  return isStaticRowMajor(view.getType()) && isStaticRowMajor(buffer.getType())
             ? buffer
             : skipCasts(view);
}

/// Returns the calls of `function`, or nothing if it has any other use.
static std::optional<SmallVector<func::CallOp>>
getCalls(func::FuncOp function) {
  std::optional<SymbolTable::UseRange> uses =
      function.getSymbolUses(function->getParentOp());
  if (!uses)
    return std::nullopt;
  SmallVector<func::CallOp> calls;
  for (const SymbolTable::SymbolUse &use : *uses) {
    auto call = dyn_cast<func::CallOp>(use.getUser());
    if (!call)
      return std::nullopt;
    calls.push_back(call);
  }
  return calls;
}

/// Rebuilds `call` after its callee gained or lost the forwarded result.
static void rebuildCall(func::CallOp call, const ForwardedResult &forwarded) {
  OpBuilder builder(call);
  auto rebuilt = func::CallOp::create(builder, call.getLoc(),
                                      forwarded.function, call.getOperands());
  SmallVector<Value> results = rebuilt.getResults();
  auto *changed = results.begin() + forwarded.result;
  if (results.size() > call.getNumResults())
    results.erase(changed);
  else
    results.insert(changed, viewAs(call, call.getOperand(forwarded.argument),
                                   forwarded.type));
  call.replaceAllUsesWith(results);
  call.erase();
}

static std::optional<ForwardedResult> findForwarded(func::FuncOp function,
                                                    unsigned result) {
  Type type = function.getResultTypes()[result];
  if (!isa<MemRefType>(type))
    return std::nullopt;

  SmallVector<Value> returned;
  for (auto ret : function.getOps<func::ReturnOp>())
    returned.push_back(getWholeBuffer(ret.getOperand(result)));
  if (returned.empty() || !llvm::all_equal(returned))
    return std::nullopt;

  auto argument = dyn_cast<BlockArgument>(returned.front());
  if (!argument || !argument.getOwner()->isEntryBlock() ||
      !(memref::CastOp::areCastCompatible(argument.getType(), type) ||
        (isStaticRowMajor(argument.getType()) && isStaticRowMajor(type))) ||
      (function.isPublic() && !isDonated(function, argument.getArgNumber())))
    return std::nullopt;
  return ForwardedResult{function, result, argument.getArgNumber(), type,
                         function.getResultAttrDict(result)};
}

/// Removes the result from its function, and has callers use their operand.
static void dropResult(ForwardedResult forwarded,
                       ArrayRef<func::CallOp> calls) {
  func::FuncOp function = forwarded.function;
  BitVector dropped(function.getNumResults());
  dropped.set(forwarded.result);
  (void)function.eraseResults(dropped);
  for (auto ret : function.getOps<func::ReturnOp>())
    ret->eraseOperand(forwarded.result);
  for (func::CallOp call : calls)
    rebuildCall(call, forwarded);
}

static void restoreResult(ForwardedResult forwarded) {
  func::FuncOp function = forwarded.function;
  (void)function.insertResult(forwarded.result, forwarded.type,
                              forwarded.attributes);
  for (auto ret : function.getOps<func::ReturnOp>())
    ret->insertOperands(
        forwarded.result,
        viewAs(ret, function.getArgument(forwarded.argument), forwarded.type));
  for (func::CallOp call :
       getCalls(function).value_or(SmallVector<func::CallOp>()))
    rebuildCall(call, forwarded);
}

/// Drops each forwarded result that can be seen now, and returns whether that
/// changed a caller.
static bool dropForwardedResults(ModuleOp module,
                                 SmallVectorImpl<ForwardedResult> &dropped) {
  bool changedCaller = false;
  for (auto function : module.getOps<func::FuncOp>()) {
    for (unsigned result : llvm::reverse(llvm::seq(function.getNumResults()))) {
      std::optional<ForwardedResult> forwarded =
          findForwarded(function, result);
      if (!forwarded)
        continue;
      std::optional<SmallVector<func::CallOp>> calls = getCalls(function);
      if (!calls)
        break;
      dropResult(*forwarded, *calls);
      dropped.push_back(*forwarded);
      changedCaller |= !calls->empty();
    }
  }
  return changedCaller;
}

namespace {
struct DeallocatePass : iu::impl::DeallocatePassBase<DeallocatePass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager deallocation(ModuleOp::getOperationName());
    bufferization::buildBufferDeallocationPipeline(deallocation);
    deallocation.getDependentDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();

    // Canonicalization is what shows that a buffer comes out of a loop or a
    // branch unchanged, and each dropped result may reveal one in a caller.
    OpPassManager cleanup(ModuleOp::getOperationName());
    cleanup.addPass(createCanonicalizerPass());
    SmallVector<ForwardedResult> dropped;
    do {
      if (failed(runPipeline(cleanup, module)))
        return signalPassFailure();
    } while (dropForwardedResults(module, dropped));

    OpPassManager deallocation(ModuleOp::getOperationName());
    bufferization::buildBufferDeallocationPipeline(deallocation);
    if (failed(runPipeline(deallocation, module)))
      return signalPassFailure();

    for (ForwardedResult forwarded : llvm::reverse(dropped))
      if (forwarded.function.isPublic())
        restoreResult(forwarded);
  }
};
} // namespace
