//===- Values.h - Queries on SSA values -----------------------------------===//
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

/// Clones the ops of `block`, with `arguments` for its block arguments, and
/// returns the operands of its terminator.
SmallVector<Value> cloneBody(OpBuilder &b, Block &block, ValueRange arguments);

/// Returns whether the ops of `region` have no effect but reading.
bool onlyReads(Region &region);

/// Like `isMemoryEffectFree`, but also true for a call whose callee has no
/// effects and makes no calls.
bool hasNoEffects(Operation *op);

/// Looks through `tensor.cast` and `iu.guard`, which change no element.
Value skipCasts(Value value);

/// Looks through updates, and the loops and branches that hold them, to the
/// earliest tensor that is known to have the same shape.
Value getShapeSource(Value tensor);

/// Returns whether two values are computed by equivalent ops. The search is
/// bounded, so false means "not known".
bool areEqual(Value lhs, Value rhs);

/// Returns the nearest `scf.for` or `scf.while` around `op`, or null.
Operation *getEnclosingLoop(Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_IR_VALUES_H
