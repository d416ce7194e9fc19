//===- Positions.h - Windows, slices and masks as index arrays --*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_POSITIONS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_POSITIONS_H

#include "Transforms/Batching/Batcher.h"

namespace mlir::iu::batching {

/// Counts the true elements of `mask` along all but its first `numKept` axes.
Value countTrue(TensorBuilder &b, Value mask, unsigned numKept);

// Each function builds, for an item of a subscript, a batch of `i64` index
// vectors of one length that select the same positions. `size` is the extent of
// the axis that the item indexes.

/// The indices have the window's meaning under the mode and flags of `op`.
Value listWindow(Batcher &batcher, IndexedOpInterface op,
                 const SubscriptItem &window, Value size);
/// Fails the call if the slice does not have `length` in an active row.
Value listSlice(Batcher &batcher, const SubscriptItem &slice, Value size,
                Value length);
/// Gives a batch for each axis. Fails the call if an active row of `masks` has
/// not `length` true elements, nor one if it `mayBroadcast`.
Values listMask(Batcher &batcher, Value masks, Value length, bool mayBroadcast);

} // namespace mlir::iu::batching

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_POSITIONS_H
