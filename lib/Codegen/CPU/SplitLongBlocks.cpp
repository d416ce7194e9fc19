//===- SplitLongBlocks.cpp - Keep functions small for LLVM ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/Outline.h"
#include "IR/CoreOps.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "Workarounds/Lowering.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SPLITLONGBLOCKSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// Counts the accesses, checks, loops and branches in `op`.
static int64_t getWeight(Operation *op) {
  int64_t weight = 0;
  op->walk([&](Operation *nested) {
    weight += nested->getNumRegions() != 0 || !isMemoryEffectFree(nested);
  });
  return weight;
}

/// Returns whether `op` allocates in the stack frame of its function.
static bool needsFrame(Operation *op) {
  return op
      ->walk<WalkOrder::PreOrder>([](Operation *nested) {
        if (isa<ParallelOp>(nested))
          return WalkResult::skip();
        return hasEffect<MemoryEffects::Allocate>(nested) &&
                       !isa<memref::AllocOp>(nested)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Replaces consecutive `ops` with a call of a function that holds them.
static void replaceWithCall(ArrayRef<Operation *> ops, SymbolTable &symbols) {
  Block *block = ops.front()->getBlock();
  SmallPtrSet<Operation *, 32> part(llvm::from_range, ops);
  SmallVector<Value> results;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !part.contains(block->findAncestorOpInBlock(*user));
          }))
        results.push_back(result);

  ImplicitLocOpBuilder b(ops.front()->getLoc(), ops.back()->getNextNode());
  auto function = createInternalFunction(b.getLoc(), "iu.part", symbols);
  preventInlining(function);
  SmallVector<Value> operands = outline(ops, function, /*leading=*/{}, results);
  auto call = func::CallOp::create(b, function, operands);
  for (auto [result, returned] : llvm::zip_equal(results, call.getResults()))
    result.replaceUsesWithIf(returned, [&](OpOperand &use) {
      return !function->isAncestor(use.getOwner());
    });
  passMasksAsBytes(call, function);
}

/// Cuts `block` into parts of about `partWeight`, unless it is short.
static void split(Block *block, int64_t partWeight, SymbolTable &symbols) {
  SmallVector<SmallVector<Operation *>> parts(1);
  int64_t weight = 0, total = 0;
  for (Operation &op : block->without_terminator()) {
    if (op.hasTrait<OpTrait::ConstantLike>())
      continue;
    bool stays = needsFrame(&op);
    if (stays || weight >= partWeight) {
      parts.emplace_back();
      weight = 0;
    }
    if (stays)
      continue;
    parts.back().push_back(&op);
    int64_t own = getWeight(&op);
    weight += own;
    total += own;
  }
  if (total < 2 * partWeight)
    return;
  for (ArrayRef<Operation *> part : parts)
    if (!part.empty())
      replaceWithCall(part, symbols);
}

namespace {
struct SplitLongBlocksPass
    : iu::impl::SplitLongBlocksPassBase<SplitLongBlocksPass> {
  using Base::Base;

  void runOnOperation() override {
    // Inner blocks come first, so a loop whose body has been split weighs only
    // as much as the calls that are left in it.
    SmallVector<Block *> blocks;
    getOperation().walk([&](Block *block) {
      Operation *owner = block->getParentOp();
      while (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(owner))
        owner = owner->getParentOp();
      if (isa<func::FuncOp>(owner) && owner->getParentOp() == getOperation())
        blocks.push_back(block);
    });
    SymbolTable symbols(getOperation());
    for (Block *block : blocks)
      split(block, std::max<int64_t>(partWeight, 1), symbols);
  }
};
} // namespace
