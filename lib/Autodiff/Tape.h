//===- Tape.h - Carries values from forward to backward code --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_TAPE_H
#define INDEXEDUPDATE_LIB_AUTODIFF_TAPE_H

#include "Autodiff/Loop.h"
#include "Autodiff/Residuals.h"

namespace mlir::iu {

/// Takes values of a reversal's forward block to its backward block. A loop
/// stores them in tensors that it carries. A branch yields them, but in a loop
/// it stores its tensors itself, so that only its own runs take room.
class Tape {
public:
  /// For a loop, this gives the backward loop its bound.
  explicit Tape(Reversal reversal);

  static bool canHold(Type type);
  /// Returns whether `value` is so small that every iteration may save it.
  static bool isSmall(Value value);
  /// Returns whether the forward block may run many times before the backward.
  bool repeats() const { return loop.has_value(); }

  /// Returns the backward counterpart of an `scf.for`'s induction variable.
  Value getInductionVariable() const { return inductionVariable; }

  /// Builds, in the backward block, a copy of `value`. The ops may use further
  /// values of the forward block, none of them tensors but in `tensor.dim`.
  Value save(TensorBuilder &b, Value value);

private:
  void countForLoop(scf::ForOp op, TensorBuilder &reader);
  /// Has the loop count the runs of the forward block. Returns the carry.
  unsigned countRuns();
  void setCount(TensorBuilder &reader, Value count);

  /// Has the loop carry `value`, of the forward block, on from each run of
  /// that.
  void carryOn(unsigned carry, Value value);
  Value yield(Value value);
  Value storeRow(TensorBuilder &writer, TensorBuilder &reader, Value value);
  Value storeFlat(TensorBuilder &writer, TensorBuilder &reader, Value value);

  Reversal reversal;
  /// The loop that carries the tapes.
  std::optional<Loop> loop;
  /// The number of iterations, if it is known before the loop.
  Value knownCount;
  /// The number of the run, in either block.
  Value forwardStep, backwardStep;
  Value inductionVariable;
  /// The result that a branch has for each value.
  DenseMap<Value, unsigned> yielded;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_TAPE_H
