// RUN: iu-opt %s --iu-invert-divisors | FileCheck %s

// CHECK-LABEL: func @invariant
// CHECK:         math.absi %arg2
// CHECK:         arith.divui {{.*}} : i128
// CHECK:         scf.parallel
// CHECK-NOT:       arith.{{div|rem}}
// CHECK-NOT:       i128
// CHECK:           memref.store
func.func @invariant(%x: memref<?xi64>, %n: index, %d: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %old = memref.load %x[%i] : memref<?xi64>
    %new = arith.remsi %old, %d : i64
    memref.store %new, %x[%i] : memref<?xi64>
  }
  return
}

// A divisor that varies, a constant of 32 bits, and a short loop.
// CHECK-LABEL:   func @left_alone
// CHECK-COUNT-3:   arith.divsi
func.func @left_alone(%x: memref<?xi32>, %n: index, %d: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %seven = arith.constant 7 : i32
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %old = memref.load %x[%i] : memref<?xi32>
    %first = arith.divsi %d, %old : i32
    %new = arith.divsi %first, %seven : i32
    memref.store %new, %x[%i] : memref<?xi32>
  }
  scf.parallel (%i) = (%c0) to (%c9) step (%c1) {
    %old = memref.load %x[%i] : memref<?xi32>
    %new = arith.divsi %old, %d : i32
    memref.store %new, %x[%i] : memref<?xi32>
  }
  return
}

// CHECK-LABEL: func @short_rows
// CHECK:         arith.divui {{.*}} : i64
// CHECK:         scf.for
// CHECK-NOT:       arith.div
// CHECK:           memref.store
func.func @short_rows(%x: memref<?x9xi32>, %n: index, %d: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.parallel (%j) = (%c0) to (%c9) step (%c1) {
      %old = memref.load %x[%i, %j] : memref<?x9xi32>
      %new = arith.divsi %old, %d : i32
      memref.store %new, %x[%i, %j] : memref<?x9xi32>
    }
  }
  return
}
