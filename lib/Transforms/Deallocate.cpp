//===- Deallocate.cpp - Deallocation with donation ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/ForwardedResults.h"
#include "Transforms/Lifetimes.h"
#include "Utils/IndexBuilder.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::iu {
#define GEN_PASS_DEF_DEALLOCATEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Takes back the flags that tell the caller of `function` which results it
/// owns. If `clones`, or the module itself has callers, they then own all.
static void dropOwnershipFlags(func::FuncOp function, unsigned numResults,
                               bool clones) {
  unsigned numFlags = function.getNumResults() - numResults;
  if (numFlags == 0)
    return;
  SmallVector<func::CallOp> calls = *getCalls(function);
  for (auto ret : function.getOps<func::ReturnOp>()) {
    IndexBuilder b(ret);
    unsigned flag = numResults;
    for (OpOperand &result : ret->getOpOperands()) {
      Value buffer = result.get();
      if (!isa<BaseMemRefType>(buffer.getType()) || (!clones && calls.empty()))
        continue;
      auto clone = [&]() -> Value {
        return bufferization::CloneOp::create(b, buffer);
      };
      result.set(b.ifElse(b.negate(ret.getOperand(flag++)), clone, buffer));
    }
    ret->eraseOperands(numResults, numFlags);
  }
  (void)function.eraseResults(
      BitVector(numResults + numFlags).set(numResults, numResults + numFlags));

  for (func::CallOp call : calls) {
    IndexBuilder b(call);
    SmallVector<Value> results =
        func::CallOp::create(b, function, call.getOperands()).getResults();
    results.append(numFlags, b.boolean(true));
    call.replaceAllUsesWith(results);
    call.erase();
  }
}

/// Compares a few addresses in line, where upstream would allocate lists of
/// them and call a helper.
static void expandDealloc(bufferization::DeallocOp op) {
  constexpr size_t kMaxBuffers = 16;
  if (op.getMemrefs().size() < 2 || op.getMemrefs().size() > kMaxBuffers)
    return;
  IndexBuilder b(op);
  auto getAddress = [&](Value buffer) -> Value {
    return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
  };
  SmallVector<Value> owned = llvm::map_to_vector(op.getMemrefs(), getAddress);
  SmallVector<Value> kept = llvm::map_to_vector(op.getRetained(), getAddress);
  auto isOwnedAmong = [&](size_t count, Value address) {
    Value found = b.boolean(false);
    for (size_t i : llvm::seq(count))
      found = b.either(b.both(b.eq(owned[i], address), op.getConditions()[i]),
                       found);
    return found;
  };

  for (auto [i, buffer] : llvm::enumerate(op.getMemrefs())) {
    Value isDue =
        b.both(b.negate(isOwnedAmong(i, owned[i])), op.getConditions()[i]);
    for (Value address : kept)
      isDue = b.both(b.ne(owned[i], address), isDue);
    b.ifThen(isDue,
             [&, buffer = buffer] { memref::DeallocOp::create(b, buffer); });
  }
  op.replaceAllUsesWith(llvm::map_to_vector(kept, [&](Value address) {
    return isOwnedAmong(owned.size(), address);
  }));
  op.erase();
}

namespace {
struct DeallocatePass : iu::impl::DeallocatePassBase<DeallocatePass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager deallocation(ModuleOp::getOperationName());
    bufferization::buildBufferDeallocationPipeline(deallocation);
    deallocation.getDependentDialects(registry);
  }

  void runOnOperation() override {
    if (failed(deallocate(getOperation())))
      signalPassFailure();
  }

  template <typename... Passes>
  LogicalResult runPasses(Passes... passes) {
    OpPassManager pm(ModuleOp::getOperationName());
    (pm.addPass(std::move(passes)), ...);
    return runPipeline(pm, getOperation());
  }

  /// Upstream returns ownership flags, rather than clones, from exactly the
  /// private functions. Those with flags are to be the ones whose callers are
  /// all known, so this disguises the others.
  LogicalResult assignOwnership(ModuleOp module) {
    SmallVector<std::pair<func::FuncOp, unsigned>> exported;
    SmallVector<func::FuncOp> referenced;
    for (auto function : module.getOps<func::FuncOp>()) {
      if (function.isExternal())
        continue;
      std::optional<SmallVector<func::CallOp>> calls = getCalls(function);
      if (function.isPublic() && calls) {
        exported.emplace_back(function, function.getNumResults());
        function.setPrivate();
      } else if (function.isPrivate() && (!calls || calls->empty())) {
        referenced.push_back(function);
        function.setPublic();
      }
    }
    if (failed(
            runPasses(bufferization::createOwnershipBasedBufferDeallocationPass(
                {/*privateFuncDynamicOwnership=*/true}))))
      return failure();
    for (func::FuncOp function : referenced)
      function.setPrivate();
    for (auto [function, numResults] : exported) {
      function.setPublic();
      dropOwnershipFlags(function, numResults, cloneResults);
    }
    return success();
  }

  LogicalResult deallocate(ModuleOp module) {
    if (failed(runPasses(memref::createExpandReallocPass({false}))))
      return failure();
    // Canonicalization is what shows that a buffer comes out of a loop or a
    // branch unchanged, and each dropped result may reveal one in a caller.
    SmallVector<ForwardedResult> dropped;
    do {
      if (failed(runPasses(createCanonicalizerPass())))
        return failure();
    } while (dropForwardedResults(module, dropped));

    module.walk(planLifetimes);
    if (failed(assignOwnership(module)) ||
        failed(runPasses(
            createCanonicalizerPass(),
            bufferization::createBufferDeallocationSimplificationPass())))
      return failure();
    module.walk(expandDealloc);
    if (failed(runPasses(bufferization::createLowerDeallocationsPass(),
                         createCSEPass(), createCanonicalizerPass())))
      return failure();

    for (ForwardedResult forwarded : llvm::reverse(dropped))
      if (forwarded.function.isPublic())
        restoreResult(forwarded);
    return success();
  }
};
} // namespace
