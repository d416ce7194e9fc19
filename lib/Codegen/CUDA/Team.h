//===- Team.h - The threads that share a kernel's work --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_TEAM_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_TEAM_H

#include "Builders/IndexBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::iu::cuda {

inline constexpr int64_t kWarpSize = 32;
inline constexpr int64_t kBlockSize = 256;

/// Either the threads of a new launch for each piece of work, or those of the
/// one block that is being built. All threads of that run the same scalar code.
class Team {
public:
  explicit Team(IndexBuilder &b) : b(b) {}
  Team(IndexBuilder &b, gpu::LaunchOp block) : b(b), block(block) {}

  bool isGrid() const { return !block; }

  /// Builds the thread's number in its warp. Null if the block is one thread.
  Value getLane();

  /// Runs `body` for each number below `count`, in any order, after all earlier
  /// accesses of memory and before all later ones.
  void forEach(IndexBuilder::Operand count, function_ref<void(Value)> body);

  IndexBuilder &b;

private:
  gpu::LaunchOp block;
};

/// Builds a launch, and calls `body` in it.
gpu::LaunchOp buildLaunch(IndexBuilder &b, Value blocks, int64_t threads,
                          function_ref<void(gpu::LaunchOp)> body);

/// Launches threads that each take every n-th number below `count`. `body` gets
/// the first number and n.
void buildStridedLaunch(
    IndexBuilder &b, Value count, int64_t maxBlocks,
    function_ref<void(gpu::LaunchOp, Value first, Value stride)> body);

/// Returns the address of an element, as an `index`.
Value buildAddress(IndexBuilder &b, Value buffer, ValueRange position = {});

/// Allocates `count` elements, which the caller frees.
Value buildScratch(IndexBuilder &b, Value count, Type element);

/// Calls a function of the runtime, which this declares if need be.
func::CallOp callRuntime(IndexBuilder &b, StringRef name, ValueRange operands,
                         TypeRange results = {});

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_TEAM_H
