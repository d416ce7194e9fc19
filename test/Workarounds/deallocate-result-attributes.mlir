// Deallocation adds results to a private function, but no attributes for them.
// Once this fails, `assignOwnership` need not remove them, in
// lib/Transforms/Bufferization/Deallocate.cpp.

// RUN: not %mlir-opt %s --ownership-based-buffer-deallocation=private-function-dynamic-ownership 2>&1 | FileCheck %s

// CHECK: expects result attribute array to have the same number of elements
func.func private @f() -> (memref<4xf32> {other.name = "x"}) {
  %x = memref.alloc() : memref<4xf32>
  return %x : memref<4xf32>
}
