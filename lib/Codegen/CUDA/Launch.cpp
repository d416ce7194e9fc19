//===- Launch.cpp - Building launches, and mapping work to threads --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Launch.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

gpu::LaunchOp cuda::buildLaunch(IndexBuilder &b, Value blocks, int64_t threads,
                                function_ref<void(gpu::LaunchOp)> body) {
  Value one = b.index(1);
  auto launch =
      gpu::LaunchOp::create(b, blocks, one, one, b.index(threads), one, one);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToEnd(&launch.getBody().front());
  b.setInsertionPoint(gpu::TerminatorOp::create(b));
  body(launch);
  return launch;
}

Value ThreadMapper::buildThreadNumber(gpu::LaunchOp launch) {
  return b.add(b.mul(launch.getBlockIds().x, target.threadsPerBlock),
               launch.getThreadIds().x);
}

void ThreadMapper::launchStrided(
    Value count, int64_t maxBlocks,
    function_ref<void(gpu::LaunchOp, Value, Value)> body) {
  Value blocks = b.min(b.ceilDiv(count, target.threadsPerBlock), maxBlocks);
  buildLaunch(b, blocks, target.threadsPerBlock, [&](gpu::LaunchOp launch) {
    Value first = buildThreadNumber(launch);
    body(launch, first, b.mul(blocks, target.threadsPerBlock));
  });
}

void ThreadMapper::forEach(IndexBuilder::Operand count,
                           function_ref<void(Value)> body) {
  if (isGrid()) {
    buildLaunch(b, b.ceilDiv(count, target.threadsPerBlock),
                target.threadsPerBlock, [&](gpu::LaunchOp launch) {
                  Value number = buildThreadNumber(launch);
                  b.ifThen(b.inRange(number, count), [&] { body(number); });
                });
    return;
  }

  Value threads = block.getBlockSizeX(), thread = block.getThreadIds().x;
  if (isOneInteger(threads))
    return b.forLoop(0, count, 1, body);
  gpu::BarrierOp::create(b);
  if (isKnownTrue(b.le(count, threads)))
    b.ifThen(b.lt(thread, count), [&] { body(thread); });
  else
    b.forLoop(thread, count, threads, body);
  gpu::BarrierOp::create(b);
}

Value cuda::buildAddress(IndexBuilder &b, Value buffer, ValueRange position) {
  auto type = cast<MemRefType>(buffer.getType());
  Value offset;
  if (type.getLayout().isIdentity()) {
    offset = position.empty() ? b.index(0)
                              : b.linearize(position, b.getSizes(buffer));
  } else {
    auto layout = memref::ExtractStridedMetadataOp::create(b, buffer);
    offset = layout.getOffset();
    for (auto [coordinate, stride] : llvm::zip(position, layout.getStrides()))
      offset = b.add(offset, b.mul(coordinate, stride));
  }
  Value base = b.getAddress(buffer);
  return b.add(base, b.mul(offset, getElementBytes(buffer)));
}

Value cuda::buildScratch(IndexBuilder &b, Value count, Type element) {
  return memref::AllocOp::create(b, getAsOpFoldResult(count), element);
}
