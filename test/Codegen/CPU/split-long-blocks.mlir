// RUN: iu-opt %s --iu-split-long-blocks=part-weight=2 | FileCheck %s

// CHECK-LABEL: func @long
// CHECK:         %[[STACK:.*]] = memref.alloca
// CHECK-NEXT:    %[[SUM:.*]] = call @iu.part(%arg0, %[[STACK]])
// CHECK-NEXT:    call @iu.part_0(%[[SUM]], %arg0, %[[STACK]])
// CHECK-NEXT:    return %[[SUM]]
func.func @long(%x: memref<4xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %stack = memref.alloca() : memref<4xf32>
  %a = memref.load %x[%c0] : memref<4xf32>
  %b = memref.load %stack[%c0] : memref<4xf32>
  memref.store %b, %x[%c0] : memref<4xf32>
  memref.store %b, %stack[%c0] : memref<4xf32>
  return %b : f32
}

// CHECK-LABEL: func @short
// CHECK-NEXT:    memref.load
func.func @short(%x: memref<4xf32>, %i: index) -> f32 {
  %a = memref.load %x[%i] : memref<4xf32>
  return %a : f32
}

// CHECK-LABEL: func @masks
// CHECK:         call {{.*}} : (memref<vector<4xi1>>) -> vector<4xi8>
// CHECK:         call {{.*}} : (vector<4xi8>, memref<vector<4xi1>>) -> ()
func.func @masks(%x: memref<vector<4xi1>>) {
  %a = memref.load %x[] : memref<vector<4xi1>>
  memref.store %a, %x[] : memref<vector<4xi1>>
  memref.store %a, %x[] : memref<vector<4xi1>>
  memref.store %a, %x[] : memref<vector<4xi1>>
  return
}

// CHECK:       func private @iu.part({{.*}} passthrough = ["noinline"]
// CHECK-NEXT:    arith.constant 0
