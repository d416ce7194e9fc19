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

/// Names each line along the first axis of the destination that `op` writes to.
/// In a shard, that is a row or a part of one.
static void saveRows(ScatterOp op) {
  IndexBuilder b(op);
  Value dest = op.getDest();
  auto layout = memref::ExtractStridedMetadataOp::create(b, dest);
  Value start = b.getAddress(dest);
  int64_t bytes = getElementBytes(dest);
  CombineOp combine = op.getCombineOp();
  if (combine.getPosition().empty()) {
    callRuntime(
        b, "iuSaveRows",
        {b.add(start, b.mul(layout.getOffset(), bytes)), b.index(bytes)});
    return;
  }
  // A shard has no negative strides.
  Value span = b.index(1);
  for (auto [size, stride] :
       llvm::drop_begin(llvm::zip(layout.getSizes(), layout.getStrides())))
    span = b.add(span, b.mul(b.sub(size, 1), stride));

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
      Value first = b.add(layout.getOffset(),
                          b.mul(found.pop_back_val(), layout.getStrides()[0]));
      b.ifThen(b.all(found), [&] {
        callRuntime(b, "iuSaveRows",
                    {b.add(start, b.mul(first, bytes)), b.mul(span, bytes)});
      });
      return IndexBuilder::Values();
    });
  });
}

namespace {
struct SaveRowsPass : iu::impl::SaveRowsPassBase<SaveRowsPass> {
  void runOnOperation() override {
    if (!containsOp(getOperation(), isExchange))
      return;
    getOperation().walk([](ScatterOp op) {
      if (isBuffer(op.getDest()) && !isTemporary(op.getDest()) &&
          precedesExchange(op, op->getParentOfType<func::FuncOp>()))
        saveRows(op);
    });
  }
};
} // namespace
