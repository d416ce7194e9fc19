//===- Callees.cpp - The functions that ops refer to ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/Callees.h"

using namespace mlir;
using namespace mlir::iu;

func::FuncOp iu::getCallee(Operation *op) {
  if (!isa<func::CallOp, JvpOp, VjpOp, VmapOp>(op))
    return nullptr;
  return SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      op, op->getAttrOfType<FlatSymbolRefAttr>("callee"));
}

SetVector<func::FuncOp> iu::getReachableFunctions(Operation *root) {
  SetVector<func::FuncOp> functions;
  auto addCallee = [&](Operation *op) {
    if (func::FuncOp callee = getCallee(op))
      functions.insert(callee);
  };
  root->walk(addCallee);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < functions.size(); ++i)
    functions[i]->walk(addCallee);
  return functions;
}

bool iu::isForwardCall(func::CallOp call, VjpOp vjp) {
  return call.getCallee() == vjp.getCallee() &&
         call->getBlock() == vjp->getBlock() && call->isBeforeInBlock(vjp) &&
         llvm::equal(call.getOperands(), vjp.getArguments()) &&
         llvm::none_of(call.getOperandTypes(), llvm::IsaPred<BaseMemRefType>);
}

void iu::eraseUnusedFunctions(SmallVector<func::FuncOp> functions) {
  auto eraseIfUnused = [](func::FuncOp function) {
    bool isUnused = function.isPrivate() &&
                    function.symbolKnownUseEmpty(function->getParentOp());
    if (isUnused)
      function.erase();
    return isUnused;
  };
  // Erasing a function may leave its own callees unused.
  for (size_t before = 0;
       std::exchange(before, functions.size()) != functions.size();)
    llvm::erase_if(functions, eraseIfUnused);
}
