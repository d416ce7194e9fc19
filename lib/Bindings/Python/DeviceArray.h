//===- DeviceArray.h - An array on a GPU ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_DEVICEARRAY_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_DEVICEARRAY_H

#include "Runtime/ABI/Function.h"
#include "Runtime/CUDA/Session.h"

#include <nanobind/nanobind.h>

namespace mlir::iu::python {

namespace nb = nanobind;

/// `indexed_update.DeviceArray`: a result, or a view of another framework's
/// tensor.
struct DeviceArray {
  /// The elements are in row-major order.
  DeviceArray(runtime::Result result, nb::object dtype);

  runtime::Argument getArgument() const {
    return {result.data,         result.shape.data(), strides.data(),
            isReadOnly,          /*isSwapped=*/false, result.device,
            result.history.get()};
  }

  /// It has a history.
  runtime::Result result;
  nb::object dtype;
  int64_t elementBytes;
  /// In bytes.
  std::vector<int64_t> strides;
  bool isReadOnly = false;
};

/// Python names a stream by its handle, as an integer.
inline CUstream_st *toStream(uintptr_t handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<CUstream_st *>(handle);
}

/// Raises the exception for a failure outside compiled code, if there is one.
void raiseIfFailed(const runtime::Status &status);

void bindDeviceArray(nb::module_ &module);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_DEVICEARRAY_H
