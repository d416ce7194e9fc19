//===- Terms.h - A sparse tensor, as a list of terms ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_TERMS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_TERMS_H

#include "Transforms/Sparse/Keys.h"

namespace mlir::iu {

/// Some distinct rows of a tensor.
struct RowList {
  /// A vector of `count` keys, and then `kNoKey`.
  Value keys;
  Value count;
  /// The row of each of the `count` keys. Any further rows are undefined.
  Value values;
};

/// Builds whether `count` terms cost more to group than a dense gradient does.
Value areManyTerms(TensorBuilder &b, Value count, Value numRows, Value rowSize);

/// A list of terms, each of which adds to one row of a tensor.
struct Terms {
  /// Lists the terms of `add`, in order, converted to `element`. `add` must
  /// index the last `rowRank` axes with `:`.
  static Terms get(TensorBuilder &b, AddOp add, size_t rowRank, Type element);

  /// Sums the terms of each key, in order and starting from zero. If given, the
  /// `count` of terms and the tensor's `numRows` choose how to group them.
  RowList sumByKey(TensorBuilder &b, Value count = nullptr,
                   Value numRows = nullptr) const;
  /// Likewise, but lists all rows if the terms are so many that this is
  /// cheaper. A test at run time decides, so it does not matter which sizes are
  /// static.
  RowList sum(TensorBuilder &b, Value count, Value numRows) const;

  /// A vector of `i64`, with `kNoKey` where there is no term.
  Value keys;
  /// A row for each key.
  Value values;
  /// Whether it is known that no key repeats, and none is `kNoKey`.
  bool areDistinct = false;
};

/// A list of terms with room for more, which loops and branches can carry.
struct TermLog {
  /// Builds a log without terms. `capacity` is `kDynamic` for one that grows.
  static TermLog create(TensorBuilder &b, int64_t capacity, ValueRange rowShape,
                        Type element);
  static TermLog unpack(ValueRange parts) {
    return {{parts[0], parts[1]}, parts[2], parts[3]};
  }
  static constexpr size_t kNumParts = 4;
  SmallVector<Value> pack() const {
    return {terms.keys, terms.values, count, total};
  }

  /// With `merges`, a full log sums the terms of equal keys before it grows, so
  /// that in a loop its size depends on the distinct keys, not on the trip
  /// count.
  TermLog append(TensorBuilder &b, const Terms &added, bool merges) const;

  Terms terms;
  /// The number of entries in use.
  Value count;
  /// The number of terms that were appended.
  Value total;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_TERMS_H
