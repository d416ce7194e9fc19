// RUN: iu-opt %s --iu-split-long-blocks=part-weight=2 --split-input-file | FileCheck %s

// The body of a loop is split too, and its counter becomes an argument.
// CHECK-LABEL: func @loop_body(
// CHECK:         scf.for %[[I:[^ ]*]] =
// CHECK-NEXT:      call @{{.*}}%[[I]]
// CHECK-NEXT:      call @{{.*}}%[[I]]
// CHECK-NEXT:    }
func.func @loop_body(%x: memref<?xf32>, %begin: index, %n: index, %v: f32) {
  scf.for %i = %begin to %n step %n {
    memref.store %v, %x[%i] : memref<?xf32>
    memref.store %v, %x[%i] : memref<?xf32>
    memref.store %v, %x[%i] : memref<?xf32>
    memref.store %v, %x[%i] : memref<?xf32>
  }
  return
}

// -----

// Arithmetic has no weight.
// CHECK-LABEL: func @arithmetic(
// CHECK-NOT:     call
// CHECK:         return
func.func @arithmetic(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  %1 = arith.mulf %0, %0 : f32
  %2 = arith.mulf %1, %1 : f32
  %3 = arith.mulf %2, %2 : f32
  return %3 : f32
}

// -----

// A block that would not fill two parts stays whole.
// CHECK-LABEL: func @less_than_two_parts(
// CHECK-NOT:     call
// CHECK:         return
func.func @less_than_two_parts(%x: memref<f32>, %v: f32) {
  memref.store %v, %x[] : memref<f32>
  memref.store %v, %x[] : memref<f32>
  memref.store %v, %x[] : memref<f32>
  return
}

// -----

// A buffer on the heap may come from a part, and one on the stack may not.
// CHECK-LABEL: func @allocations(
// CHECK-NEXT:    %[[HEAP:.*]] = call @
// CHECK-NEXT:    %[[STACK:.*]] = memref.alloca
// CHECK-NEXT:    call @{{.*}}%[[STACK]]
// CHECK-NEXT:    return %[[HEAP]]
func.func @allocations(%v: f32) -> memref<f32> {
  %heap = memref.alloc() : memref<f32>
  memref.store %v, %heap[] : memref<f32>
  %stack = memref.alloca() : memref<f32>
  memref.store %v, %stack[] : memref<f32>
  memref.copy %stack, %heap : memref<f32> to memref<f32>
  return %heap : memref<f32>
}

// -----

// The body of a task is not split.
// CHECK-LABEL:   func @task(
// CHECK:           iu.parallel
// CHECK-NOT:         call
// CHECK:             iu.yield
func.func @task(%x: memref<?xf32>, %tasks: index, %v: f32) {
  iu.parallel %tasks {
  ^bb0(%task: index):
    memref.store %v, %x[%task] : memref<?xf32>
    memref.store %v, %x[%task] : memref<?xf32>
    memref.store %v, %x[%task] : memref<?xf32>
    memref.store %v, %x[%task] : memref<?xf32>
    iu.yield
  }
  return
}
