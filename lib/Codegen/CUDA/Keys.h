//===- Keys.h - The positions of a scatter's rows, as numbers -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_KEYS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_KEYS_H

#include "Codegen/CUDA/Chunks.h"
#include "Codegen/CUDA/Team.h"

namespace mlir::iu::cuda {

/// Gives each row a *key*, so that two rows either have the same key or share
/// no element.
class Keys {
public:
  /// Returns whether there are such keys.
  static bool exist(const Rows &rows);

  explicit Keys(Rows &rows);

  /// Returns the number of the row's position, or `count` if it is dropped.
  Value build(Value row) const;
  bool mayDropRows() const { return !conditions.empty(); }

  Rows &rows;
  Value count, numRows;
  /// The coordinates and the conditions that depend on the row alone.
  Values position, shape, conditions;
};

/// Gives each thread one chunk, and a number below `count`.
void forEachChunk(ThreadMapper &mapper, Rows &rows, Value count, int64_t lanes,
                  function_ref<void(Chunk &, Value)> body);

/// Returns an integer type that holds the numbers up to `limit`.
Type getTypeFor(IndexBuilder &b, Value limit);
/// These access a buffer of unsigned integers.
Value loadIndex(IndexBuilder &b, Value buffer, Value offset);
void storeIndex(IndexBuilder &b, Value index, Value buffer, Value offset);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_KEYS_H
