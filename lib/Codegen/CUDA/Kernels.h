//===- Kernels.h - GPU code for each kind of kernel -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_KERNELS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_KERNELS_H

#include "Builders/ReductionBody.h"
#include "Codegen/CUDA/Launch.h"
#include "Codegen/CUDA/Plans.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::iu::cuda {

class Memo;

/// Returns whether `op` is one of the ops below.
bool isKernel(Operation *op);
/// Returns why the points of `kernel` must run in order on one thread, or "".
StringRef findSerialReason(Operation *kernel);
inline bool isSerial(Operation *op) { return !findSerialReason(op).empty(); }

/// Builds scatters and calls of CUB in front of `op`, which the caller erases.
/// This comes before placement, since only the host can make those calls.
Plan expandOrder(OrderOp op);

/// If the rows of `op` may overlap in part, as in `x[ids[i, j], j]`, and are
/// many, makes each element a row. This comes before placement too.
void splitOverlappingRows(ScatterOp op, const TargetInfo &target);

// Each `emit` function plans a bufferized op, builds its code with `mapper`,
// and returns the plan. The caller erases the op. A `memo` may be null.

Plan emitScatter(ThreadMapper &mapper, ScatterOp op, Memo *memo);
/// For an op that reduces or has several results. The others become scatters.
Plan emitDense(ThreadMapper &mapper, linalg::LinalgOp op);
Plan emitFoldOrScan(ThreadMapper &mapper, Operation *op);
Plan emitProduct(ThreadMapper &mapper, ContractOp op);

/// Builds a fold, a scan or a contraction with a thread for each kept point.
void emitThreadPerResult(ThreadMapper &mapper, const ReductionBody &body);

/// Emits reductions, and the compactions whose counts they are.
class ReductionEmitter {
public:
  /// In a block, this replaces the result of `op`. In a grid, it stores the
  /// result in `output`, a buffer of rank 0.
  Plan emit(ThreadMapper &mapper, ReduceOp op, Value output, Memo *memo);
  Plan emit(ThreadMapper &mapper, CompactOp op);

private:
  /// For a compaction, how many elements each tile has, if that is known.
  DenseMap<Operation *, Value> counts;
};

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_KERNELS_H
