//===- Library.h - MPI, loaded on first use -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Neither the build nor a program without sharded tensors needs MPI. The two
// binary interfaces in use are known here: that of MPICH, which Intel MPI, Cray
// MPICH and MVAPICH share, and that of Open MPI.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_MPI_LIBRARY_H
#define INDEXEDUPDATE_LIB_RUNTIME_MPI_LIBRARY_H

#include "IndexedUpdate/Runtime/Status.h"

namespace mlir::iu::runtime::mpi {

/// A handle is an `int` in MPICH and a pointer in Open MPI. Either is passed in
/// a register, and fits in the low bytes of a word that starts as zero.
using Handle = uintptr_t;

// NOLINTBEGIN(readability-identifier-naming): these are MPI's names.
struct Library {
  /// Loads and initializes MPI, unless the process has. On failure `library` is
  /// null.
  static Status get(const Library *&library);

  /// Converts what `MPI_Comm_c2f` gives, which is an `int` in every MPI.
  Handle toCommunicator(int fortran) const {
    return Comm_f2c ? Comm_f2c(fortran) : Handle(uint32_t(fortran));
  }
  bool isFinalized() const;

  Handle world, byte, int64, max, sum, noInfo;
  int sharedMemory;
  void *noStatus;

  int (*Comm_compare)(Handle, Handle, int *);
  int (*Comm_dup)(Handle, Handle *);
  Handle (*Comm_f2c)(int);
  int (*Comm_free)(Handle *);
  int (*Comm_rank)(Handle, int *);
  int (*Comm_size)(Handle, int *);
  int (*Comm_split_type)(Handle, int, int, Handle, Handle *);
  int (*Finalize)();
  int (*Finalized)(int *);
  int (*Iallreduce)(const void *, void *, int, Handle, Handle, Handle,
                    Handle *);
  int (*Ibcast)(void *, int, Handle, int, Handle, Handle *);
  int (*Init_thread)(int *, char ***, int, int *);
  int (*Initialized)(int *);
  int (*Irecv)(void *, int, Handle, int, int, Handle, Handle *);
  int (*Isend)(const void *, int, Handle, int, int, Handle, Handle *);
  int (*Test)(Handle *, int *, void *);
};
// NOLINTEND(readability-identifier-naming)

} // namespace mlir::iu::runtime::mpi

#endif // INDEXEDUPDATE_LIB_RUNTIME_MPI_LIBRARY_H
