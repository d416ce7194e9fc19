//===- Prefetcher.h - Prefetching for a scatter's loops -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_PREFETCHER_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_PREFETCHER_H

#include "Builders/IndexBuilder.h"
#include "Builders/KernelBody.h"
#include "Codegen/Common/TargetInfo.h"

namespace mlir::iu {

/// Prefetches the accesses that hardware cannot predict: those of a bufferized
/// kernel whose address comes from a load.
class Prefetcher {
public:
  /// Analyzes a loop that steps along `loops`, with `innerLoops` inside it.
  /// If the loop `skips` points, the rows that it reads are unpredictable too.
  /// It need not load what only the `known` values come from.
  Prefetcher(KernelOpInterface op, const KernelBody &body,
             ArrayRef<unsigned> loops, ArrayRef<unsigned> innerLoops,
             bool skips, const TargetInfo &target, ValueRange known = {});

  bool hasWork() const { return !accesses.empty(); }
  /// Returns how many iterations ahead to look.
  int64_t getDistance() const { return distance; }
  /// Prefetches for the iteration whose coordinates are in `scope`.
  void emit(IndexBuilder &b, IRMapping scope) const;
  /// Builds whether the loop from `begin` to `end` is faster without
  /// prefetches: it does little but access one element each time, and those
  /// have locality.
  Value isWasted(IndexBuilder &b, IRMapping scope, Value coordinate,
                 Value begin, Value end) const;

private:
  struct MemoryAccess {
    Value buffer;
    SmallVector<Value> position;
    bool isWrite;
    /// The inner loops that walk along the last axes.
    SmallVector<unsigned> rowLoops = {};
  };

  void consider(MemoryAccess access, ArrayRef<unsigned> loops, bool skips);

  const KernelBody &body;
  const TargetInfo &target;
  ValueRange extents;
  ArrayRef<unsigned> innerLoops;
  SmallVector<MemoryAccess> accesses;
  int64_t distance = 0;
  bool hasShortBody;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_PREFETCHER_H
