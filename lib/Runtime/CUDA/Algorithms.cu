//===- Algorithms.cu - CUB's sort and scan --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Implements Algorithms.h. CUB needs the CUDA runtime, which only this library
// links, and which uses the caller's current context.
//
//===----------------------------------------------------------------------===//

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include <cstdint>

static const char *explain(cudaError_t error) {
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

extern "C" int iuCubGetCudaVersion() { return CUDART_VERSION; }

extern "C" const char *iuCubSort(void *scratch, size_t *scratchBytes,
                                 const void *keys, const uint32_t *values,
                                 void *sortedKeys, uint32_t *sortedValues,
                                 int64_t count, int keyBytes, int bits,
                                 cudaStream_t stream) {
  auto sort = [&](auto key) {
    using Key = decltype(key);
    return cub::DeviceRadixSort::SortPairs(
        scratch, *scratchBytes, static_cast<const Key *>(keys),
        static_cast<Key *>(sortedKeys), values, sortedValues, uint32_t(count),
        /*begin_bit=*/0, bits, stream);
  };
  return explain(keyBytes == 4 ? sort(uint32_t()) : sort(uint64_t()));
}

extern "C" const char *iuCubScan(void *scratch, size_t *scratchBytes,
                                 int64_t *numbers, int64_t count,
                                 cudaStream_t stream) {
  return explain(cub::DeviceScan::ExclusiveSum(scratch, *scratchBytes, numbers,
                                               numbers, count, stream));
}
