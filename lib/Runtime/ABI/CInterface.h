//===- CInterface.h - The runtime's boundary with C -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_ABI_CINTERFACE_H
#define INDEXEDUPDATE_LIB_RUNTIME_ABI_CINTERFACE_H

#include "Runtime/ABI/Function.h"

#include <new>

namespace mlir::iu::runtime {

/// Converts `status` for C. The text lasts until this thread's next conversion.
IuStatus lendToC(const Status &status);

/// Runs `body`, which returns a `Status`, and lets no exception out of it.
template <typename Body>
IuStatus runForC(Body body) noexcept {
  try {
    return lendToC(body());
  } catch (const std::bad_alloc &) {
    return {IuMemoryError, "out of memory"};
  } catch (...) {
    return {IuValueError, "an unexpected exception was thrown"};
  }
}

} // namespace mlir::iu::runtime

/// The body of each function of a compiled library. `signature` is encoded, and
/// so are `kernels`, which are null if the code is for the CPU.
extern "C" IuStatus iuCallEntryPoint(const char *name, const int64_t *signature,
                                     mlir::iu::runtime::EntryPoint entryPoint,
                                     const char *kernels,
                                     const DLTensor *const *arguments,
                                     DLManagedTensor **const *results);
/// The same, for a function that takes buffers for its results.
extern "C" IuStatus
iuCallEntryPointInto(const char *name, const int64_t *signature,
                     mlir::iu::runtime::EntryPoint entryPoint,
                     const char *kernels, const DLTensor *const *arguments,
                     const DLTensor *const *buffers);
/// Implements a compiled library's stream setter.
extern "C" void iuCudaSetStream(void *stream);

/// Implements a compiled library's communicator setter.
extern "C" void iuMpiSetCommunicator(int fortran);

/// Frees the device memory that is kept for later calls, where it can.
extern "C" void iuCudaReleaseMemory();

#endif // INDEXEDUPDATE_LIB_RUNTIME_ABI_CINTERFACE_H
