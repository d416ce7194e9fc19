//===- Driver.h - The CUDA driver, loaded on demand -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These declarations replace cuda.h, so that building needs no toolkit.
// test/unit/DriverTest.cpp compares them with cuda.h, if it is installed.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_DRIVER_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_DRIVER_H

#include "Runtime/Runtime.h"

struct CUctx_st;
struct CUfunc_st;
struct CUmemPoolHandle_st;
struct CUmod_st;
struct CUstream_st;

namespace mlir::iu::runtime::cuda {

using Address = unsigned long long;
using Context = CUctx_st *;
using Kernel = CUfunc_st *;
using MemoryPool = CUmemPoolHandle_st *;
using Module = CUmod_st *;
using Stream = CUstream_st *;

// `CUresult`, `CUdevice_attribute` and `CUmemPool_attribute`.
inline constexpr int kOutOfMemory = 2, kNoDevice = 100;
inline constexpr int kChipMajor = 75, kChipMinor = 76;
inline constexpr int kReleaseThreshold = 4;

/// X(member, symbol, parameters). Each function returns a `CUresult`.
#define IU_CUDA_FUNCTIONS(X)                                                   \
  X(init, cuInit, (unsigned))                                                  \
  X(getErrorString, cuGetErrorString, (int, const char **))                    \
  X(getDevice, cuDeviceGet, (int *, int))                                      \
  X(getAttribute, cuDeviceGetAttribute, (int *, int, int))                     \
  X(getTotalMemory, cuDeviceTotalMem_v2, (size_t *, int))                      \
  X(retainContext, cuDevicePrimaryCtxRetain, (Context *, int))                 \
  X(pushContext, cuCtxPushCurrent_v2, (Context))                               \
  X(popContext, cuCtxPopCurrent_v2, (Context *))                               \
  X(getPool, cuDeviceGetDefaultMemPool, (MemoryPool *, int))                   \
  X(getPoolAttribute, cuMemPoolGetAttribute, (MemoryPool, int, void *))        \
  X(setPoolAttribute, cuMemPoolSetAttribute, (MemoryPool, int, void *))        \
  X(allocate, cuMemAllocAsync, (Address *, size_t, Stream))                    \
  X(free, cuMemFreeAsync, (Address, Stream))                                   \
  X(fill, cuMemsetD8Async, (Address, unsigned char, size_t, Stream))           \
  X(upload, cuMemcpyHtoDAsync_v2, (Address, const void *, size_t, Stream))     \
  X(download, cuMemcpyDtoHAsync_v2, (void *, Address, size_t, Stream))         \
  X(copy, cuMemcpyDtoDAsync_v2, (Address, Address, size_t, Stream))            \
  X(synchronize, cuStreamSynchronize, (Stream))                                \
  X(synchronizeAll, cuCtxSynchronize, ())                                      \
  X(loadModule, cuModuleLoadData, (Module *, const void *))                    \
  X(unloadModule, cuModuleUnload, (Module))                                    \
  X(getKernel, cuModuleGetFunction, (Kernel *, Module, const char *))          \
  X(launch, cuLaunchKernel,                                                    \
    (Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,       \
     unsigned, Stream, void **, void **))

struct Driver {
  // NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator.
#define IU_DECLARE(member, symbol, parameters) int(*member) parameters;
  IU_CUDA_FUNCTIONS(IU_DECLARE)
#undef IU_DECLARE

  /// Turns a `CUresult` into a status that names what was being done.
  Status explain(int result, const char *action) const;
};

/// A GPU and its primary context, which other frameworks share.
struct Device {
  /// Loads the driver and opens the device, or says why that cannot be done.
  static Status get(int ordinal, const Device *&device);

  const Driver &driver;
  int ordinal;
  /// 80 for sm_80.
  unsigned chip;
  Context context;
};

/// Makes a device's context current on this thread, while this lives.
class ContextScope {
public:
  explicit ContextScope(const Device &device)
      : driver(device.driver), result(driver.pushContext(device.context)) {}
  ~ContextScope() {
    Context popped = nullptr;
    if (result == 0)
      driver.popContext(&popped);
  }
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;

  Status getStatus() const { return driver.explain(result, "use the GPU"); }

private:
  const Driver &driver;
  int result;
};

/// CUB's algorithms, from a separate library. Each returns null or an error.
/// With no `scratch`, it only sets `scratchBytes`.
struct Algorithms {
  static Status get(const Algorithms *&algorithms);

  /// A stable sort of 32-bit values, by the low `bits` of keys of `keyBytes`.
  const char *(*sort)(Address scratch, size_t *scratchBytes, Address keys,
                      Address values, Address sortedKeys, Address sortedValues,
                      int64_t count, int keyBytes, int bits, Stream stream);
  /// An exclusive sum of 64-bit integers, in place.
  const char *(*scan)(Address scratch, size_t *scratchBytes, Address numbers,
                      int64_t count, Stream stream);
};

inline constexpr const char *kAlgorithmsLibrary = "libIndexedUpdateCUB.so";

} // namespace mlir::iu::runtime::cuda

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_DRIVER_H
