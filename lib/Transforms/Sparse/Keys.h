//===- Keys.h - The numbers of rows -----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A *row* of a tensor is a position on its leading axes, the *key axes*, and
// its *key* is its row-major number. A *slot* is a position in a list of rows.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_KEYS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_KEYS_H

#include "Transforms/Common/Access.h"

namespace mlir::iu {

inline constexpr int64_t kNoKey = -1;

/// Hashing one key costs as much as moving this many elements.
inline constexpr int64_t kKeyCost = 16;

/// Converts an `index` to the `i64` in which keys and slots are stored.
Value toStored(TensorBuilder &b, Value index);
/// Builds the vector of the numbers below `count`.
Value buildIota(TensorBuilder &b, Value count);
/// Applies `body`, which computes in `index`, to the elements of `vectors`.
Value mapIndices(TensorBuilder &b, ValueRange vectors,
                 TensorBuilder::Body body);
/// Returns `rowShape` with `count` in front.
SmallVector<Value> getListShape(Value count, ValueRange rowShape);

/// Returns the access that takes `indices` on the leading axes, and skips -1.
Access selectRows(ValueRange indices, Flags flags = Flags::None);
/// Returns the access of the first `count` rows.
Access selectFirst(Value count);
/// Returns the access of as many rows as `like` has, from `start` on.
Access selectRange(TensorBuilder &b, Value start, Value like);

/// Returns how many trailing axes `op` indexes with `:`.
size_t countWholeAxes(IndexedOpInterface op);

/// The rows that a read or an update selects.
struct SelectedRows {
  /// `op` must index its last `rowRank` axes with `:`.
  static SelectedRows get(TensorBuilder &b, IndexedOpInterface op,
                          size_t rowRank);

  /// The keys in the order of the selection, with `kNoKey` for a dropped row.
  Value keys;
  /// The shape of the selection, without the axes of a row.
  SmallVector<Value> shape;
};

/// The distinct ones among some keys.
struct KeyGroups {
  static KeyGroups get(TensorBuilder &b, Value keys);
  /// For keys below `range`, which is faster if that is small beside `count`.
  /// The order of the groups depends on those two, but not on the length of
  /// `keys`, which differs between programs for static and for dynamic sizes.
  static KeyGroups get(TensorBuilder &b, Value keys, Value count, Value range);

  /// As long as the given keys: `count` distinct ones, and then `kNoKey`.
  Value keys;
  Value count;
  /// For each given key, its slot in `keys`, or -1 for `kNoKey`.
  Value slots;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_KEYS_H
