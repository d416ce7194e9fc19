// Two casts through an unranked memref fold into one even if that changes the rank, which is
// invalid.
// Once this fails, delete `poisonRankChangingCasts` from lib/Workarounds/Lowering.cpp.

// RUN: not %mlir-opt %s --canonicalize 2>&1 | FileCheck %s

// CHECK: are cast incompatible
func.func @f(%x: memref<?xf32>) -> memref<?x?xf32> {
  %u = memref.cast %x : memref<?xf32> to memref<*xf32>
  %y = memref.cast %u : memref<*xf32> to memref<?x?xf32>
  return %y : memref<?x?xf32>
}
