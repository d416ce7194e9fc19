//===- Packer.h - Packing flagged elements in vectors ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_PACKER_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_PACKER_H

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/TargetInfo.h"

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

  /// Returns a buffer for a block, padded by one vector.
  Value allocate(Type element);
  int64_t getBufferSize() const;
  void setFlag(Value offset, Value flag);

  /// Packs the first `size` elements of each buffer, and returns how many stay.
  Value pack(Value size, ValueRange buffers);
  /// Likewise into `dest`, from `begin` on, and returns the end. This may
  /// overwrite `getBufferSize()` elements of `dest`.
  Value packInto(Value size, Value buffer, Value dest, Value begin,
                 const TargetInfo &target);
  /// Stores the offsets of the flagged elements, and returns their number.
  Value listFlagged(Value size, Value buffer);

private:
  /// Calls `store` for each vector, with its offset in the block, the numbers
  /// of its flagged lanes, and the offset at which those belong.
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
