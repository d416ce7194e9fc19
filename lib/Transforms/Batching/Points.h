//===- Points.h - A list of places in the rows of a batch -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_POINTS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_POINTS_H

#include "Builders/TensorBuilder.h"
#include "IR/SubscriptLayout.h"

namespace mlir::iu::batching {

class Batcher;

/// A batched mask or slice selects a different number of positions in each row.
/// `Points` lists those of all active rows, one row after the other, so that a
/// single dimension can stand for both the batch and the mask's or slice's own.
/// Without any mask or slice, the points are just the active rows.
class Points {
public:
  using Entry = SubscriptLayout::Entry;

  /// `entries` are masks and slices of the subscript of `op`.
  Points(Batcher &batcher, IndexedOpInterface op, ArrayRef<Entry> entries);

  /// Returns whether the constructor would give these points again.
  bool matches(IndexedOpInterface other, ArrayRef<Entry> others) const;

  /// Returns a mask over the batch and the entries' axes, true at the points.
  Value getMask() const { return mask; }
  /// Returns each point's `i64` coordinate on an axis of the mask.
  Value getCoordinate(unsigned axis);
  Value getRows() { return getCoordinate(0); }
  /// Returns the row of `batch` for each point.
  Value pick(Value batch);

private:
  TensorBuilder &b;
  Value tensor, mask, numbers;
  SmallVector<Entry> entries;
  SmallVector<Value> shape, coordinates;
};

/// A value whose extent differs from row to row. It has no batch axis: `axis`
/// runs along the `points` instead. Without an axis, it is that extent itself.
struct Ragged {
  Points *points;
  std::optional<unsigned> axis;
  /// The read that is reported if the value is used as an ordinary one.
  Operation *origin;
};

/// What a slice selects in each row. Each is a batch of `index`, or a shared
/// scalar.
struct RowSlices {
  Value start, step, length;
};
RowSlices buildRowSlices(Batcher &batcher, const SubscriptItem &slice,
                         Value size);

} // namespace mlir::iu::batching

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_POINTS_H
