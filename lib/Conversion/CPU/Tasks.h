//===- Tasks.h - Dividing work among CPU threads --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CONVERSION_CPU_TASKS_H
#define INDEXEDUPDATE_LIB_CONVERSION_CPU_TASKS_H

#include "Utils/IndexBuilder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// The most tasks that one kernel is divided into.
inline constexpr int64_t kMaxTasks = 256;

/// Consecutive row-major numbers of points. Null bounds mean all points.
struct PointRange {
  Value begin, end;

  explicit operator bool() const { return bool(begin); }
};

/// Returns how many tasks of at least `grain` to make of `work` elements. This
/// is the constant 1 if the work is known to be small, or `grain` is 0.
Value countTasks(IndexBuilder &b, Value work, int64_t grain);

/// Builds `body` for each task number, in an `iu.parallel` if need be.
void forEachTask(IndexBuilder &b, Value tasks, function_ref<void(Value)> body);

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

/// Builds loops over `range` of the space `extents` that carry one value.
Value forEachPoint(IndexBuilder &b, ValueRange extents, PointRange range,
                   Value init, function_ref<Value(ValueRange, Value)> body);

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

#endif // INDEXEDUPDATE_LIB_CONVERSION_CPU_TASKS_H
