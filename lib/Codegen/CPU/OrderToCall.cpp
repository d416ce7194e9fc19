//===- OrderToCall.cpp - Sorts as calls of the runtime --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/KernelBody.h"
#include "Codegen/CPU/Kernels.h"
#include "Codegen/CPU/Plans.h"
#include "Codegen/CPU/Threads/Tasks.h"
#include "Codegen/Common/Prepare.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Codegen/Common/TargetInfo.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

static void emitFill(ScatterOp fill, const TargetInfo &target) {
  followLayouts(fill);
  mergeLoops(fill, fill.getExtentsMutable());
  emitScatter(fill, target);
  fill.erase();
}

static Value allocate(IndexBuilder &b, ValueRange extents, Type element) {
  return memref::AllocOp::create(b, getAsOpFoldResult(extents), element);
}

static Value getAddress(IndexBuilder &b, Value buffer) {
  return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
}

namespace {
/// Writes the keys of some lines to a buffer, and has the runtime sort them.
class OrderEmitter {
public:
  OrderEmitter(IndexBuilder &b, OrderOp op, const TargetInfo &target)
      : b(b), op(op), target(target), body(op),
        lines(b.product(op.getExtents().drop_back())),
        length(op.getExtents().back()),
        work(b.mul(b.mul(lines, length), target.pointsPerKey)) {}

  cpu::OrderFacts getFacts() {
    return {getConstantIntValue(work), getConstantIntValue(length),
            op.getWithKeys() ? std::nullopt : op.getKeep()};
  }
  void sort(Value positions);
  void select(Value positions);

private:
  void call(Value keys, Value address, Value count, Value kept, Value tasks);

  IndexBuilder &b;
  OrderOp op;
  const TargetInfo &target;
  KernelBody body;
  Value lines, length, work;
};
} // namespace

void OrderEmitter::call(Value keys, Value address, Value count, Value kept,
                        Value tasks) {
  Value sorted = b.index(0);
  if (op.getWithKeys())
    sorted = b.add(address, b.mul(b.mul(lines, length), sizeof(uint64_t)));
  callRuntime(b, "iuSort",
              {getAddress(b, keys), b.index(getElementBytes(keys)), address,
               sorted, count, length, kept, tasks});
}

void OrderEmitter::sort(Value positions) {
  Value keys = allocate(b, op.getExtents(), op.getKey().getType());
  auto getKey = [&](ValueRange at) {
    return body.computeYielded(b, at).front();
  };
  emitFill(buildFill(b, keys, getKey), target);
  call(keys, getAddress(b, positions), lines, length,
       countTasks(b, work, target));
  memref::DeallocOp::create(b, keys);
}

/// A selection reads each key only once, so it takes a few lines at a time,
/// whose keys stay in cache.
void OrderEmitter::select(Value positions) {
  Value keep = b.index(*op.getKeep()), tasks = countTasks(b, work, target);
  Value kept = b.select(b.lt(keep, b.div(length, target.minKeysPerSelected)),
                        keep, length);
  Value perTask = b.max(b.div(target.selectedKeysPerTask, b.max(length, 1)), 1);
  Value step = b.mul(tasks, perTask);
  auto loop = scf::ForOp::create(b, b.index(0), lines, step);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToStart(loop.getBody());

  Value first = loop.getInductionVar(),
        count = b.min(step, b.sub(lines, first));
  Value keys = allocate(b, {count, length}, op.getKey().getType());
  auto getKey = [&](ValueRange at) {
    SmallVector<Value> position =
        b.delinearize(b.add(first, at[0]), op.getExtents().drop_back());
    position.push_back(at[1]);
    return body.computeYielded(b, position).front();
  };
  emitFill(buildFill(b, keys, getKey), target);
  Value offset = b.mul(b.mul(first, length), getElementBytes(positions));
  call(keys, b.add(getAddress(b, positions), offset), count, kept, tasks);
  memref::DeallocOp::create(b, keys);
}

Plan iu::emitOrder(OrderOp op, const TargetInfo &target) {
  IndexBuilder b(op);
  OrderEmitter emitter(b, op, target);
  Plan plan = cpu::planOrder(emitter.getFacts(), target);
  Value positions = op.getDest();
  if (!cast<MemRefType>(positions.getType()).getLayout().isIdentity())
    positions = memref::AllocOp::create(
        b, memref::getMixedSizes(b, b.getLoc(), positions), b.getI64Type());
  if (plan.getFirst() == Strategy::Selection)
    emitter.select(positions);
  else
    emitter.sort(positions);
  if (positions == op.getDest())
    return plan;

  auto load = [&](ValueRange at) -> Value {
    return memref::LoadOp::create(b, positions, at);
  };
  emitFill(buildFill(b, op.getDest(), load), target);
  memref::DeallocOp::create(b, positions);
  return plan;
}
