//===- Ranks.h - iu-run under mpiexec -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TOOLS_RANKS_H
#define INDEXEDUPDATE_LIB_TOOLS_RANKS_H

#include "Host/HostTensor.h"
#include "Runtime/ABI/Function.h"
#include "Runtime/MPI/Communicator.h"
#include "Tools/Run.h"

namespace mlir::iu {

/// Puts the number of this rank for each `{rank}` in the inputs and the
/// outputs. Fails if the ranks would write results of their own to one file.
llvm::Expected<RunOptions> adaptToRank(const runtime::mpi::Communicator &ranks,
                                       const runtime::Signature &signature,
                                       RunOptions options);

/// Saves or prints the results. All ranks save a sharded one together, and the
/// first rank prints it whole.
llvm::Error deliverFromRanks(runtime::mpi::Communicator &ranks,
                             const runtime::Signature &signature,
                             ArrayRef<HostTensor> results,
                             ArrayRef<std::string> outputs);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TOOLS_RANKS_H
