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
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUmemPoolHandle_st;
struct CUmemPoolProps_st; // NOLINT(readability-identifier-naming)
struct CUmod_st;
struct CUstream_st;
struct CUuserObject_st;

namespace mlir::iu::runtime::cuda {

using Address = unsigned long long;
using Context = CUctx_st *;
using Event = CUevent_st *;
using Graph = CUgraph_st *;
using Kernel = CUfunc_st *;
using MemoryPool = CUmemPoolHandle_st *;
using Module = CUmod_st *;
using Stream = CUstream_st *;
using UserObject = CUuserObject_st *;

inline Address toAddress(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// Enumerators and flags of cuda.h.
inline constexpr int kOutOfMemory = 2, kNoDevice = 100, kPtxTooNew = 222,
                     kNotReady = 600;
inline constexpr int kChipMajor = 75, kChipMinor = 76;
inline constexpr int kReleaseThreshold = 4, kMemoryType = 2;
inline constexpr int kRelaxedCapture = 2;
inline constexpr unsigned kMappedEverywhere = 3, kNoTiming = 2,
                          kNonBlocking = 1, kNoDestructorSync = 1,
                          kMoveToGraph = 1;

/// `CUmemPoolProps`, for memory on a device.
struct PoolProperties {
  int allocationType = 1, handleTypes = 0, locationType = 1, device = 0;
  void *reserved[9] = {};
};

/// X(member, symbol, parameters). Each function returns a `CUresult`, and every
/// driver of CUDA 12 has it.
#define IU_CUDA_FUNCTIONS(X)                                                   \
  X(init, cuInit, (unsigned))                                                  \
  X(getErrorString, cuGetErrorString, (int, const char **))                    \
  X(getVersion, cuDriverGetVersion, (int *))                                   \
  X(countDevices, cuDeviceGetCount, (int *))                                   \
  X(getDevice, cuDeviceGet, (int *, int))                                      \
  X(getAttribute, cuDeviceGetAttribute, (int *, int, int))                     \
  X(getTotalMemory, cuDeviceTotalMem_v2, (size_t *, int))                      \
  X(retainContext, cuDevicePrimaryCtxRetain, (Context *, int))                 \
  X(getContext, cuCtxGetCurrent, (Context *))                                  \
  X(pushContext, cuCtxPushCurrent_v2, (Context))                               \
  X(popContext, cuCtxPopCurrent_v2, (Context *))                               \
  X(createPool, cuMemPoolCreate, (MemoryPool *, const CUmemPoolProps_st *))    \
  X(setPoolAttribute, cuMemPoolSetAttribute, (MemoryPool, int, void *))        \
  X(trimPool, cuMemPoolTrimTo, (MemoryPool, size_t))                           \
  X(allocate, cuMemAllocFromPoolAsync,                                         \
    (Address *, size_t, MemoryPool, Stream))                                   \
  X(allocateNow, cuMemAlloc_v2, (Address *, size_t))                           \
  X(free, cuMemFreeAsync, (Address, Stream))                                   \
  X(allocateOnHost, cuMemHostAlloc, (void **, size_t, unsigned))               \
  X(freeOnHost, cuMemFreeHost, (void *))                                       \
  X(describePointer, cuPointerGetAttribute, (void *, int, Address))            \
  X(fill, cuMemsetD8Async, (Address, unsigned char, size_t, Stream))           \
  X(upload, cuMemcpyHtoDAsync_v2, (Address, const void *, size_t, Stream))     \
  X(download, cuMemcpyDtoHAsync_v2, (void *, Address, size_t, Stream))         \
  X(copy, cuMemcpyDtoDAsync_v2, (Address, Address, size_t, Stream))            \
  X(createStream, cuStreamCreate, (Stream *, unsigned))                        \
  X(synchronize, cuStreamSynchronize, (Stream))                                \
  X(synchronizeAll, cuCtxSynchronize, ())                                      \
  X(createEvent, cuEventCreate, (Event *, unsigned))                           \
  X(recordEvent, cuEventRecord, (Event, Stream))                               \
  X(queryEvent, cuEventQuery, (Event))                                         \
  X(waitForEvent, cuStreamWaitEvent, (Stream, Event, unsigned))                \
  X(describeCapture, cuStreamGetCaptureInfo_v2,                                \
    (Stream, int *, uint64_t *, Graph *, CUgraphNode_st *const **, size_t *))  \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode, (int *))           \
  X(createUserObject, cuUserObjectCreate,                                      \
    (UserObject *, void *, void (*)(void *), unsigned, unsigned))              \
  X(giveToGraph, cuGraphRetainUserObject,                                      \
    (Graph, UserObject, unsigned, unsigned))                                   \
  X(loadModule, cuModuleLoadData, (Module *, const void *))                    \
  X(unloadModule, cuModuleUnload, (Module))                                    \
  X(getKernel, cuModuleGetFunction, (Kernel *, Module, const char *))          \
  X(launch, cuLaunchKernel,                                                    \
    (Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,       \
     unsigned, Stream, void **, void **))

struct Driver {
  /// Loads the driver, or says why that cannot be done.
  static Status get(const Driver *&driver);

  // NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator.
#define IU_DECLARE(member, symbol, parameters) int(*member) parameters;
  IU_CUDA_FUNCTIONS(IU_DECLARE)
#undef IU_DECLARE

  /// Turns a `CUresult` into a status that names what was being done.
  Status explain(int result, const char *action) const;

  /// The latest CUDA that it supports: 12040 for 12.4.
  int version;
};

/// Spells 12040 as "12.4".
std::string formatVersion(int version);

/// Returns the status for a machine that lacks something.
Status refuse(const std::string &reason);

} // namespace mlir::iu::runtime::cuda

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_DRIVER_H
