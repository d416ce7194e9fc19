//===- Kernels.h - GPU strategies -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_KERNELS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_KERNELS_H

#include "Codegen/CUDA/Team.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::iu::cuda {

struct Target {
  /// 80 for sm_80.
  unsigned chip;
  /// The most elements that are left to one block.
  int64_t grain;

  /// Returns the most steps that one thread is to take in a row.
  int64_t getMaxSteps() const { return grain / 128; }
};

/// Returns whether `op` is one of the ops below.
bool isKernel(Operation *op);
/// Returns whether it must run as the plain loop, on one thread.
bool isSerial(Operation *kernel);

// Each function builds a bufferized op's work at the team's insertion point.

void lowerScatter(Team &team, ScatterOp op, const Target &target);
/// For ops that reduce or have several results. A thread computes each result.
void lowerStructured(Team &team, linalg::LinalgOp op);

/// In a block, every warp reduces for itself, and one thread compacts.
Value lowerInBlock(Team &team, ReduceOp op);
void lowerInBlock(Team &team, CompactOp op);

/// Lowers reductions, and the compactions that they count for, to grids.
class GridReductions {
public:
  /// The result goes to `slot`.
  void lower(IndexBuilder &b, ReduceOp op, Value slot);
  void lower(IndexBuilder &b, CompactOp op);

private:
  /// For a compaction, how many elements each tile has, if that is known.
  DenseMap<Operation *, Value> counts;
};

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_KERNELS_H
