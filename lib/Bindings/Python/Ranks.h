//===- Ranks.h - Communicators and shards in Python -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_RANKS_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_RANKS_H

#include "Runtime/MPI/Communicator.h"

#include <nanobind/nanobind.h>

namespace mlir::iu::python {

/// The base of `ShardedArray`.
struct Shard {
  /// A NumPy array of this rank's rows, in row-major order.
  nanobind::object local;
  /// The rows of all ranks.
  int64_t rows;
  runtime::mpi::Communicator *communicator;
  /// Tells the table from the others of its communicator, alike on all ranks.
  uint64_t serial;
};

void bindRanks(nanobind::module_ &module);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_RANKS_H
