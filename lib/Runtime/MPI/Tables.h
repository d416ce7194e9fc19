//===- Tables.h - Sharded tables, in files and in one piece ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_MPI_TABLES_H
#define INDEXEDUPDATE_LIB_RUNTIME_MPI_TABLES_H

#include "Runtime/MPI/Communicator.h"

namespace mlir::iu::runtime::mpi {

/// The `cause` of a failed system call. Its one format argument is `errno`.
inline constexpr const char *kSystemCause = "system";

/// This rank's rows of a table, in row-major order.
struct Shard {
  std::byte *data;
  /// The rows of all ranks.
  int64_t rows;
  int64_t rowBytes;
};

// All ranks call these together, and get the same status. Each reads or writes
// long runs of the file, and holds only a few megabytes of other ranks' rows.

/// Reads the rows that start `offset` bytes into a file.
Status loadTable(Communicator &ranks, const Shard &shard,
                 const std::string &path, int64_t offset);

/// Writes `header` and then all rows to `<path>.partial`, and renames that once
/// it is complete and on disk.
Status saveTable(Communicator &ranks, const Shard &shard,
                 const std::string &path, std::string_view header);

/// Gives every rank all rows, in `whole`.
Status gatherTable(Communicator &ranks, const Shard &shard, std::byte *whole);

} // namespace mlir::iu::runtime::mpi

#endif // INDEXEDUPDATE_LIB_RUNTIME_MPI_TABLES_H
