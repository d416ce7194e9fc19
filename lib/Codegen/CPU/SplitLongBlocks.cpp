//===- SplitLongBlocks.cpp - Keep functions small for LLVM ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Threads/Tasks.h"
#include "IR/Values.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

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

/// With AVX-512, LLVM fails on calls that pass vectors of `i1`, so those travel
/// as bytes.
static Value pack(OpBuilder &builder, Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type || !type.getElementType().isInteger(1))
    return value;
  return arith::ExtUIOp::create(builder, value.getLoc(),
                                type.clone(builder.getI8Type()), value);
}

static Value unpack(OpBuilder &builder, Value packed, Type type) {
  if (packed.getType() == type)
    return packed;
  return arith::TruncIOp::create(builder, packed.getLoc(), type, packed);
}

/// Replaces consecutive `ops` with a call of a function that holds them.
static void outline(ArrayRef<Operation *> ops, SymbolTable &symbols) {
  Location loc = ops.front()->getLoc();
  OpBuilder caller(ops.back()->getNextNode());
  func::FuncOp function = createSeparateFunction(loc, symbols);
  Block *body = function.addEntryBlock();
  for (Operation *op : ops)
    op->moveBefore(body, body->end());
  auto isInside = [&](OpOperand &use) {
    return function->isAncestor(use.getOwner());
  };

  OpBuilder builder = OpBuilder::atBlockBegin(body);
  IRMapping inner;
  SmallVector<Value> arguments;
  function.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      Value value = use.get();
      if (function.getBody().isAncestor(value.getParentRegion()))
        continue;
      if (!inner.contains(value) && matchPattern(value, m_Constant())) {
        builder.clone(*value.getDefiningOp(), inner);
      } else if (!inner.contains(value)) {
        arguments.push_back(pack(caller, value));
        Value argument =
            body->addArgument(arguments.back().getType(), value.getLoc());
        inner.map(value, unpack(builder, argument, value.getType()));
      }
      use.set(inner.lookup(value));
    }
  });

  SmallVector<Value> results;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (!llvm::all_of(result.getUses(), isInside))
        results.push_back(result);
  builder.setInsertionPointToEnd(body);
  SmallVector<Value> packed = llvm::map_to_vector(
      results, [&](Value result) { return pack(builder, result); });
  func::ReturnOp::create(builder, loc, packed);
  function.setType(builder.getFunctionType(body->getArgumentTypes(),
                                           ValueRange(packed).getTypes()));
  auto call = func::CallOp::create(caller, loc, function, arguments);
  for (auto [result, returned] : llvm::zip_equal(results, call.getResults()))
    result.replaceUsesWithIf(unpack(caller, returned, result.getType()),
                             std::not_fn(isInside));
}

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
      outline(part, symbols);
}

namespace {
struct SplitLongBlocksPass
    : iu::impl::SplitLongBlocksPassBase<SplitLongBlocksPass> {
  using Base::Base;

  void runOnOperation() override {
    // Inner blocks come first, so each op is weighed by what is left of it.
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
