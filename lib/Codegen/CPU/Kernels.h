//===- Kernels.h - Loops for each kind of kernel --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_KERNELS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_KERNELS_H

#include "IR/CoreOps.h"

namespace mlir::iu {

/// Merges the innermost loops of a bufferized kernel where it can.
void mergeLoops(Operation *kernel, MutableOperandRange extents);

// Each function takes a bufferized op, and replaces it.

void convertToLoops(ScatterOp op, int64_t grain);

/// Converts reductions, and the compactions that they count for.
class ReductionConverter {
public:
  explicit ReductionConverter(int64_t grain) : grain(grain) {}

  void convert(ReduceOp op);
  void convert(CompactOp op);

private:
  /// The results of the tasks of a reduction.
  struct Partials {
    Value buffer;
    Value tasks;
  };

  Value getPartialsBuffer(ReduceOp op, bool isKept);

  int64_t grain;
  DenseMap<Operation *, Partials> partialsOfCompaction;
  /// One buffer per function serves all partials that nothing keeps.
  DenseMap<Operation *, Value> scratchOfFunction;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_KERNELS_H
