// A `tensor.collapse_shape` of `0x?` cannot be bufferized.
// Once this fails, delete the case for an extent of 0 from `Tape::storeFlat` in
// lib/Autodiff/Tape.cpp.

// RUN: not %mlir-opt %s --one-shot-bufferize 2>&1 | FileCheck %s

// CHECK: error: 'memref.collapse_shape' op collapsed dim (0) must be dynamic
func.func @f(%n: index) -> tensor<?xf32> {
  %x = bufferization.alloc_tensor(%n) : tensor<0x?xf32>
  %y = tensor.collapse_shape %x [[0, 1]] : tensor<0x?xf32> into tensor<?xf32>
  return %y : tensor<?xf32>
}
