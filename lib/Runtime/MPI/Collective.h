//===- Collective.h - A call that all ranks make together -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_MPI_COLLECTIVE_H
#define INDEXEDUPDATE_LIB_RUNTIME_MPI_COLLECTIVE_H

#include "Runtime/ABI/Function.h"
#include "Runtime/MPI/Communicator.h"
#include "Runtime/MPI/Journal.h"

namespace mlir::iu::runtime::mpi {

/// Sets the communicator of this thread's later calls, as `MPI_Comm_c2f` gives
/// it. The default is `MPI_COMM_WORLD`.
void setCommunicator(int fortran);

/// While one lives, the calls of its thread use `communicator`, unless null.
/// `tables` identifies their sharded arguments, and must be the same on all
/// ranks.
class CommunicatorScope {
public:
  CommunicatorScope(Communicator *communicator, uint64_t tables);
  ~CommunicatorScope();
  CommunicatorScope(const CommunicatorScope &) = delete;
  CommunicatorScope &operator=(const CommunicatorScope &) = delete;

  Communicator *communicator;
  uint64_t tables;

private:
  const CommunicatorScope *outer;
};

/// The part of a call that involves other ranks. It ends with exactly one
/// agreement that fails, or with a last one that succeeds. So a rank that fails
/// meets the others wherever they next wait, and all return its status.
class Collective {
public:
  Collective();
  ~Collective();
  Collective(const Collective &) = delete;
  Collective &operator=(const Collective &) = delete;

  /// Checks that all ranks call `function`, with the shards that are theirs.
  Status open(const Function &function, const Argument *arguments);
  /// Returns the status of the call on all ranks, given that on this one. After
  /// a failure, the saved rows are as they were.
  Status close(const Status &own);

  Status agree(const Status &own, const Step &step);

  Communicator *communicator = nullptr;
  /// For each sharded argument, its rows on all ranks.
  std::vector<int64_t> rows;
  /// What the next exchange moves, and the checksum that it compares.
  std::vector<Transfer> transfers;
  uint64_t checksum = 0;
  /// One for each donated shard.
  std::vector<Journal> journals;

private:
  Collective *outer;
  /// The failure that all ranks know of, if any.
  Status verdict;
};

} // namespace mlir::iu::runtime::mpi

// Compiled code calls these, on the thread of its call.
extern "C" {
int64_t iuGetRank();
int64_t iuGetNumRanks();
int64_t iuGetNumRows(int64_t argument);
void iuRequireSame(uint64_t bits);
/// Adds a `Transfer` to the next exchange.
void iuPost(const std::byte *source, std::byte *dest, const int64_t *sent,
            const int64_t *received, int64_t rowBytes) noexcept;
/// These can fail.
void iuSaveRows(const std::byte *start, size_t bytes) noexcept;
void iuExchange(uint64_t tag) noexcept;
}

#endif // INDEXEDUPDATE_LIB_RUNTIME_MPI_COLLECTIVE_H
