//===- Inline.cpp - Inlining of small functions on tensors ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Upstream's inliner is unsuitable. It unrolls mutual recursion several times,
// erases uncalled private functions, which `iu-bufferize` must keep, and
// refuses a function with an op of an embedder's dialect that lacks a
// `DialectInlinerInterface`.
//
//===----------------------------------------------------------------------===//

#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SCCIterator.h"

namespace mlir::iu {
#define GEN_PASS_DEF_INLINEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static constexpr unsigned kMaxOps = 256;

static bool isWorthInlining(func::FuncOp function) {
  unsigned size = 0;
  function.walk([&](Operation *) { ++size; });
  return function.isPrivate() && !function.getNoInline() &&
         function.getBody().hasOneBlock() && size <= kMaxOps &&
         isa<func::ReturnOp>(function.front().back()) &&
         llvm::any_of(function.getArguments(), isTensor);
}

/// Refuses a callee that allocates, since a stack allocation that is inlined
/// into a loop would be freed only when the caller returns.
static bool inlineCall(func::CallOp call, func::FuncOp callee) {
  auto isPinned = [](Operation *op) {
    return !op->isRegistered() || hasEffect<MemoryEffects::Allocate>(op);
  };
  if (call.getNoInline() || containsOp(callee, isPinned))
    return false;
  OpBuilder builder(call);
  call.replaceAllUsesWith(
      cloneBody(builder, callee.front(), call.getOperands()));
  call.erase();
  return true;
}

namespace {
struct InlinePass : iu::impl::InlinePassBase<InlinePass> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    DenseSet<Operation *> small;
    SetVector<Operation *> inlined;
    // Callees come before their callers.
    const CallGraph graph(getOperation());
    for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
      for (const CallGraphNode *node : *cycle) {
        if (node->isExternal())
          continue;
        Region *body = node->getCallableRegion();
        body->walk([&](func::CallOp call) {
          auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
              call, call.getCalleeAttr());
          if (small.contains(callee) && inlineCall(call, callee))
            inlined.insert(callee);
        });
        auto function = dyn_cast<func::FuncOp>(body->getParentOp());
        if (function && !cycle.hasCycle() && isWorthInlining(function))
          small.insert(function);
      }
    }

    SymbolUserMap users(symbols, getOperation());
    for (Operation *function : inlined)
      if (users.useEmpty(function))
        function->erase();
  }
};
} // namespace
