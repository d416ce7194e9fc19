//===- Tape.h - Carries values from forward to backward code --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_TAPE_H
#define INDEXEDUPDATE_LIB_AUTODIFF_TAPE_H

#include "Autodiff/ControlFlow.h"

namespace mlir::iu {

/// Saves values of a reversal's forward block for its backward block. A loop
/// stores the values in carried tensors, one entry per iteration. A branch
/// yields them as extra results. But a branch in a loop stores large tensors
/// directly in the loop's carries, so they take room only if the branch runs.
class Tape {
public:
  /// If `reversal` is a loop, also sets the trip count of the backward loop.
  explicit Tape(Reversal reversal);

  static bool canHold(Type type);
  /// Returns whether `value` is so small that every iteration may save it.
  static bool isSmall(Value value);
  /// Returns whether the forward block may run many times before the backward.
  bool repeats() const { return loop.has_value(); }

  /// Returns the backward counterpart of an `scf.for`'s induction variable.
  Value getInductionVariable() const { return inductionVariable; }

  /// Saves `value`, and returns the copy that `b` reads back in the backward
  /// block. The new ops may have residuals of their own, but use a residual
  /// tensor only through `tensor.dim`.
  Value save(TensorBuilder &b, Value value);

private:
  void countForLoop(scf::ForOp op, TensorBuilder &reader);
  /// Adds a carry that counts runs of the forward block, and returns its index.
  unsigned countRuns();
  void setCount(TensorBuilder &reader, Value count);

  /// Makes the loop yield `value` for `carry`, through any branches around it.
  void yieldCarry(unsigned carry, Value value);
  Value yield(Value value);
  /// Saves a value of static shape as one row of a tape.
  Value storeRow(TensorBuilder &writer, TensorBuilder &reader, Value value);
  /// Appends a tensor of dynamic shape to a tape of rank 1.
  Value storeFlat(TensorBuilder &writer, TensorBuilder &reader, Value value);

  Reversal reversal;
  /// The loop that carries the tapes.
  std::optional<Loop> loop;
  /// The number of iterations, if it is known before the loop.
  Value knownCount;
  /// The index of the current run, in the forward and in the backward block.
  Value forwardStep, backwardStep;
  Value inductionVariable;
  /// Maps each saved value to the number of the branch result that yields it.
  DenseMap<Value, unsigned> yielded;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_TAPE_H
