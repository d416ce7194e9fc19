//===- CheckAllocations.cpp - Allocations that can fail -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::iu {
#define GEN_PASS_DEF_CHECKALLOCATIONSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

/// More than any machine has, yet small enough that adding an alignment cannot
/// overflow.
static constexpr int64_t kMaxBytes = int64_t(1) << 62;

/// Checks that the extents of `op` are possible, and returns its size in bytes.
static Value checkSize(IndexBuilder &b, memref::AllocOp op) {
  if (op.getType().hasStaticShape()) {
    uint64_t bytes = getElementBytes(op);
    for (int64_t extent : op.getType().getShape())
      bytes = llvm::SaturatingMultiply<uint64_t>(bytes,
                                                 std::max<int64_t>(extent, 1));
    if (bytes < kMaxBytes / 2)
      return b.index(int64_t(bytes));
  }
  SmallVector<Value> sizes = b.toValues(op.getMixedSizes());

  for (Value size : sizes)
    if (!size.getDefiningOp<memref::DimOp>())
      b.check(b.le(0, size), FailureKind::Value, "extent {} is negative", size);

  // An extent of 0 counts as 1 here, since the product of the others is still a
  // stride, and must not overflow.
  Value bytes = b.index(getElementBytes(op));
  Value fits = b.boolean(true);
  for (Value size : sizes) {
    Value limit = b.div(kMaxBytes, bytes);
    fits = b.both(b.inRange(size, limit), fits);
    bytes = b.mul(bytes, b.select(fits, b.max(size, 1), 1));
  }
  b.check(fits, FailureKind::Memory, "cannot allocate a tensor this large");
  return bytes;
}

static void checkAllocation(memref::AllocOp op) {
  IndexBuilder b(op);
  Value bytes = checkSize(b, op);
  b.setInsertionPointAfter(op);
  Value address = b.getAddress(op);
  b.check(b.ne(address, 0), FailureKind::Memory, "cannot allocate {} bytes",
          bytes);
}

namespace {
struct CheckAllocationsPass
    : iu::impl::CheckAllocationsPassBase<CheckAllocationsPass> {
  void runOnOperation() override { getOperation()->walk(checkAllocation); }
};
} // namespace
