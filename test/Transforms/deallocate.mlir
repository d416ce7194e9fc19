// RUN: iu-opt %s --iu-deallocate | FileCheck %s

// CHECK-LABEL: func private @forwards(%arg0: memref<?xf32>) {
// CHECK-NEXT:    return
func.func private @forwards(%x: memref<?xf32>) -> memref<?xf32> {
  return %x : memref<?xf32>
}

// CHECK-LABEL: func @donated({{.*}}) -> (f32, memref<?xf32>)
// CHECK-NEXT:    call @forwards(%arg0)
// CHECK-NEXT:    return %arg1, %arg0
func.func @donated(%x: memref<?xf32> {iu.donate}, %v: f32) -> (f32, memref<?xf32>) {
  %y = call @forwards(%x) : (memref<?xf32>) -> memref<?xf32>
  return %v, %y : f32, memref<?xf32>
}

// CHECK-LABEL: func @borrowed
// CHECK-NEXT:    %[[CLONE:.*]] = bufferization.clone %arg0
// CHECK-NEXT:    return %[[CLONE]]
func.func @borrowed(%x: memref<?xf32>) -> memref<?xf32> {
  return %x : memref<?xf32>
}

// CHECK-LABEL: func @freed_once
// CHECK-NEXT:    %[[X:.*]] = memref.alloc
// CHECK-NEXT:    call @donated
// CHECK-NEXT:    memref.dealloc %[[X]]
// CHECK-NEXT:    return
func.func @freed_once(%n: index, %v: f32) {
  %x = memref.alloc(%n) : memref<?xf32>
  %r:2 = call @donated(%x, %v) : (memref<?xf32>, f32) -> (f32, memref<?xf32>)
  return
}

// CHECK-LABEL: func @temporaries_leave_loops_and_die_early
// CHECK:         %[[ROW:.*]] = memref.alloc
// CHECK-NEXT:    scf.for
// CHECK-NOT:       memref.alloc
// CHECK:         memref.dealloc %[[ROW]]
// CHECK-NEXT:    memref.store
func.func @temporaries_leave_loops_and_die_early(%x: memref<?xf32>, %lo: index, %hi: index, %v: f32) {
  scf.for %i = %lo to %hi step %hi {
    %c0 = arith.constant 0 : index
    %n = memref.dim %x, %c0 : memref<?xf32>
    %row = memref.alloc(%n) : memref<?xf32>
    memref.copy %x, %row : memref<?xf32> to memref<?xf32>
    linalg.add ins(%row, %row : memref<?xf32>, memref<?xf32>) outs(%x : memref<?xf32>)
  }
  memref.store %v, %x[%lo] : memref<?xf32>
  return
}

// The size may be absurd when the branch is not taken.
// CHECK-LABEL: func @any_size_is_not_allocated_on_a_guess
// CHECK:         scf.if
// CHECK-NEXT:      memref.alloc
func.func @any_size_is_not_allocated_on_a_guess(%x: memref<?xf32>, %lo: index, %n: index, %c: i1) {
  scf.for %i = %lo to %n step %n {
    scf.if %c {
      %row = memref.alloc(%n) : memref<?xf32>
      memref.copy %row, %x : memref<?xf32> to memref<?xf32>
    }
  }
  return
}
