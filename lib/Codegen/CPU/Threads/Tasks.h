//===- Tasks.h - Dividing work among CPU threads --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_THREADS_TASKS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_THREADS_TASKS_H

#include "Builders/IndexBuilder.h"

namespace mlir::iu {

struct TargetInfo;

/// The alignment of a task's buffers, and of all that the runtime allocates.
inline constexpr int64_t kBufferAlignment = 64;

/// Consecutive row-major numbers of points. Null bounds mean all points.
struct PointRange {
  Value begin, end;

  explicit operator bool() const { return bool(begin); }
};

/// Builds whether `points` are enough for two tasks.
Value isLarge(IndexBuilder &b, Value points, const TargetInfo &target);

/// Builds the number of tasks for `points`, which is at most one per thread.
Value countTasks(IndexBuilder &b, Value points, const TargetInfo &target);

/// Builds an `iu.parallel` that runs `body` for each task number.
void forEachTask(IndexBuilder &b, Value tasks, function_ref<void(Value)> body);

/// Builds an `alloca` in the block of an `iu.parallel`. That block is outlined,
/// so the caller's stack frame does not grow with the number of its kernels.
Value allocateOnStack(IndexBuilder &b, int64_t size, Type element);

/// A task must not fail, and so cannot allocate. This turns each allocation in
/// `op` into the task's part of one in front. Fails if a size has no bound.
LogicalResult hoistAllocations(ParallelOp op);

/// Returns the share of `total` points that falls to `task`.
PointRange getShare(IndexBuilder &b, Value total, Value task, Value tasks);

/// Walks `range`, a part of the space `extents`, one loop at a time. No extent
/// may be zero.
struct RangeLoop {
  RangeLoop(IndexBuilder &b, ValueRange extents, PointRange range);

  /// Returns the part of the inner loops that iteration `iv` covers.
  PointRange getInnerRange(IndexBuilder &b, Value iv) const;

  /// The bounds of the outermost loop.
  Value begin, end;

private:
  PointRange range;
  /// The number of points in one iteration, or null if there is no inner loop.
  Value stride;
};

/// Builds loops over `range` of the space `extents` that carry one value. The
/// innermost is built by `innermost`, from its bounds, the outer coordinates
/// and that value.
Value forEachRow(IndexBuilder &b, ValueRange extents, PointRange range,
                 Value init,
                 function_ref<Value(PointRange, ValueRange, Value)> innermost);

/// Completes the coordinates that `forEachRow` gives. A space of rank 0 has one
/// row of one point, and no coordinate.
SmallVector<Value> getCoordinates(ValueRange extents, ValueRange outer,
                                  Value innermost);

/// Builds loops over `range` of the space `extents` that carry one value.
Value forEachPoint(IndexBuilder &b, ValueRange extents, PointRange range,
                   Value init, function_ref<Value(ValueRange, Value)> body);

/// Cuts `range` into blocks of `size` points, and a shorter last one.
void forEachBlock(IndexBuilder &b, PointRange range, int64_t size,
                  function_ref<void(PointRange)> body);

/// Builds loops, of which the innermost is an `scf.parallel`, over `block` of
/// the space `extents`. `body` is given the coordinates, and the point's offset
/// in `block`.
void parallelForEach(IndexBuilder &b, ValueRange extents, PointRange block,
                     function_ref<void(ValueRange, Value)> body);

/// Builds a loop from 0 to `count` with several copies of a short `body`.
void forUnrolled(IndexBuilder &b, Value count, function_ref<void(Value)> body);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_THREADS_TASKS_H
