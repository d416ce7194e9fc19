//===- Sorts.h - Sorting and searching --------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_NORMALIZE_SORTS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_NORMALIZE_SORTS_H

#include "Builders/TensorBuilder.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {

/// Builds an `i32` or `i64` whose unsigned order is the order in which
/// `iu.argsort` puts `element`. Elements that sort alike get the same key.
Value buildSortKey(TensorBuilder &b, Value element, bool isUnsigned,
                   bool isDescending = false);

/// Builds a binary search for how many of the positions below `size` satisfy
/// `isBefore`. Those that do must come first.
Value buildPartitionPoint(IndexBuilder &b, Value size,
                          function_ref<Value(Value)> isBefore);

/// Builds the result of `op`. In place of a position that reaches no result, it
/// may repeat another. It may also replace reads of the keys by that result.
Value expandArgsort(ArgsortOp op, bool useLibrary);

/// Builds the results of `op`.
SmallVector<Value> expandUnique(UniqueOp op, bool useLibrary);

inline Value toI64(IndexBuilder &b, Value index) {
  return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), index);
}

inline Value extract(IndexBuilder &b, Value tensor, ValueRange position) {
  return tensor::ExtractOp::create(b, tensor, position);
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_NORMALIZE_SORTS_H
