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
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

Plan iu::emitOrder(OrderOp op, const TargetInfo &target) {
  IndexBuilder b(op);
  ValueRange extents = op.getExtents();
  Value lines = b.product(extents.drop_back()), length = extents.back();
  Value points = b.mul(lines, length);
  Value work = b.mul(points, target.pointsPerKey);
  Plan plan = cpu::planOrder(
      {getConstantIntValue(work), getConstantIntValue(length), op.getKeep()},
      target);

  auto allocate = [&](Type element) -> Value {
    return memref::AllocOp::create(b, getAsOpFoldResult(extents), element);
  };
  Value keys = allocate(op.getKey().getType());
  ScatterOp fill = buildFill(b, keys, [&](ValueRange position) {
    return KernelBody(op).computeYielded(b, position).front();
  });
  mergeLoops(fill, fill.getExtentsMutable());
  emitScatter(fill, target);
  fill.erase();

  Value kept = length;
  if (plan.getFirst() == Strategy::Selection)
    kept =
        b.select(b.lt(*op.getKeep(), b.div(length, target.minKeysPerSelected)),
                 *op.getKeep(), length);
  bool isPlain =
      cast<MemRefType>(op.getDest().getType()).getLayout().isIdentity();
  Value positions = isPlain ? op.getDest() : allocate(b.getI64Type());
  auto getAddress = [&](Value buffer) -> Value {
    return memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
  };
  callRuntime(b, "iuSort",
              {getAddress(keys), b.index(getElementBytes(keys)),
               getAddress(positions), lines, length, kept,
               countTasks(b, work, target)});
  memref::DeallocOp::create(b, keys);
  if (isPlain)
    return plan;

  ScatterOp copy =
      buildFill(b, op.getDest(), [&](ValueRange position) -> Value {
        return memref::LoadOp::create(b, positions, position);
      });
  followLayouts(copy);
  emitScatter(copy, target);
  copy.erase();
  memref::DeallocOp::create(b, positions);
  return plan;
}
