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
inline bool isBuffer(Value value) {
  return isa<BaseMemRefType>(value.getType());
}

/// Returns `type` with the element type `element`. `type` may be a scalar.
Type withElement(Type type, Type element);

/// Gives `value` the element type `element`. Its users get an `OpT`, built with
/// `b`, that converts it back.
template <typename OpT>
void widenInPlace(ImplicitLocOpBuilder &b, Value value, Type element) {
  Type narrow = value.getType();
  value.setType(withElement(narrow, element));
  auto narrowed = OpT::create(b, narrow, value);
  value.replaceAllUsesExcept(narrowed, narrowed);
}

/// Returns whether `predicate` accepts the op `root`, or any op in the op or
/// block `root`.
template <typename RootT>
bool containsOp(RootT root, function_ref<bool(Operation *)> predicate) {
  auto visit = [&](Operation *op) {
    return WalkResult(failure(predicate(op)));
  };
  return root->walk(visit).wasInterrupted();
}

/// Returns the values that `regions` use from above.
SmallVector<Value> getCaptures(MutableArrayRef<Region> regions);

/// Returns the operands of `op` and the values that its regions use from above.
SmallVector<Value> getInputs(Operation *op);

/// Clones the ops of `block`, with `arguments` for its block arguments, and
/// returns the operands of its terminator.
SmallVector<Value> cloneBody(OpBuilder &b, Block &block, ValueRange arguments);
/// Likewise, with the block arguments in `mapping`.
SmallVector<Value> cloneBody(OpBuilder &b, Block &block, IRMapping &mapping);

/// Returns whether the ops of `region` have no effect but reading.
bool onlyReads(Region &region);

/// Like `isMemoryEffectFree`, but also true for a call whose callee has no
/// effects and makes no calls.
bool hasNoEffects(Operation *op);

/// Looks through ops of the types `OpTs`, to their first operands.
template <typename... OpTs>
Value skipOps(Value value) {
  while (isa_and_present<OpTs...>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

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
