//===- Kernels.h - Loops for each kind of kernel --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_KERNELS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_KERNELS_H

#include "Codegen/CPU/Plans.h"
#include "IR/CoreOps.h"

namespace mlir::iu {

/// Makes a bufferized kernel access each strided buffer through a view whose
/// last axis has a stride of 1, and walk along that axis where it may.
void followLayouts(Operation *kernel);

/// A copy of a fold that has fewer loops, and when it may take the fold's
/// place.
struct MergedFold {
  FoldOp op;
  Value condition;
};

/// Builds one in front of a fold that walks across short rows, for the case
/// that their strides leave no gaps between them.
std::optional<MergedFold> mergeAdjacentRows(FoldOp op);

/// Merges the innermost loops of a bufferized kernel where it can.
void mergeLoops(Operation *kernel, MutableOperandRange extents);

// Each `emit` function plans a bufferized op, builds its loops in front of it,
// replaces its results, and returns the plan. The caller erases the op.

Plan emitScatter(ScatterOp op, const TargetInfo &target);
/// Builds nothing unless `op` is a map that transposes.
std::optional<Plan> emitTiles(ScatterOp op, const TargetInfo &target);
Plan emitFold(FoldOp op, const TargetInfo &target);
Plan emitScan(ScanOp op, const TargetInfo &target);
Plan emitOrder(OrderOp op, const TargetInfo &target);
Plan emitProduct(ContractOp op, const TargetInfo &target);

/// Emits reductions, and the compactions whose counts they are.
class ReductionEmitter {
public:
  explicit ReductionEmitter(const TargetInfo &target) : target(target) {}

  Plan emit(ReduceOp op);
  Plan emit(CompactOp op);

private:
  /// The result of each task of a reduction.
  struct Partials {
    Value buffer;
    Value tasks;
  };

  Value getPartialsBuffer(ReduceOp op, bool isKept);

  const TargetInfo &target;
  DenseMap<Operation *, Partials> partialsOfCompaction;
  /// The reductions of a function share a buffer, unless a compaction reads it.
  DenseMap<Operation *, Value> scratchOfFunction;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_KERNELS_H
