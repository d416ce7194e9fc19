//===- Tasks.h - Dividing work among CPU threads --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_THREADS_TASKS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_THREADS_TASKS_H

#include "Builders/IndexBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

inline constexpr int64_t kLineBytes = 64;
/// The most tasks that one kernel is divided into.
inline constexpr int64_t kMaxTasks = 256;

/// Consecutive row-major numbers of points. Null bounds mean all points.
struct PointRange {
  Value begin, end;

  explicit operator bool() const { return bool(begin); }
};

/// Returns whether `work` elements are enough for two tasks.
Value isLarge(IndexBuilder &b, Value work, int64_t grain);

/// Returns how many tasks of at least `grain` to make of `work` elements. This
/// is the constant 1 if the work is known to be small, or `grain` is 0.
Value countTasks(IndexBuilder &b, Value work, int64_t grain);

/// Builds `body` for each task number, in an `iu.parallel` if need be.
void forEachTask(IndexBuilder &b, Value tasks, function_ref<void(Value)> body);

/// As `forEachTask`, but even a single task gets an `iu.parallel`.
void runTasks(IndexBuilder &b, Value tasks, function_ref<void(Value)> body);

/// Returns a buffer, in the block of an `iu.parallel`. Only a task has them,
/// so that a function's stack does not grow with the number of its kernels.
Value allocateOnStack(IndexBuilder &b, int64_t size, Type element);

/// Returns the share of `total` points that falls to `task`, which is a null
/// range if there is known to be one task.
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

/// Builds loops, of which the innermost is parallel, over `block` of the space
/// `extents`. `body` is given the coordinates, and the point's place in
/// `block`.
void forEachSlot(IndexBuilder &b, ValueRange extents, PointRange block,
                 function_ref<void(ValueRange, Value)> body);

/// Builds a loop from 0 to `count` with several copies of a short `body`.
void forUnrolled(IndexBuilder &b, Value count, function_ref<void(Value)> body);

/// Adds a function without a body or results, under a name like `name`.
func::FuncOp createInternalFunction(Location loc, StringRef name,
                                    TypeRange arguments, SymbolTable &symbols);

/// Likewise, for a function that LLVM is not to inline. The caller sets its
/// type.
func::FuncOp createSeparateFunction(Location loc, SymbolTable &symbols);

/// Moves the body of `op` into a function of the task number and `captures`.
func::FuncOp outlineTask(ParallelOp op, SymbolTable &symbols,
                         SmallVector<Value> &captures);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_THREADS_TASKS_H
