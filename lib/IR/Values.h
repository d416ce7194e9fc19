//===- Values.h - Questions about SSA values ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_VALUES_H
#define INDEXEDUPDATE_LIB_IR_VALUES_H

#include "mlir/IR/Builders.h"

namespace mlir::iu {

inline bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

/// Returns the operands of `op` and the values that its regions use from above.
SmallVector<Value> getInputs(Operation *op);

/// Clones the ops of `block`, with `arguments` for its own, and returns what
/// its terminator would be given.
SmallVector<Value> cloneBody(OpBuilder &b, Block &block, ValueRange arguments);

/// Returns whether the ops of `region` have no effect but reading.
bool onlyReads(Region &region);

/// As `isMemoryEffectFree`, but also true of a call of a function that has no
/// effects and makes no calls.
bool hasNoEffects(Operation *op);

/// Looks through `tensor.cast` and `iu.guard`, which change no element.
Value skipCasts(Value value);

/// Looks through updates, and the loops and branches that hold them, to the
/// earliest tensor that is known to have the same shape.
Value getShapeSource(Value tensor);

/// Returns whether a few steps back show that two values are computed alike.
bool areEqual(Value lhs, Value rhs);

/// Returns the `scf.for` or `scf.while` that holds `op` most closely, or null.
Operation *getEnclosingLoop(Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_IR_VALUES_H
