//===- Launch.h - Building launches, and mapping work to their threads ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_LAUNCH_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_LAUNCH_H

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Codegen/Common/TargetInfo.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::iu::cuda {

inline constexpr int64_t kWarpSize = 32;

/// Maps the iterations of parallel loops to GPU threads. Without a `block`,
/// each loop gets a launch of its own, a *grid*. With one, the loops are built
/// in that launch of a single block, whose threads all run the code between
/// them.
class ThreadMapper {
public:
  ThreadMapper(IndexBuilder &b, const TargetInfo &target,
               gpu::LaunchOp block = {})
      : b(b), target(target), block(block) {}

  bool isGrid() const { return !block; }
  bool hasWarps() { return isGrid() || !isOneInteger(block.getBlockSizeX()); }
  /// Builds the thread's number in its warp of the block.
  Value getLane() { return b.rem(block.getThreadIds().x, kWarpSize); }

  /// Runs `body` for each number below `count`, in any order, after all earlier
  /// accesses of memory and before all later ones.
  void forEach(IndexBuilder::Operand count, function_ref<void(Value)> body);

  /// Builds a launch of at most `maxBlocks` for a grid-stride loop to `count`.
  /// `body` gets the thread's first number and the stride.
  void launchStrided(
      Value count, int64_t maxBlocks,
      function_ref<void(gpu::LaunchOp, Value first, Value stride)> body);

  IndexBuilder &b;
  const TargetInfo &target;

private:
  Value buildThreadNumber(gpu::LaunchOp launch);

  gpu::LaunchOp block;
};

/// Builds a launch, and calls `body` in it.
gpu::LaunchOp buildLaunch(IndexBuilder &b, Value blocks, int64_t threads,
                          function_ref<void(gpu::LaunchOp)> body);

/// Returns the address of an element, as an `index`.
Value buildAddress(IndexBuilder &b, Value buffer, ValueRange position = {});

/// Allocates `count` elements, which the caller frees.
Value buildScratch(IndexBuilder &b, Value count, Type element);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_LAUNCH_H
