//===- InlineEntryPoints.cpp - Load arguments where they are used ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/EntryPoints.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {
#define GEN_PASS_DEF_INLINEENTRYPOINTSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Clones the ops that give `value`, as far as they are among `ops`.
static Value cloneSlice(OpBuilder &b, Value value,
                        const SetVector<Operation *> &ops, IRMapping &mapping) {
  if (Operation *op = value.getDefiningOp();
      ops.contains(op) && !mapping.contains(value)) {
    for (Value operand : op->getOperands())
      cloneSlice(b, operand, ops, mapping);
    b.clone(*op, mapping);
  }
  return mapping.lookupOrDefault(value);
}

/// Returns the last op of `block` that `value` depends on, looking through
/// `ops`, or else `last`.
static Operation *findLastSource(Value value, const SetVector<Operation *> &ops,
                                 Operation *last) {
  Operation *op = value.getDefiningOp();
  if (!ops.contains(op))
    return op && (!last || last->isBeforeInBlock(op)) ? op : last;
  for (Value operand : op->getOperands())
    last = findLastSource(operand, ops, last);
  return last;
}

/// The entry point only unpacks arguments in front of `call`, and only packs
/// results behind it. Neither touches memory that `callee` does.
static void inlineCall(func::CallOp call, func::FuncOp callee) {
  Block *block = call->getBlock();
  SetVector<Operation *> glue;
  for (Operation &op : block->without_terminator())
    if (&op != call)
      glue.insert(&op);

  Block &body = callee.front();
  Operation *ret = body.getTerminator();
  for (auto [parameter, operand] :
       llvm::zip_equal(body.getArguments(), call.getOperands()))
    parameter.replaceAllUsesWith(operand);
  call.replaceAllUsesWith(ret->getOperands());
  ret->erase();
  auto ops = llvm::to_vector(llvm::make_pointer_range(body));
  block->getOperations().splice(call->getIterator(), body.getOperations());
  call.erase();
  callee.erase();

  // Find all places first, since each insertion voids the block's numbering.
  SmallVector<std::pair<Operation *, Operation *>> stores;
  for (Operation *op : glue) {
    if (op->getNumResults() != 0)
      continue;
    Operation *last = nullptr;
    for (Value operand : op->getOperands())
      last = findLastSource(operand, glue, last);
    stores.emplace_back(op, last);
  }
  OpBuilder b(block->getTerminator());
  auto loadInputs = [&](Operation *op) {
    IRMapping mapping;
    b.setInsertionPoint(op);
    op->walk([&](Operation *user) {
      for (OpOperand &use : user->getOpOperands())
        use.set(cloneSlice(b, use.get(), glue, mapping));
    });
  };
  llvm::for_each(ops, loadInputs);
  for (auto [store, last] : stores) {
    if (last)
      store->moveAfter(last);
    loadInputs(store);
  }
  for (Operation *op : llvm::reverse(glue))
    if (op->getNumResults() != 0)
      op->erase();
}

namespace {
struct InlineEntryPointsPass
    : iu::impl::InlineEntryPointsPassBase<InlineEntryPointsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    SmallVector<func::CallOp> calls;
    for (auto entry : module.getOps<func::FuncOp>())
      if (entry.getName().starts_with(getEntryPointName("")) &&
          entry.getBody().hasOneBlock() &&
          llvm::hasSingleElement(entry.getOps<func::CallOp>()))
        calls.push_back(*entry.getOps<func::CallOp>().begin());

    for (func::CallOp call : calls) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      if (call.getNumOperands() + call.getNumResults() < minValues ||
          !callee.isPrivate() || !callee.getBody().hasOneBlock() ||
          callee.getName().starts_with(getEntryPointName("")))
        continue;
      auto uses = callee.getSymbolUses(module);
      if (uses && llvm::hasSingleElement(*uses))
        inlineCall(call, callee);
    }
  }
};
} // namespace
