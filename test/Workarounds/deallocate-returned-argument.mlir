// Deallocation clones an argument that a public function returns, so a donated buffer cannot be a
// result.
// Once this fails, `assignOwnership` need not make such functions private, in
// lib/Transforms/Bufferization/Deallocate.cpp.

// RUN: %mlir-opt %s --ownership-based-buffer-deallocation=private-function-dynamic-ownership | FileCheck %s

// CHECK: bufferization.clone
func.func @f(%x: memref<4xf32>) -> memref<4xf32> {
  return %x : memref<4xf32>
}
