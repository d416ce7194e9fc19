//===- SaveRows.cpp - Writes to a shard that can be undone ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/KernelBody.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "IR/Values.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::iu {
#define GEN_PASS_DEF_SAVEROWSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static bool isExchange(Operation *op) { return isa<ExchangeOp>(op); }

/// Returns whether the ranks may meet again after `op`.
static bool precedesExchange(Operation *op, func::FuncOp function) {
  if (function.isPrivate())
    return true;
  Operation *top = function.front().findAncestorOpInBlock(*op);
  return std::any_of(
      top->getIterator(), function.front().end(),
      [](Operation &later) { return containsOp(&later, isExchange); });
}

static bool isTemporary(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewLikeOpInterface>())
    buffer = view.getViewSource();
  return buffer.getDefiningOp<memref::AllocOp>();
}

/// Saves the rows that overlap a part of `buffer`: what lies at `position` on
/// its leading axes.
static void save(IndexBuilder &b, Value buffer, ValueRange position) {
  auto layout = memref::ExtractStridedMetadataOp::create(b, buffer);
  Value first = layout.getOffset(), span = b.index(1);
  // A shard has no negative strides.
  for (auto [axis, size, stride] :
       llvm::enumerate(layout.getSizes(), layout.getStrides())) {
    if (axis < position.size())
      first = b.add(first, b.mul(position[axis], stride));
    else
      span = b.add(span, b.mul(b.sub(size, 1), stride));
  }
  int64_t bytes = getElementBytes(buffer);
  callRuntime(
      b, "iuSaveRows",
      {b.add(b.getAddress(buffer), b.mul(first, bytes)), b.mul(span, bytes)});
}

static void saveWhole(Operation *op, Value buffer) {
  IndexBuilder b(op);
  b.ifThen(b.logicalNot(b.anyIsZero(b.getSizes(buffer))),
           [&] { save(b, buffer, /*position=*/{}); });
}

/// Saves each line along the first axis of the destination that `op` writes to.
/// In a shard, that is a row or a part of one.
static void saveLines(ScatterOp op) {
  CombineOp combine = op.getCombineOp();
  if (combine.getPosition().empty())
    return saveWhole(op, op.getDest());

  IndexBuilder b(op);
  KernelBody body(op);
  SmallVector<Value> wanted = combine.getConditions();
  wanted.push_back(combine.getPosition().front());
  SmallVector<unsigned> loops;
  for (unsigned loop : llvm::seq<unsigned>(op.getExtents().size()))
    if (llvm::any_of(wanted, [&](Value x) { return body.variesWith(x, loop); }))
      loops.push_back(loop);
  b.ifThen(b.logicalNot(b.anyIsZero(op.getExtents())), [&] {
    b.forNest(body.getExtents(loops), {}, [&](ValueRange point, ValueRange) {
      IRMapping scope;
      body.bind(loops, point, scope);
      SmallVector<Value> found = body.compute(b, wanted, scope);
      Value line = found.pop_back_val();
      b.ifThen(b.all(found), [&] { save(b, op.getDest(), line); });
      return IndexBuilder::Values();
    });
  });
}

namespace {
struct SaveRowsPass : iu::impl::SaveRowsPassBase<SaveRowsPass> {
  void runOnOperation() override {
    if (!containsOp(getOperation(), isExchange))
      return;
    getOperation().walk([](MemoryEffectOpInterface op) {
      for (Value buffer : op->getOperands()) {
        if (!isBuffer(buffer) ||
            !op.getEffectOnValue<MemoryEffects::Write>(buffer) ||
            isTemporary(buffer) ||
            !precedesExchange(op, op->getParentOfType<func::FuncOp>()))
          continue;
        if (auto scatter = dyn_cast<ScatterOp>(*op))
          saveLines(scatter);
        else
          saveWhole(op, buffer);
      }
    });
  }
};
} // namespace
