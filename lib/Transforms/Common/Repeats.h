//===- Repeats.h - Which points share a position --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_REPEATS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_REPEATS_H

#include "Transforms/Common/Access.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::iu {

/// Finds, at run time, the *owner* of each point of a selection: the last point
/// at the same position. A dropped point owns itself. An array in the shape of
/// the selection can then stand in for the tensor, with a slot for each
/// position at its owner, so that the cost follows the selection.
///
/// Points can share a position only if they differ in nothing but the *key*
/// dimensions, so owners are found for those alone.
class Repeats {
public:
  Repeats(TensorBuilder &b, const Access &access, Value tensor);

  /// Returns whether each point owns itself. This broadcasts to the selection.
  Value buildIsOwner();
  /// Returns the access that takes each point to its slot.
  Access buildSlotAccess();

  /// Builds a loop over the keys, in order, that carries `slots`. The body
  /// takes it, and the accesses of the key's own points and of their slots.
  Value
  buildLoop(Value slots,
            function_ref<Value(Value, const Access &, const Access &)> body);

private:
  Access selectKeys(ValueRange coordinates) const;

  TensorBuilder &b;
  /// How many dimensions of the selection precede and follow the key ones.
  size_t numBefore = 0, numAfter = 0;
  SmallVector<Value> keyShape;
  /// The row-major number of each key, and that of its owner.
  Value numbers, owners;
};

/// Returns whether `acc(f32)` can change the result of `op`.
bool accumulatesWidely(UpdateOpInterface op);

/// Replaces such an op by an update of slots of `f32`. Returns the reads and
/// updates that this takes.
SmallVector<IndexedOpInterface> expandAccumulation(RewriterBase &rewriter,
                                                   UpdateOpInterface op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_REPEATS_H
