// The lowering of `memref.reshape` takes the result to be ranked if the shape has a static length.
// Once this fails, delete `hideRank` from lib/Workarounds/MemRefs.cpp.

// RUN: not --crash mlir-opt %s --finalize-memref-to-llvm
// RUN: %mlir-opt %s

func.func @f(%x: memref<?xf32>, %shape: memref<2xindex>) -> memref<*xf32> {
  %y = memref.reshape %x(%shape) : (memref<?xf32>, memref<2xindex>) -> memref<*xf32>
  return %y : memref<*xf32>
}
