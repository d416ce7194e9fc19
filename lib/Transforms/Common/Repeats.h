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

/// Finds at run time, for each point of a selection, the last point with the
/// same position: `[2, 1, 2]` for the indices `[5, 2, 5]`. A dropped point maps
/// to itself. Each position's running value can then be kept at its last point,
/// in an array the size of the selection rather than of the tensor.
///
/// Only the *key* dimensions, normally those of index arrays and masks, are
/// searched: points that differ in any other never share a position.
class Repeats {
public:
  Repeats(TensorBuilder &b, const Access &access, Value tensor);

  /// Builds a mask, broadcastable to the selection, that is true where a point
  /// is the last at its position.
  Value buildIsLast();
  /// Returns the access that maps each point to its last point.
  Access buildAccessToLast();

  /// Builds a loop over the keys, in order, that carries `running`. `body` gets
  /// the carry and the accesses of the key's points and of their last points.
  Value
  buildLoop(Value running,
            function_ref<Value(Value, const Access &, const Access &)> body);

private:
  Access selectKeys(ValueRange coordinates) const;

  TensorBuilder &b;
  /// How many dimensions of the selection precede and follow the key ones.
  size_t numBefore = 0, numAfter = 0;
  SmallVector<Value> keyShape;
  /// Each key's row-major number, and that of the last key at its position.
  Value numbers, lastNumbers;
};

/// Returns whether `acc(f32)` can change the result of `op`.
bool accumulatesWidely(UpdateOpInterface op);

/// Replaces an `acc(f32)` update with a read, an update of an `f32` temporary
/// and an `iu.set`. Returns the new reads and updates.
SmallVector<IndexedOpInterface> expandAccumulation(RewriterBase &rewriter,
                                                   UpdateOpInterface op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_REPEATS_H
