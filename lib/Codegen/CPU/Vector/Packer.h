//===- Packer.h - Packing flagged elements in vectors ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_PACKER_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_PACKER_H

#include "Builders/IndexBuilder.h"

namespace mlir::iu {

/// Moves the flagged elements of a block to its front, eight at a time and
/// without a branch. A table gives the lanes that each set of flags selects:
/// `vector.compressstore` would be scalar code on all but AVX-512.
class Packer {
public:
  /// Builds the flags and the table, on the stack of the task.
  Packer(IndexBuilder &b, int64_t blockSize);

  /// Returns whether vectors of `type` lie in memory as its scalars do.
  static bool canPack(Type type);

  /// Returns a buffer for a block, with the slack that packing needs.
  Value allocate(Type element);
  int64_t getBufferSize() const;
  void setFlag(Value slot, Value flag);

  /// Packs the first `size` elements of each buffer, and returns how many stay.
  Value pack(Value size, ValueRange buffers);
  /// Likewise into `target`, from `begin` on, and returns the end. `target`
  /// needs room for a buffer from `allocate`.
  Value packInto(Value size, Value buffer, Value target, Value begin);
  /// As `pack`, if each element of `buffer` had been its own position.
  Value list(Value size, Value buffer);

private:
  /// `store` is given the first slot of a vector, its flagged lanes, and
  /// `begin` plus the number of those before.
  Value packWith(Value size, Value begin,
                 function_ref<void(Value, Value, Value)> store);
  /// Loads a vector, with `lanes` moved to its front.
  Value permute(Value buffer, Value first, Value lanes);

  IndexBuilder &b;
  int64_t blockSize;
  Value flags, table;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_PACKER_H
