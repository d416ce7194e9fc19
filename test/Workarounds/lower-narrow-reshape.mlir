// The lowering of `memref.reshape` stores extents in the descriptor without widening them to
// `index`.
// Once this fails, delete `castShape` from lib/Transforms/Legalize/ExpandDenseOps.cpp.

// RUN: %mlir-opt %s --finalize-memref-to-llvm | FileCheck %s

// CHECK: unrealized_conversion_cast {{.*}} : i32 to i64
func.func @f(%x: memref<?xf32>, %shape: memref<2xi32>) -> memref<?x?xf32> {
  %y = memref.reshape %x(%shape) : (memref<?xf32>, memref<2xi32>) -> memref<?x?xf32>
  return %y : memref<?x?xf32>
}
