//===- PrivateBins.cpp - A destination for each task ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Scatter/PrivateBins.h"

#include "Analysis/Combiner.h"
#include "Codegen/CPU/Threads/Tasks.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

std::optional<PrivateBins> PrivateBins::match(ScatterOp op) {
  Operation *step = matchOrderFreeCombiner(op);
  if (!step || !step->hasTrait<OpTrait::IsCommutative>() ||
      llvm::any_of(op.getDest().getUsers(),
                   [&](Operation *user) { return op->isProperAncestor(user); }))
    return std::nullopt;
  return PrivateBins(op.getDest(), step);
}

void PrivateBins::emit(IndexBuilder &b, Value tasks, const TargetInfo &target,
                       function_ref<void(Value, Value)> body) const {
  SmallVector<Value> sizes = b.getSizes(dest), strides(sizes.size());
  Value size = b.index(1);
  for (auto [extent, stride] : llvm::reverse(llvm::zip_equal(sizes, strides))) {
    stride = size;
    size = b.mul(size, extent);
  }
  // Padding prevents false sharing. CPUs fetch cache lines in pairs.
  Value pitch = b.add(size, 2 * target.cacheLineBytes / getElementBytes(dest));
  Value all = memref::AllocOp::create(
      b, MemRefType::get({ShapedType::kDynamic}, step->getResult(0).getType()),
      b.mul(tasks, pitch));
  auto getBins = [&](Value task) -> Value {
    return memref::ReinterpretCastOp::create(
        b, all, OpFoldResult(b.mul(task, pitch)), getAsOpFoldResult(sizes),
        getAsOpFoldResult(strides));
  };

  forEachTask(b, tasks, [&](Value task) {
    Value bins = getBins(task);
    Value identity = arith::ConstantOp::create(b, getIdentity(step));
    parallelForEach(b, sizes, {}, [&](ValueRange position, Value) {
      memref::StoreOp::create(b, identity, bins, position);
    });
    body(task, bins);
  });

  b.forLoop(0, tasks, 1, [&](Value task) {
    Value bins = getBins(task);
    parallelForEach(b, sizes, {}, [&](ValueRange position, Value) {
      Value old = memref::LoadOp::create(b, dest, position);
      Value bin = memref::LoadOp::create(b, bins, position);
      memref::StoreOp::create(b, applyCombiner(b, step, old, bin), dest,
                              position);
    });
  });
  memref::DeallocOp::create(b, all);
}
