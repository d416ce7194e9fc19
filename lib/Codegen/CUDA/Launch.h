//===- Launch.h - Building launches, and mapping work to their threads ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_LAUNCH_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_LAUNCH_H

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/Plan.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::iu::cuda {

inline constexpr int64_t kWarpSize = 32;
/// The threads in each block of a grid, and the most in a single block.
inline constexpr int64_t kBlockThreads = 256;

class Team;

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
  /// Returns whether `forEachTeam` can be used.
  bool hasTeams();
  /// Builds the thread's number in its warp of the block.
  Value getLane() { return b.rem(block.getThreadIds().x, kWarpSize); }

  /// Runs `body` for each number below `count`, in any order, after all earlier
  /// accesses of memory and before all later ones.
  void forEach(IndexBuilder::Operand count, function_ref<void(Value)> body);

  /// Likewise, but all threads of a block run `body` for each number.
  void forEachTeam(IndexBuilder::Operand count,
                   function_ref<void(Team &, Value)> body);

  /// Builds a launch of at most `maxBlocks` for a grid-stride loop to `count`.
  /// `body` gets the thread's first number and the stride.
  void launchStrided(
      Value count, int64_t maxBlocks,
      function_ref<void(gpu::LaunchOp, Value first, Value stride)> body);

  /// Builds the only choice of `plan`, or else a branch that takes the first if
  /// `condition` holds, and otherwise the last.
  void follow(const Plan &plan, function_ref<Value()> condition,
              function_ref<void(Strategy)> emit);

  IndexBuilder &b;
  const TargetInfo &target;
  /// Later grids are named after this, for profilers.
  Strategy strategy = Strategy::ThreadPerChunk;

private:
  void launchGrid(Value blocks, function_ref<void(gpu::LaunchOp)> body);
  Value buildThreadNumber(gpu::LaunchOp launch);

  gpu::LaunchOp block;
};

/// Builds a launch, and calls `body` in it.
gpu::LaunchOp buildLaunch(IndexBuilder &b, StringRef name, Value blocks,
                          int64_t threads,
                          function_ref<void(gpu::LaunchOp)> body);

/// As `IndexBuilder::forLoop`. LLVM is asked to unroll the loop, so that its
/// loads overlap, unless the body is so long that it would spill.
SmallVector<Value>
buildUnrolledLoop(IndexBuilder &b, Value begin, Value end, Value step,
                  ValueRange inits,
                  function_ref<SmallVector<Value>(Value, ValueRange)> body);

/// Returns the address of an element, as an `index`.
Value buildAddress(IndexBuilder &b, Value buffer, ValueRange position = {});

/// Allocates `count` elements, which the caller frees.
Value buildScratch(IndexBuilder &b, Value count, Type element);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_LAUNCH_H
