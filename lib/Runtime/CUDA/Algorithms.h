//===- Algorithms.h - CUB's sort and scan, loaded on demand ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_ALGORITHMS_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_ALGORITHMS_H

#include "Runtime/CUDA/Driver.h"

namespace mlir::iu::runtime::cuda {

/// CUB's algorithms, from a separate library. Each returns null or an error.
/// With no `scratch`, it only sets `scratchBytes`.
struct Algorithms {
  static Status get(const Driver &driver, const Algorithms *&algorithms);

  /// A stable sort of 32-bit values, by the low `bits` of keys of `keyBytes`.
  const char *(*sort)(Address scratch, size_t *scratchBytes, Address keys,
                      Address values, Address sortedKeys, Address sortedValues,
                      int64_t count, int keyBytes, int bits, Stream stream);
  /// An exclusive sum of 64-bit integers, in place.
  const char *(*scan)(Address scratch, size_t *scratchBytes, Address numbers,
                      int64_t count, Stream stream);
};

/// Returns the folder of the binary that holds the runtime, with its slash.
std::string getOwnFolder();

} // namespace mlir::iu::runtime::cuda

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_ALGORITHMS_H
