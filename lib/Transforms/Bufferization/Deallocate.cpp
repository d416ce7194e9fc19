//===- Deallocate.cpp - Deallocation with donation ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "IR/Donation.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Bufferization/ForwardedResults.h"
#include "Transforms/Bufferization/Lifetimes.h"
#include "Workarounds/Deallocation.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::iu {
#define GEN_PASS_DEF_DEALLOCATEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Rebuilds `call` after `callee` has lost its `i1` ownership results. The
/// caller owns each result, unless the result is a buffer that it donated.
static void deriveOwnership(func::CallOp call, func::FuncOp callee) {
  IndexBuilder b(call);
  auto rebuilt = func::CallOp::create(b, callee, call.getOperands());
  SmallVector<Value> results = rebuilt.getResults();
  for (OpResult result : rebuilt.getResults()) {
    if (!isa<BaseMemRefType>(result.getType()))
      continue;
    Value isOwned = b.boolean(true);
    for (auto [i, operand] : llvm::enumerate(call.getOperands()))
      if (isDonated(callee, i) &&
          callee.getResultAttr(result.getResultNumber(),
                               IUDialect::kNotBorrowedAttrName))
        isOwned =
            b.both(b.ne(b.getAddress(result), b.getAddress(operand)), isOwned);
    results.push_back(isOwned);
  }
  IRRewriter(call).replaceOp(call, results);
}

/// Removes the `i1` results that upstream added to tell the caller of
/// `function` which buffers it owns. A buffer that may be borrowed is cloned
/// instead, if `clones` is set or the module itself calls `function`.
static void dropOwnershipFlags(func::FuncOp function, unsigned numResults,
                               bool clones) {
  unsigned numFlags = function.getNumResults() - numResults;
  if (numFlags == 0)
    return;
  SmallVector<func::CallOp> calls = *getCalls(function);
  for (auto ret : function.getOps<func::ReturnOp>()) {
    IndexBuilder b(ret);
    unsigned flag = numResults;
    for (auto [i, buffer] : llvm::enumerate(ret.getOperands())) {
      if (!isa<BaseMemRefType>(buffer.getType()))
        continue;
      Value isOwned = ret.getOperand(flag++);
      auto clone = [&b, buffer = buffer]() -> Value {
        return bufferization::CloneOp::create(b, buffer);
      };
      if ((clones || !calls.empty()) &&
          !function.getResultAttr(i, IUDialect::kNotBorrowedAttrName))
        ret.setOperand(i, b.ifElse(b.logicalNot(isOwned), clone, buffer));
    }
    ret->eraseOperands(numResults, numFlags);
  }
  (void)function.eraseResults(
      BitVector(numResults + numFlags).set(numResults, numResults + numFlags));
  for (func::CallOp call : calls)
    deriveOwnership(call, function);
}

/// Replaces `op` with a `bufferization.dealloc` for each class of its buffers,
/// since its simplification and its code compare every pair of its operands.
static void splitDealloc(bufferization::DeallocOp op,
                         const AliasClasses &classes) {
  struct Part {
    SmallVector<Value, 2> buffers, conditions, retained, results;
  };
  llvm::MapVector<Value, Part> parts;
  for (auto [buffer, condition] :
       llvm::zip_equal(op.getMemrefs(), op.getConditions())) {
    Part &part = parts[classes.getLeader(buffer)];
    part.buffers.push_back(buffer);
    part.conditions.push_back(condition);
  }
  for (auto [buffer, result] :
       llvm::zip_equal(op.getRetained(), op.getUpdatedConditions())) {
    Part &part = parts[classes.getLeader(buffer)];
    part.retained.push_back(buffer);
    part.results.push_back(result);
  }

  IRRewriter rewriter(op);
  for (const Part &part : llvm::make_second_range(parts)) {
    auto own = bufferization::DeallocOp::create(
        rewriter, op.getLoc(), part.buffers, part.conditions, part.retained);
    rewriter.replaceAllUsesWith(part.results, own.getUpdatedConditions());
  }
  rewriter.eraseOp(op);
}

/// Frees the buffers of `function` after their last uses, class by class.
static void refineDeallocs(FunctionOpInterface function) {
  AliasClasses classes(function);
  SmallVector<bufferization::DeallocOp> ends;
  function.walk([&](bufferization::DeallocOp op) { ends.push_back(op); });
  // Outer blocks come first: `mayEscape` gives up on a buffer that a nested
  // `memref.dealloc` uses.
  for (bufferization::DeallocOp end : llvm::reverse(ends))
    freeEarly(end, classes);
  for (bufferization::DeallocOp end : ends)
    splitDealloc(end, classes);
}

/// Lowers a `bufferization.dealloc` of a few buffers to comparisons of their
/// addresses. Upstream would allocate lists of them and call a function.
static void expandDealloc(bufferization::DeallocOp op) {
  constexpr size_t kMaxBuffers = 16;
  if (op.getMemrefs().size() < 2 || op.getMemrefs().size() > kMaxBuffers)
    return;
  IndexBuilder b(op);
  auto locate = [&](Value buffer) { return b.getAddress(buffer); };
  SmallVector<Value> owned = llvm::map_to_vector(op.getMemrefs(), locate);
  SmallVector<Value> kept = llvm::map_to_vector(op.getRetained(), locate);
  auto isOwnedAmong = [&](size_t count, Value address) {
    Value found = b.boolean(false);
    for (size_t i : llvm::seq(count))
      found = b.either(b.both(b.eq(owned[i], address), op.getConditions()[i]),
                       found);
    return found;
  };

  for (auto [i, buffer] : llvm::enumerate(op.getMemrefs())) {
    Value mustFree =
        b.both(b.logicalNot(isOwnedAmong(i, owned[i])), op.getConditions()[i]);
    for (Value address : kept)
      mustFree = b.both(b.ne(owned[i], address), mustFree);
    b.ifThen(mustFree,
             [&, buffer = buffer] { memref::DeallocOp::create(b, buffer); });
  }
  op.replaceAllUsesWith(llvm::map_to_vector(kept, [&](Value address) {
    return isOwnedAmong(owned.size(), address);
  }));
  op.erase();
}

static void dropNotBorrowedMarks(func::FuncOp function) {
  SmallVector<DictionaryAttr> all;
  function.getAllResultAttrs(all);
  for (DictionaryAttr &own : all) {
    NamedAttrList rest(own);
    rest.erase(IUDialect::kNotBorrowedAttrName);
    own = rest.getDictionary(function.getContext());
  }
  function.setAllResultAttrs(all);
}

static std::unique_ptr<Pass> createCanonicalizer() {
  return createCanonicalizePass({/*isBufferized=*/true});
}

namespace {
struct DeallocatePass : iu::impl::DeallocatePassBase<DeallocatePass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager deallocation(ModuleOp::getOperationName());
    bufferization::buildBufferDeallocationPipeline(deallocation);
    deallocation.getDependentDialects(registry);
    registry.insert<IUDialect>();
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

  /// Runs upstream's ownership pass, in which only private functions return
  /// ownership flags instead of clones. We want flags exactly where all callers
  /// are known, so visibilities are changed while the pass runs.
  LogicalResult assignOwnership(ModuleOp module) {
    SmallVector<std::tuple<func::FuncOp, unsigned, ArrayAttr>> exported;
    SmallVector<func::FuncOp> referenced;
    for (auto function : module.getOps<func::FuncOp>()) {
      if (function.isExternal())
        continue;
      std::optional<SmallVector<func::CallOp>> calls = getCalls(function);
      if (function.isPublic() && calls) {
        exported.push_back(
            {function, function.getNumResults(), function.getResAttrsAttr()});
        // Upstream adds results, but no attributes for them.
        function.removeResAttrsAttr();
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
    for (auto [function, numResults, attributes] : exported) {
      function.setPublic();
      if (attributes) {
        SmallVector<Attribute> all(attributes.getValue());
        all.resize(function.getNumResults(),
                   DictionaryAttr::get(&getContext()));
        function.setAllResultAttrs(all);
      }
      dropOwnershipFlags(function, numResults, cloneResults);
    }
    return success();
  }

  LogicalResult deallocate(ModuleOp module) {
    if (failed(runPasses(memref::createExpandReallocPass({false}))))
      return failure();
    // Canonicalization shows which buffers leave a loop or a branch unchanged.
    // Repeat, since dropping a result may expose a forwarded one in a caller.
    SmallVector<ForwardedResult> dropped;
    do {
      if (failed(runPasses(createCanonicalizer())))
        return failure();
    } while (dropForwardedResults(module, dropped));

    hoistAllocations(module);
    module.walk(castResultsThatLeaveBlocks);
    if (failed(
            withoutOpaqueOps(module, [&] { return assignOwnership(module); })))
      return failure();
    module.walk(refineDeallocs);
    if (failed(runPasses(
            createCanonicalizer(),
            bufferization::createBufferDeallocationSimplificationPass())))
      return failure();
    module.walk(expandDealloc);
    if (failed(runPasses(bufferization::createLowerDeallocationsPass(),
                         createCSEPass(), createCanonicalizer())))
      return failure();

    restorePublicResults(dropped);
    llvm::for_each(module.getOps<func::FuncOp>(), dropNotBorrowedMarks);
    return success();
  }
};
} // namespace
