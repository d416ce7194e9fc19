// The address of a load is computed with `nuw`, and so is poison if a stride is negative.
// Once this fails, delete `rewriteBackwardAccesses` from lib/Workarounds/MemRefs.cpp.

// RUN: %mlir-opt %s --finalize-memref-to-llvm | FileCheck %s

// CHECK: llvm.mul {{.*}} overflow<nsw, nuw>
// CHECK: llvm.getelementptr inbounds|nuw
func.func @f(%x: memref<4xf32, strided<[-1]>>, %i: index) -> f32 {
  %element = memref.load %x[%i] : memref<4xf32, strided<[-1]>>
  return %element : f32
}
