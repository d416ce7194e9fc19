//===- Rows.h - Builds dense ops on batches ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_ROWS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_ROWS_H

#include "Builders/TensorBuilder.h"

namespace mlir::iu::batching {

/// Applies `body` at each position of `shape`, which by default is that of the
/// array of the highest rank. Each array runs along the first axes.
Value mapRows(TensorBuilder &b, ValueRange arrays, TensorBuilder::Body body,
              ValueRange shape = {});

/// Folds the elements of a vector into `initial`.
Value reduceRows(TensorBuilder &b, Value vector, Value initial,
                 function_ref<Value(Value, Value)> combine);
/// Returns whether any element of a vector of `i1` is true.
Value isAnyTrue(TensorBuilder &b, Value vector);

/// Converts an array between `index` and `i64`, unless it has that `element`.
Value castIndices(TensorBuilder &b, Value array, Type element);

/// Builds the `i64` row-major number of each position of `shape`.
Value buildNumbers(TensorBuilder &b, ValueRange shape);
/// Converts such numbers to their coordinates on `axis`.
Value buildCoordinates(TensorBuilder &b, Value numbers, ValueRange shape,
                       unsigned axis);

/// As NumPy's `transpose`.
Value transpose(TensorBuilder &b, Value tensor, ArrayRef<int64_t> permutation);

} // namespace mlir::iu::batching

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_ROWS_H
