//===- Types.h - Tensors and statuses in C --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// This is C.
// NOLINTBEGIN(modernize-*, performance-enum-size, readability-*)
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_C_TYPES_H
#define INDEXEDUPDATE_C_TYPES_H

#include <stdint.h>

// Tensors are DLPack's. If its header is not on the include path, the few
// declarations that are needed follow; a copy kept elsewhere must be included
// before this file.
#if !defined(DLPACK_DLPACK_H_) && defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifndef DLPACK_DLPACK_H_
typedef enum { kDLCPU = 1, kDLCUDA = 2 } DLDeviceType;

typedef struct {
  DLDeviceType device_type;
  int32_t device_id;
} DLDevice;

typedef enum {
  kDLInt = 0,
  kDLUInt = 1,
  kDLFloat = 2,
  kDLBfloat = 4,
  kDLComplex = 5,
  kDLBool = 6
} DLDataTypeCode;

typedef struct {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} DLDataType;

typedef struct {
  void *data;
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t *shape;
  /// In elements. Null means row-major order.
  int64_t *strides;
  uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
  DLTensor dl_tensor;
  void *manager_ctx;
  void (*deleter)(struct DLManagedTensor *self);
} DLManagedTensor;
#endif

/// How a call ended. Most failures are named for the exception NumPy raises.
typedef enum {
  IuSuccess = 0,
  /// An index is out of bounds, or index arrays or masks do not fit.
  IuIndexError = 1,
  /// Extents do not match, a slice step is zero, or an assertion failed.
  IuValueError = 2,
  IuMemoryError = 3,
  /// The function does not exist, or its arguments are of other types.
  IuTypeError = 4,
  /// The program is not valid, or cannot be compiled.
  IuCompileError = 5,
  /// There is no usable GPU or MPI, or the GPU's driver has reported an error.
  IuDeviceError = 6
} IuStatusCode;

typedef struct {
  IuStatusCode code;
  /// Empty on success. The library owns the text, which lasts until the same
  /// thread next calls into it.
  const char *message;
} IuStatus;

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*, performance-enum-size, readability-*)

#endif // INDEXEDUPDATE_C_TYPES_H
