//===- Journal.h - The rows that a failed call puts back ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_MPI_JOURNAL_H
#define INDEXEDUPDATE_LIB_RUNTIME_MPI_JOURNAL_H

#include "Runtime/Runtime.h"

#include <unordered_set>

namespace mlir::iu::runtime::mpi {

/// Keeps the first version of each row of a shard that a call overwrites.
class Journal {
public:
  Journal(std::byte *shard, size_t numRows, size_t rowBytes)
      : shard(shard), numRows(numRows), rowBytes(rowBytes) {}

  /// Saves the rows that overlap these bytes, which may lie outside the shard.
  void save(const std::byte *start, size_t bytes);
  void restore() const;

private:
  std::byte *shard;
  size_t numRows, rowBytes;
  std::unordered_set<size_t> known;
  std::vector<size_t> rows;
  std::vector<std::byte> contents;
  /// Once many rows change, this is a copy of the shard, and the list ends.
  std::vector<std::byte> whole;
};

} // namespace mlir::iu::runtime::mpi

#endif // INDEXEDUPDATE_LIB_RUNTIME_MPI_JOURNAL_H
