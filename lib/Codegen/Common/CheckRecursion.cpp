//===- CheckRecursion.cpp - Calls that can run out of stack ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Analysis/CallGraph.h"
#include "llvm/ADT/SCCIterator.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CHECKRECURSIONPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Returns the calls that are indirect or lie on a cycle of the call graph.
static SmallVector<Operation *> findRecursiveCalls(ModuleOp module) {
  SmallVector<Operation *> calls;
  SymbolTableCollection symbols;
  const CallGraph graph(module);
  for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
    for (const CallGraphNode *node : *cycle) {
      if (node->isExternal())
        continue;
      node->getCallableRegion()->walk([&](CallOpInterface call) {
        if (isa<Value>(call.getCallableForCallee()) ||
            llvm::is_contained(*cycle, graph.resolveCallable(call, symbols)))
          calls.push_back(call);
      });
    }
  }
  return calls;
}

namespace {
struct CheckRecursionPass
    : iu::impl::CheckRecursionPassBase<CheckRecursionPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (Operation *call : findRecursiveCalls(getOperation())) {
      IndexBuilder b(call);
      FailureOr<func::CallOp> mayRecurse =
          callRuntime(b, symbols, "iuMayRecurse", {}, b.getIndexType());
      if (failed(mayRecurse))
        return signalPassFailure();
      b.check(b.ne(mayRecurse->getResult(0), 0), FailureKind::Memory,
              "calls nest too deeply for the thread's stack");
    }
  }
};
} // namespace
