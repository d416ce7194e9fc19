//===- Activity.h - Which values need derivatives -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_ACTIVITY_H
#define INDEXEDUPDATE_LIB_AUTODIFF_ACTIVITY_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// A value is *varied* if it depends differentiably on an input. A varied value
/// is *active* if an output depends on it.
class Activity {
public:
  /// The inputs are the arguments of `block`, and the outputs the operands of
  /// its terminator that `isOutput` accepts.
  Activity(Block &block, function_ref<bool(unsigned)> isOutput);

  bool isActive(Value value) const { return active.contains(value); }
  bool isActive(Operation *op) const;
  /// Returns whether `op` takes a varied value and has a side effect, through
  /// which the value could escape.
  bool mayLeak(Operation *op) const;

  /// Emits an error and fails if an op would lose a derivative.
  LogicalResult verify() const;

private:
  bool takesVaried(Operation *op) const;
  LogicalResult verify(Operation *op) const;

  Block &block;
  DenseSet<Value> varied, active;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_ACTIVITY_H
