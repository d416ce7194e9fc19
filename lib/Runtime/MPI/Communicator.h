//===- Communicator.h - The ranks that work together ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_MPI_COMMUNICATOR_H
#define INDEXEDUPDATE_LIB_RUNTIME_MPI_COMMUNICATOR_H

#include "Runtime/MPI/Library.h"

#include <cstddef>
#include <string_view>

namespace mlir::iu::runtime::mpi {

/// What the ranks must have in common to go on.
struct Step {
  /// Which point of which program it is.
  uint64_t tag;
  /// A hash of the sizes of the rows that are about to move.
  uint64_t sizes = 0;
  /// A hash of the values that must be the same.
  uint64_t values = 0;
};

/// Hash alike in every process.
uint64_t hash(uint64_t word);
uint64_t hash(std::string_view text);

/// The operands of an `MPI_Alltoallv`. The counts are in rows, one for each
/// rank, and the runs lie one after another.
struct Transfer {
  const std::byte *source;
  std::byte *dest;
  const int64_t *sent, *received;
  int64_t rowBytes;
};

/// Our duplicate of a communicator, so that no message meets one of the user's.
/// It lasts as long as the process. One thread at a time may use it.
class Communicator {
public:
  /// `fortran` is from `MPI_Comm_c2f`; without it, this is `MPI_COMM_WORLD`.
  /// The first use of a communicator is collective. On failure `result` is
  /// null.
  static Status get(std::optional<int> fortran, Communicator *&result);
  /// Tells the ranks that still wait for this one that it is about to exit.
  static void leaveAll();

  int getRank() const { return rank; }
  int getSize() const { return size; }
  /// Returns how many of a table's `rows` a rank has.
  int64_t countRows(int64_t rows, int owner) const {
    return (rows / size) + int64_t(owner < rows % size);
  }

  /// Returns the same on all ranks: the failure of the first one that has any,
  /// or else a failure if their steps differ. Every other collective operation
  /// follows an agreement, so ranks that are out of step never wait for data.
  Status agree(const Status &own, const Step &step);
  void exchange(const std::vector<Transfer> &transfers);
  /// Replaces each of `numbers` by its sum over the ranks.
  void sum(std::vector<int64_t> &numbers) { reduce(handle, mpi.sum, numbers); }

  /// What this rank has sent to others, and in how many agreements it was.
  uint64_t bytesSent = 0, numAgreements = 0;

private:
  Communicator(const Library &mpi, Handle original);

  void shareCores();
  void noteExit(int exited);
  void reduce(Handle among, Handle op, std::vector<int64_t> &numbers);
  template <typename List>
  void broadcast(List &list, int root);
  Status shareFailure(Status failure, int root);
  void wait(Handle &request, bool maySleep);

  const Library &mpi;
  Handle handle = 0;
  int rank = 0, size = 0;
  /// Set once some rank has exited.
  Status departure;
};

} // namespace mlir::iu::runtime::mpi

#endif // INDEXEDUPDATE_LIB_RUNTIME_MPI_COMMUNICATOR_H
