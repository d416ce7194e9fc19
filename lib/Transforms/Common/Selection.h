//===- Selection.h - A subscript, as run-time arithmetic ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_SELECTION_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_SELECTION_H

#include "Analysis/IndexAnalysis.h"
#include "Builders/IndexBuilder.h"

namespace mlir::iu {

/// A slice selects `start + i * step` for each `i` below `length`.
struct SliceRange {
  Value start, step, length;
};

/// Applies Python's rules to `slice` on an axis of `size` elements. It tests
/// that the step is not zero with `require`, or else with a `cf.assert`.
SliceRange
buildSliceRange(IndexBuilder &b, const SubscriptItem &slice, Value size,
                function_ref<void(Value, StringRef)> require = nullptr);

/// The elements that an op selects, as a loop nest and a map from its points to
/// positions in the tensor. The constructor builds the extents and the run-time
/// checks, and `locate` builds the position of one point.
///
/// There is one loop per dimension of the selection, unless a mask is
/// *scanned*: the nest then loops over the mask's own axes and tests each bit,
/// so the positions of the true elements need not be listed.
class Selection {
public:
  struct Point {
    SmallVector<Value> position;
    /// The point is selected, and its position in bounds, if all of these hold.
    SmallVector<Value> conditions;
    /// The element of a scanned mask at this point. It is not in `conditions`.
    Value maskBit;
  };

  /// Returns whether the only advanced dimension is that of a single mask.
  static bool canScanMask(const SubscriptLayout &layout);

  Selection(IndexBuilder &b, IndexedOpInterface op,
            const IndexAnalysis &indices, bool scanMask);

  ArrayRef<Value> getExtents() const { return extents; }
  /// Maps a dimension of the selection, other than a scanned mask's, to a loop.
  unsigned getLoop(unsigned dim) const;
  /// Returns the loops along which a position may repeat.
  SmallVector<int64_t> getIndexLoops() const;
  /// Returns those of `unique` and `sorted` that hold for the index loops.
  Flags getPromises() const;

  /// Adds a check that must pass before the tensor is touched.
  void require(Value condition, FailureKind kind, const Twine &message,
               ValueRange formatArgs = {}, StringRef cause = {});
  /// Returns the witness of all checks so far.
  Value getWitness() const { return witness; }

  Point locate(ValueRange ivs);
  /// Like `locate`, but `ivs` covers only the advanced dimensions. The axes of
  /// slices and windows get the coordinate 0.
  Point locateAdvanced(ValueRange ivs);
  /// Builds a `tensor.extract` that cannot run before the checks have passed.
  Value read(Value tensor, ValueRange position);

private:
  using Entry = SubscriptLayout::Entry;

  /// What is computed once for an entry, outside the loops.
  struct Prepared {
    /// The first position of a `Position`, `Slice` or `Window`.
    Value start;
    /// The step of a `Slice`.
    Value step;
    /// For a `Mask` that is not scanned: the row-major numbers of its true
    /// elements, and how many there are.
    Value numbers, count;
    /// The op's mode, or `unchecked` if the entry is known to be in bounds.
    OobMode oob = OobMode::Error;
    /// Whether an index may be negative, and so count from the end.
    bool mayBeNegative = true;
  };

  const Prepared &getState(const Entry &entry) const {
    return prepared[&entry - layout.entries.begin()];
  }
  Value addExtentIfNegative(Value index, const Entry &entry);
  Value applyOobMode(Value position, const Entry &entry, Point &point);
  bool hasRepeatingWindow() const;

  void preparePosition(const Entry &entry, Prepared &state);
  void prepareSlice(const Entry &entry, Prepared &state);
  void prepareWindow(const Entry &entry, Prepared &state);
  void prepareMask(const Entry &entry, Prepared &state);
  void broadcastAdvanced();
  void checkArray(const Entry &entry, Value isEmpty);
  void requireNonEmptyAxis(unsigned axis, Value unless);

  void locateArray(const Entry &entry, ValueRange ivs, Point &point);
  void locateMask(const Entry &entry, const Prepared &state, ValueRange ivs,
                  Point &point);

  IndexBuilder &b;
  IndexedOpInterface op;
  const IndexAnalysis &indices;
  const SubscriptLayout &layout;
  bool scanMask;

  /// The extents of the tensor's axes, and of the loops.
  SmallVector<Value> sizes, extents;
  /// The end of the loops of arrays and masks, which start at
  /// `layout.advancedBegin`.
  unsigned advancedLoopsEnd;
  SmallVector<Prepared> prepared;
  Value witness;
};

/// Builds run-time tests of the `unique` and `sorted` flags of `op`.
void checkPromises(IndexBuilder &b, IndexedOpInterface op,
                   const SubscriptLayout &layout, Selection &selection);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_SELECTION_H
