// RUN: iu-opt %s --iu-prefetch-loops --canonicalize | FileCheck %s

// The later index is read within its buffer, whatever the loop's bounds are.
// CHECK-LABEL: func @indirect
// CHECK:         scf.for %[[I:.*]] =
// CHECK:           %[[LATER:.*]] = arith.addi %[[I]], %c64
// CHECK:           %[[SAFE:.*]] = arith.minui %[[LATER]], %c999
// CHECK:           %[[ID:.*]] = memref.load %arg1[%[[SAFE]]]
// CHECK:           memref.prefetch %arg0[%[[ID]]]
// CHECK-NOT:       memref.prefetch
// CHECK:         return
func.func @indirect(%x: memref<?xf32>, %ids: memref<1000xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %id = memref.load %ids[%i] : memref<1000xindex>
    %old = memref.load %x[%id] : memref<?xf32>
    memref.store %old, %x[%i] : memref<?xf32>
  }
  return
}

// Each position is known only when the one before has been read.
// CHECK-LABEL: func @chain
// CHECK-NOT:     memref.prefetch
func.func @chain(%next: memref<?xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%at = %c0) -> index {
    %id = memref.load %next[%at] : memref<?xindex>
    scf.yield %id : index
  }
  return %last : index
}
