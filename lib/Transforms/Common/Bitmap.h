//===- Bitmap.h - Numbers the distinct keys of a small range ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_BITMAP_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_BITMAP_H

#include "Builders/TensorBuilder.h"

namespace mlir::iu {

/// A set with one bit for each possible key, and a running count of its bits.
class Bitmap {
public:
  /// Builds the set of `getKey` at the positions below `size`. A key is an
  /// index from 0 to `greatest`.
  Bitmap(TensorBuilder &b, Value size, Value greatest,
         TensorBuilder::Body getKey);

  /// Builds whether that is faster than to sort or to hash `size` keys.
  static Value pays(TensorBuilder &b, Value size, Value greatest);

  /// Build how many distinct keys there are below `key`, and in all, as `i64`.
  Value countBelow(Value key) const;
  Value countAll() const;

private:
  TensorBuilder &b;
  Value lastWord, words;
  /// The number of bits up to the end of each word.
  Value totals;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_BITMAP_H
