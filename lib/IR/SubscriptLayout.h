//===- SubscriptLayout.h - NumPy's index rules ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_SUBSCRIPTLAYOUT_H
#define INDEXEDUPDATE_LIB_IR_SUBSCRIPTLAYOUT_H

#include "IndexedUpdate/IR/Subscript.h"

namespace mlir::iu {

/// A subscript matched against a tensor type: which *axes* of the tensor each
/// item indexes, and which *dimensions* of the selection it produces. The
/// compiler implements NumPy's rules for this mapping only here.
struct SubscriptLayout {
  /// An item, classified by the type of its operand. An ellipsis, written or
  /// implied, becomes full slices, and an unpacked tensor becomes one entry per
  /// row.
  struct Entry {
    enum Kind : uint8_t { Position, Array, Mask, Slice, Window, NewAxis };

    Kind kind;
    SubscriptItem item;
    /// The first axis that the entry indexes.
    unsigned axis = 0;
    /// The dimension that a `Slice`, `Window` or `NewAxis` produces.
    unsigned dim = 0;
    /// For an entry from `*indices`, its row in `indices`.
    std::optional<int64_t> row = std::nullopt;

    bool isAdvanced() const { return kind <= Mask; }
    /// Returns the index tensor of an `Array` or a `Mask`.
    TypedValue<RankedTensorType> getTensor() const {
      return cast<TypedValue<RankedTensorType>>(item.getIndex().getValue());
    }
    /// Returns the shape of an `Array` or a `Mask`.
    ArrayRef<int64_t> getShape() const {
      return getTensor().getType().getShape().drop_front(row ? 1 : 0);
    }
  };

  /// Checks constraints C3 to C9. `emitError` may be null.
  static FailureOr<SubscriptLayout>
  resolve(const Subscript &subscript, RankedTensorType type,
          function_ref<InFlightDiagnostic()> emitError);

  auto getEntries(Entry::Kind kind) const {
    return llvm::make_filter_range(
        entries, [kind](const Entry &entry) { return entry.kind == kind; });
  }

  SmallVector<Entry> entries;
  /// The shape of the selection.
  SmallVector<int64_t> shape;
  /// Arrays and masks broadcast together into the dimensions from
  /// `advancedBegin` up to `advancedEnd`.
  unsigned advancedBegin = 0;
  unsigned advancedEnd = 0;
};

/// Returns `shape` as diagnostics show it, such as `[2, ?]`.
std::string formatShape(ArrayRef<int64_t> shape);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_IR_SUBSCRIPTLAYOUT_H
