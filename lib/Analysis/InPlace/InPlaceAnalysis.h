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
    /// The op that writes the buffer also has other uses of it.
    UsedMeanwhile,
    /// The buffer is a constant, or an argument that is not donated.
    ReadOnly,
    /// The buffer comes from outside a region that runs many times.
    Repeated,
    /// The buffer is a strided slice, and the op needs a contiguous one.
    Strided
  };
  enum class Kind : uint8_t {
    /// The elements are copied.
    Elements,
    /// The elements are copied, and the conflicting reads use the copy, so that
    /// the update can write the donated buffer itself.
    OldValue,
    /// The elements are copied when a public function returns, if the buffer
    /// turns out to be a constant or an argument that is not donated.
    OnReturn,
    /// The new buffer is filled by repeating the op that `getRefill` returns.
    Refill,
    /// The new buffer is left uninitialized, since no element is read.
    Undefined
  };

  bool movesElements() const { return kind <= Kind::OnReturn; }

  OpOperand *use;
  Cause cause;
  /// An op that later writes the copy, if any. An op marked `inplace` is
  /// preferred.
  Operation *update = nullptr;
  /// For `ReadOnly` and `Repeated`, the value that the buffer comes from.
  Value source = nullptr;
  /// For `UsedLater` and `UsedMeanwhile`, the uses that need the old value, in
  /// program order.
  SmallVector<OpOperand *> conflicts = {};
  Kind kind = Kind::Elements;
  /// Whether a later op overwrites the whole buffer, which is not a conflict.
  bool isOverwrittenLater = false;
};

/// Returns the fill or splat constant that defines `tensor`, or null.
Operation *getRefill(Value tensor);

bool isMarkedInPlace(Operation *op);

class InPlaceAnalysis {
public:
  /// The number of an op in program order. An op precedes its nested ops.
  using Time = unsigned;
  static constexpr Time kNever = std::numeric_limits<Time>::max();

  explicit InPlaceAnalysis(ModuleOp module);
  ~InPlaceAnalysis();

  /// Returns the copies that must be inserted for all ops to run in place.
  ArrayRef<Copy> getCopies() const;

  Time getTime(Operation *op) const;
  /// Returns the first time after `start` at which the buffer of `tensor` may
  /// be overwritten. Moving a read of `tensor` past it might cost a copy.
  Time getNextWrite(Value tensor, Time start) const;
  /// Returns whether `tensor` may be a slice that is not contiguous.
  bool isStrided(Value tensor) const;

private:
  std::unique_ptr<class BufferTracker> tracker;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_INPLACEANALYSIS_H
