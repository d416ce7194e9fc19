//===- ControlFlow.h - Builds and edits loops and branches ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_CONTROLFLOW_H
#define INDEXEDUPDATE_LIB_AUTODIFF_CONTROLFLOW_H

#include "Builders/TensorBuilder.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/BitVector.h"

#include <optional>

namespace mlir::iu {

/// A view of an `scf.for`, or of an `scf.while` whose first region only
/// computes the condition. Each *carry* (an `iter_arg`) has an init, an
/// argument of the body, a yielded value and a result. The view stays valid
/// when the op is replaced to add or erase a carry.
class Loop {
public:
  static std::optional<Loop> match(Operation *op);

  Operation *getOp() const { return body->getParentOp(); }
  Block &getBody() const { return *body; }
  /// Returns the block that tests a `while` loop's condition, or null.
  Block *getTest() const;
  /// Returns how often the loop runs, or 0 if that is not known.
  int64_t getKnownTripCount() const;

  unsigned size() const { return getOp()->getNumResults(); }
  OperandRange getInits() const {
    return getOp()->getOperands().take_back(size());
  }
  ArrayRef<BlockArgument> getArguments() const {
    return body->getArguments().take_back(size());
  }
  OperandRange getYielded() const { return body->back().getOperands(); }
  ResultRange getResults() const { return getOp()->getResults(); }

  /// Adds a carry, which the body yields unchanged. Returns its number.
  unsigned append(Value init);
  void setYielded(unsigned carry, Value value) {
    body->back().setOperand(carry, value);
  }
  /// Erases carries whose results are unused. Uses of their arguments become
  /// null.
  void erase(const BitVector &carries);

private:
  explicit Loop(Block *body) : body(body) {}

  Block *body;
};

/// Rebuilds `op` with more results, of `types`. Returns all of its results.
ResultRange appendResults(Operation *op, TypeRange types);

/// A block of a loop or a branch, and its counterpart in the backward code. The
/// backward block runs once for each run of the forward block, last run first.
struct Reversal {
  Block *forward, *backward;
};

/// Builds a backward loop with no iterations. `supplyResiduals` later gives it
/// the trip count of the forward loop.
SmallVector<Value>
buildReverseLoop(TensorBuilder &b, ValueRange inits,
                 function_ref<SmallVector<Value>(ValueRange)> body);

/// Builds a backward branch with the condition of `forward`. `body` is called
/// with each block of `forward`, and returns what its counterpart yields.
SmallVector<Value>
buildReverseBranch(TensorBuilder &b, scf::IfOp forward,
                   function_ref<SmallVector<Value>(Block &)> body);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_CONTROLFLOW_H
