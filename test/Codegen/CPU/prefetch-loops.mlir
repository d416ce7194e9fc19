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

// The arithmetic between the index and the position is repeated for the later index.
// CHECK-LABEL: func @computed_position(
// CHECK:         %[[LATER:.*]] = arith.minui
// CHECK:         %[[ID:.*]] = memref.load %arg1[%[[LATER]]]
// CHECK:         %[[WIDE:.*]] = arith.index_cast %[[ID]]
// CHECK:         %[[POSITION:.*]] = arith.addi %[[WIDE]], %arg2
// CHECK:         memref.prefetch %arg0[%[[POSITION]]]
func.func @computed_position(%x: memref<?xf32>, %ids: memref<1000xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %id = memref.load %ids[%i] : memref<1000xi32>
    %wide = arith.index_cast %id : i32 to index
    %position = arith.addi %wide, %n : index
    %old = memref.load %x[%position] : memref<?xf32>
    memref.store %old, %x[%i] : memref<?xf32>
  }
  return
}

// An update is prefetched too, unless a read of the same element already is.
// CHECK-LABEL: func @updates(
// CHECK:         memref.prefetch %arg0
// CHECK-NOT:     memref.prefetch
// CHECK:         iu.scatter %arg0
// CHECK:         memref.prefetch %arg1
// CHECK-NEXT:    iu.scatter %arg1
func.func @updates(%x: memref<?xf32>, %y: memref<?xf32>, %ids: memref<1000xindex>, %n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %id = memref.load %ids[%i] : memref<1000xindex>
    %saved = memref.load %x[%id] : memref<?xf32>
    iu.scatter %x over() index_loops [] : memref<?xf32> {
      iu.combine [%id] {
      ^bb0(%old: f32):
        iu.yield %v : f32
      }
    }
    iu.scatter %y over() index_loops [] : memref<?xf32> {
      iu.combine [%id] {
      ^bb0(%old: f32):
        iu.yield %saved : f32
      }
    }
  }
  return
}

// An array of indices that may not fit in the cache is prefetched too.
// CHECK-LABEL: func @many_indices(
// CHECK-DAG:     memref.prefetch %arg1
// CHECK-DAG:     memref.prefetch %arg0
func.func @many_indices(%x: memref<?xf32>, %ids: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %id = memref.load %ids[%i] : memref<?xindex>
    %old = memref.load %x[%id] : memref<?xf32>
    memref.store %old, %x[%i] : memref<?xf32>
  }
  return
}

// A small buffer is taken to be in the cache.
// CHECK-LABEL: func @small_buffer(
// CHECK-NOT:     memref.prefetch
// CHECK:         return
func.func @small_buffer(%x: memref<100xf32>, %ids: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %id = memref.load %ids[%i] : memref<?xindex>
    %old = memref.load %x[%id] : memref<100xf32>
    memref.store %old, %x[%i] : memref<100xf32>
  }
  return
}

// The loop would end before it reached what is prefetched.
// CHECK-LABEL: func @few_iterations(
// CHECK-NOT:     memref.prefetch
// CHECK:         return
func.func @few_iterations(%x: memref<?xf32>, %ids: memref<?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c1 {
    %id = memref.load %ids[%i] : memref<?xindex>
    %old = memref.load %x[%id] : memref<?xf32>
    memref.store %old, %x[%i] : memref<?xf32>
  }
  return
}

// A division is not run early, since the later divisor may be zero.
// CHECK-LABEL: func @position_may_trap(
// CHECK-NOT:     memref.prefetch
// CHECK:         return
func.func @position_may_trap(%x: memref<?xf32>, %ids: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %id = memref.load %ids[%i] : memref<?xindex>
    %position = arith.remui %n, %id : index
    %old = memref.load %x[%position] : memref<?xf32>
    memref.store %old, %x[%i] : memref<?xf32>
  }
  return
}

// In `x[next[ids[i]]]` only `next` is prefetched: loading it early could go out of bounds.
// CHECK-LABEL: func @two_levels(
// CHECK:         memref.prefetch %arg1
// CHECK-NOT:     memref.prefetch
// CHECK:         return
func.func @two_levels(%x: memref<?xf32>, %next: memref<?xindex>, %ids: memref<1000xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %id = memref.load %ids[%i] : memref<1000xindex>
    %position = memref.load %next[%id] : memref<?xindex>
    %old = memref.load %x[%position] : memref<?xf32>
    memref.store %old, %x[%i] : memref<?xf32>
  }
  return
}
