//===- DriverTest.cpp - Our declarations of the driver, against cuda.h ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Driver.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <type_traits>

namespace cuda = mlir::iu::runtime::cuda;

static_assert(cuda::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(cuda::kNoDevice == CUDA_ERROR_NO_DEVICE);
static_assert(cuda::kPtxTooNew == CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
static_assert(cuda::kNotReady == CUDA_ERROR_NOT_READY);
static_assert(cuda::kChipMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(cuda::kChipMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(cuda::kReleaseThreshold == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
static_assert(cuda::kMemoryType == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
static_assert(cuda::kRelaxedCapture == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(CU_STREAM_CAPTURE_STATUS_NONE == 0);
static_assert(cuda::kMappedEverywhere ==
              (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
static_assert(cuda::kNoTiming == CU_EVENT_DISABLE_TIMING);
static_assert(cuda::kNonBlocking == CU_STREAM_NON_BLOCKING);
static_assert(cuda::kNoDestructorSync == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
static_assert(cuda::kMoveToGraph == CU_GRAPH_USER_OBJECT_MOVE);

static constexpr cuda::PoolProperties kPool;
static_assert(sizeof(kPool) == sizeof(CUmemPoolProps));
static_assert(kPool.allocationType == CU_MEM_ALLOCATION_TYPE_PINNED);
static_assert(kPool.handleTypes == CU_MEM_HANDLE_TYPE_NONE);
static_assert(kPool.locationType == CU_MEM_LOCATION_TYPE_DEVICE);
static_assert(offsetof(cuda::PoolProperties, locationType) ==
              offsetof(CUmemPoolProps, location.type));
static_assert(offsetof(cuda::PoolProperties, device) ==
              offsetof(CUmemPoolProps, location.id));

// From CUDA 13 on, cuda.h declares only a later version of this function.
#if CUDA_VERSION >= 13000
// NOLINTNEXTLINE(readability-identifier-naming)
extern PFN_cuStreamGetCaptureInfo_v11030 cuStreamGetCaptureInfo_v2;
#endif

namespace {
/// We pass an enumeration as an `int`, also through a pointer.
template <typename T>
using Plain = std::conditional_t<
    std::is_enum_v<T>, int,
    std::conditional_t<std::is_enum_v<std::remove_pointer_t<T>>, int *, T>>;

template <typename Returned, typename... Parameters>
auto makePlain(Returned (*)(Parameters...))
    -> Plain<Returned> (*)(Plain<Parameters>...);
} // namespace

#define IU_COMPARE(member, symbol, parameters)                                 \
  static_assert(std::is_same_v<decltype(cuda::Driver::member),                 \
                               decltype(makePlain(symbol))>);
IU_CUDA_FUNCTIONS(IU_COMPARE)
