//===- Loop.h - One view of scf.for and scf.while -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_LOOP_H
#define INDEXEDUPDATE_LIB_AUTODIFF_LOOP_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/BitVector.h"

#include <optional>

namespace mlir::iu {

/// An `scf.for`, or an `scf.while` whose first region only tests. Each carried
/// value has an init, an argument of the body, a yielded value and a result.
/// The view outlives the op, which is replaced when the carried values change.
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

  /// Adds a carried value, which the body leaves alone. Returns its number.
  unsigned append(Value init);
  void setYielded(unsigned carry, Value value) {
    body->back().setOperand(carry, value);
  }
  /// Erases carried values. Any uses that they have left become null.
  void erase(const BitVector &carries);

private:
  explicit Loop(Block *body) : body(body) {}

  Block *body;
};

/// Replaces `op` by a like one with the same regions, whose results lack those
/// `erased` and end in those `added`.
Operation *changeResults(Operation *op, const BitVector &erased,
                         TypeRange added);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_LOOP_H
