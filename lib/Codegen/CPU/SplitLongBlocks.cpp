//===- SplitLongBlocks.cpp - Keep functions small for LLVM ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Frame.h"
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

/// A value that is older than this fraction of a part is not close at hand.
static constexpr int64_t kNearFraction = 4;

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

/// Cuts `block` into parts of about `partWeight`. Loads from `frame` weigh
/// nothing, like the arguments that they replace.
static void split(Block *block, int64_t partWeight, const Frame &frame,
                  SymbolTable &symbols) {
  SmallVector<SmallVector<Operation *>> parts(1);
  int64_t weight = 0;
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
    weight += frame.isLoad(&op) ? 0 : getWeight(&op);
  }
  for (ArrayRef<Operation *> part : parts)
    if (!part.empty())
      replaceWithCall(part, symbols);
}

/// Returns the weight of the ops of `block` that can be outlined.
static int64_t getWeight(Block *block) {
  int64_t weight = 0;
  for (Operation &op : block->without_terminator())
    weight += needsFrame(&op) ? 0 : getWeight(&op);
  return weight;
}

/// If more than `maxValues` values that `block` uses live for longer than a
/// part, makes it load from `frame` each value that is not close at hand.
static void shortenLifetimes(Block *block, int64_t partWeight,
                             int64_t maxValues, Frame &frame) {
  // A time is the weight of the block's ops so far.
  struct Use {
    OpOperand *operand;
    Operation *user;
    int64_t time;
  };
  struct Copy {
    Value value;
    int64_t time;
  };
  SmallVector<Use> uses;
  DenseMap<Value, Copy> latest;
  DenseSet<Value> longLived;
  auto getAge = [&](const Use &use) {
    auto found = latest.find(use.operand->get());
    return found == latest.end() ? partWeight : use.time - found->second.time;
  };

  int64_t time = 0;
  for (Operation &user : block->without_terminator()) {
    user.walk([&](Operation *op) {
      for (OpOperand &operand : op->getOpOperands()) {
        if (!frame.canReload(operand) ||
            user.isAncestor(operand.get().getDefiningOp()))
          continue;
        if (getAge(uses.emplace_back(Use{&operand, &user, time})) >= partWeight)
          longLived.insert(operand.get());
      }
    });
    time += getWeight(&user);
    for (Value result : user.getResults())
      latest[result] = {result, time};
  }
  if (int64_t(longLived.size()) <= maxValues)
    return;

  for (const Use &use : uses) {
    Value value = use.operand->get();
    if (getAge(use) > partWeight / kNearFraction)
      latest[value] = {frame.reload(value, use.user), use.time};
    use.operand->set(latest[value].value);
  }
}

/// Returns the blocks of `function` that no op but a loop or a branch holds.
/// Inner blocks come first.
static SmallVector<Block *> getBlocks(func::FuncOp function) {
  SmallVector<Block *> blocks;
  function.walk([&](Block *block) {
    Operation *owner = block->getParentOp();
    while (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(owner))
      owner = owner->getParentOp();
    if (owner == function)
      blocks.push_back(block);
  });
  return blocks;
}

namespace {
struct SplitLongBlocksPass
    : iu::impl::SplitLongBlocksPassBase<SplitLongBlocksPass> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      splitBlocks(function, symbols);
  }

  void splitBlocks(func::FuncOp function, SymbolTable &symbols) {
    int64_t weight = std::max<int64_t>(partWeight, 1);
    Frame frame(function);
    SmallVector<Block *> blocks = getBlocks(function);
    for (Block *block : blocks)
      if (Operation *op = block->getParentOp();
          op != function && op->getNumResults() > maxValues &&
          getWeight(op) >= weight)
        frame.takeOverResults(cast<RegionBranchOpInterface>(op));

    // A loop whose body has been split weighs only as much as the calls that
    // are left in it.
    for (Block *block : blocks) {
      if (getWeight(block) < 2 * weight)
        continue;
      shortenLifetimes(block, weight, maxValues, frame);
      split(block, weight, frame, symbols);
    }
  }
};
} // namespace
