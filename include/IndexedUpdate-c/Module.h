//===- Module.h - Compile and call programs from C ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// No function here aborts, exits or throws. All may be called from many threads
// at once, also on one module.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_C_MODULE_H
#define INDEXEDUPDATE_C_MODULE_H

#include "IndexedUpdate-c/Types.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// A program compiled for this machine.
typedef struct IuModule IuModule;

/// Options of `iuModuleCompile`, to be combined with `|`.
// NOLINTNEXTLINE(performance-enum-size): this is C.
enum {
  /// Test `unique` and `sorted` at run time.
  IuCheckPromises = 1,
  /// Compile for NVIDIA GPUs. This needs none.
  IuTargetCuda = 2
};

/// Compiles the `size` bytes of MLIR text or bytecode at `source`. Messages
/// call it `fileName`, which may be null. On failure `*module` is null.
IuStatus iuModuleCompile(const char *source, size_t size, const char *fileName,
                         uint32_t options, IuModule **module);

/// Frees a module, which no thread may still be calling. Its results stay
/// valid. Null is allowed.
void iuModuleDestroy(IuModule *module);

/// Gives the number of arguments and of results of a public function.
IuStatus iuModuleGetArity(const IuModule *module, const char *function,
                          size_t *numArguments, size_t *numResults);

/// Calls a public function.
///
/// The caller keeps its arguments. They may have any strides, and a scalar is a
/// tensor of rank 0. Only an argument that is marked `iu.donate` is written. A
/// `DLTensor` has no read-only flag, so such an argument must be writable.
///
/// The caller owns the results, and frees each with its `deleter`. They are in
/// row-major order. One may lie in a donated argument's memory, which the
/// deleter then leaves alone. On failure all results are null.
IuStatus iuModuleCall(const IuModule *module, const char *function,
                      const DLTensor *arguments, size_t numArguments,
                      DLManagedTensor **results, size_t numResults);

/// Likewise, but writes the results into the caller's `buffers`. Each has its
/// result's type and shape, is in row-major order, and overlaps no other. It
/// may overlap an argument. On failure their elements are unspecified.
IuStatus iuModuleCallInto(const IuModule *module, const char *function,
                          const DLTensor *arguments, size_t numArguments,
                          const DLTensor *buffers, size_t numBuffers);

/// Sets how many threads each later call may use. The default is
/// `IU_NUM_THREADS`, or `OMP_NUM_THREADS`, or else one for each core that the
/// process's affinity and CPU quota allow.
IuStatus iuSetNumThreads(int64_t count);

/// Sets the `cudaStream_t` of this thread's later calls of code for CUDA. Null
/// is the default stream. A call may return while its work is still queued
/// there.
void iuSetCudaStream(void *stream);

/// Sets the MPI communicator of this thread's later calls of functions that
/// have sharded arguments or sum over ranks. Pass `MPI_Comm_c2f(comm)`. The
/// default is `MPI_COMM_WORLD`.
void iuSetCommunicator(int communicator);

#ifdef __cplusplus
}
#endif

#endif // INDEXEDUPDATE_C_MODULE_H
