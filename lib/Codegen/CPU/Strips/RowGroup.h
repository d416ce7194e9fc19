//===- RowGroup.h - Kernels that can run row by row together --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_STRIPS_ROWGROUP_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_STRIPS_ROWGROUP_H

#include "Codegen/Common/Plan.h"
#include "IR/CoreOps.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"

namespace mlir::iu {

/// Successive bufferized kernels whose first loops are alike. A *row* is one
/// point of those loops. Each kernel writes only its row of a buffer, and reads
/// no other row of what the group writes. So the group may run for one strip of
/// rows after another, in any order.
class RowGroup {
public:
  /// A strip has so many `rows` along the last of `depth` loops.
  struct Strip {
    size_t depth;
    int64_t rows;
  };

  RowGroup(const BufferViewFlowAnalysis &flow, const TargetInfo &target)
      : flow(&flow), target(&target) {}

  /// Fails, and changes nothing, if `kernel` does not fit in.
  LogicalResult add(KernelOpInterface kernel);
  /// Returns whether the kernels so far may run after `op` instead of before.
  bool canMovePast(Operation *op) const;

  ArrayRef<KernelOpInterface> getKernels() const { return kernels; }
  /// Returns the strip to work in, if that keeps a large buffer in cache from
  /// one kernel to another.
  std::optional<Strip> plan() const;

private:
  struct Access {
    Operation *kernel;
    TypedValue<MemRefType> buffer;
    /// What `buffer` is a reshape of.
    Value base;
    /// How many of its first coordinates are those of the kernel's first loops.
    size_t depth;
    bool isWrite;
  };

  LogicalResult addAccesses(KernelOpInterface kernel);
  bool mayAlias(Value lhs, Value rhs) const;
  std::optional<Strip> findStrip() const;

  const BufferViewFlowAnalysis *flow;
  const TargetInfo *target;
  SmallVector<KernelOpInterface> kernels;
  SmallVector<Access> accesses;
  /// The most loops that can make up a row.
  size_t maxDepth = SIZE_MAX;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_STRIPS_ROWGROUP_H
