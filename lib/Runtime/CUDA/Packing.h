//===- Packing.h - Strided arrays on a GPU --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_PACKING_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_PACKING_H

#include "Runtime/CUDA/Session.h"

namespace mlir::iu::runtime::cuda {

/// An axis of an array. Its stride is in bytes.
struct Axis {
  int64_t extent, stride;
};

/// Copies an array that is not empty to row-major order, on the device.
void pack(Session &session, std::byte *to, const std::byte *from,
          std::vector<Axis> axes, size_t elementBytes);

} // namespace mlir::iu::runtime::cuda

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_PACKING_H
