//===- Prune.cpp - Erases what no result needs ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Upstream's tools do not fit. Canonicalization keeps a carry that only feeds
// itself, such as an unneeded tape. `remove-dead-values` erases such a carry,
// but as a pass it needs an op that is isolated from above. The blocks here
// capture values, and are often in a `linalg` op that is still being built.
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Prune.h"

#include "Autodiff/ControlFlow.h"
#include "IR/Values.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
class LiveSet {
public:
  explicit LiveSet(Block &root);

  bool contains(Operation *op) const { return ops.contains(op); }
  BitVector getDeadResults(Operation *op) const;

private:
  void add(Operation *op);
  void add(Value value);

  Block &root;
  DenseSet<Operation *> ops;
  DenseSet<Value> values;
  SmallVector<Value> pending;
};
} // namespace

LiveSet::LiveSet(Block &root) : root(root) {
  add(root.getTerminator());
  root.walk([&](Operation *op) {
    if (!isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op) && !hasNoEffects(op))
      add(op);
  });
  while (!pending.empty())
    add(pending.pop_back_val());
}

void LiveSet::add(Operation *op) {
  if (!root.findAncestorOpInBlock(*op) || !ops.insert(op).second)
    return;
  add(op->getParentOp());

  // An init or a yielded value is live only if the matching result is live.
  std::optional<Loop> loop = Loop::match(op);
  llvm::append_range(pending,
                     op->getOperands().drop_back(loop ? loop->size() : 0));
  if (loop && loop->getTest())
    pending.push_back(loop->getTest()->back().getOperand(0));
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      if (loop || isa<scf::IfOp>(op))
        ops.insert(&block.back());
      else if (!block.empty())
        add(&block.back());
    }
  }
}

void LiveSet::add(Value value) {
  if (!values.insert(value).second)
    return;
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *op =
      argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  add(op);
  if (!contains(op))
    return;

  std::optional<Loop> loop = Loop::match(op);
  if (argument) {
    unsigned fromEnd =
        argument.getOwner()->getNumArguments() - argument.getArgNumber();
    if (loop && fromEnd <= loop->size())
      pending.push_back(op->getResult(loop->size() - fromEnd));
    return;
  }
  unsigned number = cast<OpResult>(value).getResultNumber();
  if (loop)
    pending.append({loop->getInits()[number], loop->getYielded()[number]});
  else if (isa<scf::IfOp>(op))
    for (Region &region : op->getRegions())
      pending.push_back(region.front().back().getOperand(number));
}

BitVector LiveSet::getDeadResults(Operation *op) const {
  BitVector dead;
  for (Value result : op->getResults())
    dead.push_back(!values.contains(result));
  return dead;
}

void iu::eraseDeadValues(Block &block) {
  LiveSet live(block);
  SmallVector<std::tuple<Operation *, std::optional<Loop>, BitVector>> trimmed;
  block.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!live.contains(op)) {
      op->dropAllUses();
      op->erase();
      return WalkResult::skip();
    }
    std::optional<Loop> loop = Loop::match(op);
    if (loop || isa<scf::IfOp>(op))
      if (BitVector dead = live.getDeadResults(op); dead.any())
        trimmed.emplace_back(op, loop, std::move(dead));
    return WalkResult::advance();
  });

  for (auto &[op, loop, dead] : trimmed) {
    for (unsigned number : dead.set_bits())
      op->getResult(number).dropAllUses();
    if (loop) {
      loop->erase(dead);
      continue;
    }
    for (Region &region : op->getRegions())
      region.front().back().eraseOperands(dead);
    IRRewriter(op).eraseOpResults(op, dead);
  }
}
