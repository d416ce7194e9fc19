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
