// The lowering of `memref.expand_shape` crashes if an axis is split into two of dynamic size.
// Once this fails, delete `rewriteDynamicExpansion` from lib/Workarounds/MemRefs.cpp.

// RUN: not --crash mlir-opt %s --expand-strided-metadata
// RUN: %mlir-opt %s

func.func @f(%x: memref<?xf32>, %m: index, %n: index) -> memref<?x?xf32> {
  %y = memref.expand_shape %x [[0, 1]] output_shape [%m, %n] : memref<?xf32> into memref<?x?xf32>
  return %y : memref<?x?xf32>
}
