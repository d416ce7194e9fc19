//===- DenseNest.h - Loops over part of a reduction kernel ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_DENSENEST_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_DENSENEST_H

#include "Builders/ReductionBody.h"
#include "Codegen/CPU/Threads/Tasks.h"

namespace mlir::iu {

/// Returns whether only the last coordinate of `position` varies with `loop`,
/// and grows by one as that advances.
bool movesByOne(const KernelBody &body, ValueRange position, unsigned loop);

/// Returns the loads that `values` of `body` need, and that vary with `loop`.
SmallVector<Operation *> findLoads(const ReductionBody &body, ValueRange values,
                                   unsigned loop);

/// Counts those of them that do not move to the next element of memory as
/// `loop` advances.
int64_t countStridedLoads(const ReductionBody &body, ValueRange values,
                          unsigned loop);

/// Returns the bytes that a scalar takes in memory.
int64_t getBytes(Type type);

/// As `forEachTask`, for a `body` that uses `allocateInTask`.
void forEachAllocatingTask(IndexBuilder &b, Value tasks,
                           function_ref<void(Value)> body);

/// Allocates in the block of a task: on its stack, unless the buffer is large.
Value allocateInTask(IndexBuilder &b, int64_t size, Type element);

/// Builds an `scf.parallel` from 0 to `count`.
void forEachLane(IndexBuilder &b, IndexBuilder::Operand count,
                 function_ref<void(Value)> body);

/// Builds loops over `range` of `loops`, of which the innermost is an
/// `scf.parallel`. What `needed` does not vary with that loop is computed
/// outside it. `visit` is given the point's scope, and its offset in `range`.
void forEachInParallel(IndexBuilder &b, const ReductionBody &body,
                       ArrayRef<unsigned> loops, PointRange range,
                       const IRMapping &scope, ValueRange needed,
                       function_ref<void(IRMapping &, Value)> visit);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_DENSENEST_H
