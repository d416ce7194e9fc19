//===- Sorts.h - Sorting and searching --------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_NORMALIZE_SORTS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_NORMALIZE_SORTS_H

#include "Builders/TensorBuilder.h"

namespace mlir::iu {

/// Builds an `i32` or `i64` whose unsigned order is the order in which
/// `iu.argsort` puts `element`. Elements that sort alike get the same key.
Value buildSortKey(TensorBuilder &b, Value element, bool isUnsigned,
                   bool isDescending = false);

/// Builds a binary search for how many of the positions below `size` satisfy
/// `isBefore`. Those that do must come first.
Value buildPartitionPoint(IndexBuilder &b, Value size,
                          function_ref<Value(Value)> isBefore);

/// Builds the result of `op`. Positions that nothing reads may be unspecified.
Value expandArgsort(ArgsortOp op, bool useLibrary);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_NORMALIZE_SORTS_H
