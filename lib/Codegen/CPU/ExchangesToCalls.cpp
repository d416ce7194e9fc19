//===- ExchangesToCalls.cpp - Exchanges as calls of the runtime -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_EXCHANGESTOCALLSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static void convert(ExchangeOp op) {
  IndexBuilder b(op), after(op);
  after.setInsertionPointAfter(op);
  auto getAddress = [&](Value buffer, bool isWritten) {
    if (cast<MemRefType>(buffer.getType()).getLayout().isIdentity())
      return b.getAddress(buffer);
    Value packed =
        memref::AllocOp::create(b, memref::getMixedSizes(b, b.getLoc(), buffer),
                                getElementTypeOrSelf(buffer));
    if (isWritten)
      memref::CopyOp::create(after, packed, buffer);
    else
      memref::CopyOp::create(b, buffer, packed);
    memref::DeallocOp::create(after, packed);
    return b.getAddress(packed);
  };
  for (auto [source, dest, sent, received] : llvm::zip_equal(
           op.getSources(), op.getDests(), op.getSent(), op.getReceived())) {
    SmallVector<Value> shape = b.getSizes(dest);
    shape.front() = b.index(getElementBytes(dest));
    callRuntime(b, "iuPost",
                {getAddress(source, /*isWritten=*/false),
                 getAddress(dest, /*isWritten=*/true),
                 getAddress(sent, /*isWritten=*/false),
                 getAddress(received, /*isWritten=*/false), b.product(shape)});
  }
  callRuntime(b, "iuExchange", b.index(int64_t(op.getTag())));
  op.erase();
}

/// Only the thread of the call can ask the runtime, so this asks before any
/// task starts.
static void convertQuery(Operation *op, StringRef callee,
                         ArrayRef<int64_t> arguments = {}) {
  IndexBuilder b(&op->getParentOfType<func::FuncOp>().front().front());
  SmallVector<Value> operands = llvm::map_to_vector(
      arguments, [&](int64_t argument) { return b.index(argument); });
  IRRewriter(op).replaceOp(op,
                           callRuntime(b, callee, operands, b.getIndexType()));
}

/// `iu-emit-entry-points` may have put a prefix before the name.
static bool isOurs(StringRef grid) { return grid.ends_with(kGridName); }

namespace {
struct ExchangesToCallsPass
    : iu::impl::ExchangesToCallsPassBase<ExchangesToCallsPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      llvm::TypeSwitch<Operation *>(op)
          .Case([](ExchangeOp op) { convert(op); })
          .Case([](RequireSameOp op) {
            IndexBuilder b(op);
            callRuntime(b, "iuRequireSame", op.getBits());
            op.erase();
          })
          .Case([](NumRowsOp op) {
            convertQuery(op, "iuGetNumRows", int64_t(op.getArgument()));
          })
          .Case([](shard::ProcessLinearIndexOp op) {
            if (isOurs(op.getGrid()))
              convertQuery(op, "iuGetRank");
          })
          .Case([](shard::GridShapeOp op) {
            if (isOurs(op.getGrid()))
              convertQuery(op, "iuGetNumRanks");
          })
          .Case([](shard::GridOp op) {
            if (isOurs(op.getSymName()))
              op.erase();
          });
    });
  }
};
} // namespace
