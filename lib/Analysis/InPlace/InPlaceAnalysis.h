//===- InPlaceAnalysis.h - Which writes need a copy -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Makes the decisions of One-Shot Analysis in one walk over each function. A
// write is in place unless its buffer is read-only, would be written again by
// a loop, or has a use still to come.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_INPLACEANALYSIS_H
#define INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_INPLACEANALYSIS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::iu {

/// An operand that must get a buffer of its own.
struct Copy {
  enum class Cause : uint8_t {
    /// The old value has uses after the write.
    UsedLater,
    /// The op has other uses of the buffer.
    UsedMeanwhile,
    /// The buffer is a constant, or an argument that is not donated.
    ReadOnly,
    /// The buffer comes from outside a region that runs many times.
    Repeated,
    /// The buffer is a slice, where a contiguous one is due.
    Strided
  };
  enum class Kind : uint8_t {
    /// The elements are copied.
    Elements,
    /// They are copied, and the conflicts get the copy, so that a donated
    /// buffer stays with its updates.
    OldValue,
    /// They are copied when a public function returns, if the buffer then is
    /// not its own.
    OnReturn,
    /// They are computed again by `getRefill`.
    Refill,
    /// They do not matter.
    Undefined
  };

  bool movesElements() const { return kind <= Kind::OnReturn; }

  OpOperand *use;
  Cause cause;
  /// An op that goes on to write the copy, if any: by preference one that is
  /// marked `inplace`.
  Operation *update = nullptr;
  /// For `ReadOnly` and `Repeated`, the value that the buffer comes from.
  Value source = nullptr;
  /// For `UsedLater` and `UsedMeanwhile`, those uses, in order.
  SmallVector<OpOperand *> conflicts = {};
  Kind kind = Kind::Elements;
  /// Whether a later op overwrites the buffer whole, which is no conflict.
  bool isOverwrittenLater = false;
};

/// Returns the op that makes `tensor` from scalars alone, or null.
Operation *getRefill(Value tensor);

/// Returns whether `op` is an update with the flag `inplace`.
bool isMarkedInPlace(Operation *op);

class InPlaceAnalysis {
public:
  /// The place of an op in its function. An op comes before what it holds.
  using Position = unsigned;
  static constexpr Position kNever = std::numeric_limits<Position>::max();

  explicit InPlaceAnalysis(ModuleOp module);
  ~InPlaceAnalysis();

  /// With these made, all else can be bufferized in place.
  ArrayRef<Copy> getCopies() const;

  Position getPosition(Operation *op) const;
  /// Returns the first position after `start` at which a read of `tensor` might
  /// cost a copy.
  Position getDeadline(Value tensor, Position start) const;
  /// Returns whether `tensor` may be a slice, whose rows lie apart.
  bool isStrided(Value tensor) const;

private:
  std::unique_ptr<class BufferTracker> tracker;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_INPLACEANALYSIS_H
