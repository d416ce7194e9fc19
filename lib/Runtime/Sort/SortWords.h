//===- SortWords.h - Highway's sort -----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_SORT_SORTWORDS_H
#define INDEXEDUPDATE_LIB_RUNTIME_SORT_SORTWORDS_H

#include <cstddef>
#include <cstdint>

namespace mlir::iu::runtime {

/// Sorts in ascending order, with the widest vectors that the processor has.
void sortWords(uint64_t *words, size_t count);

} // namespace mlir::iu::runtime

#endif // INDEXEDUPDATE_LIB_RUNTIME_SORT_SORTWORDS_H
