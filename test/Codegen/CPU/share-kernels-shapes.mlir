// RUN: iu-opt %s --iu-share-kernels=min-copies=2 | FileCheck %s

#rows = affine_map<(i, j) -> (i, j)>
#first = affine_map<(i, j) -> (i)>
#all = affine_map<(i) -> (i)>

// An operand and a load at the op's own position are alike. A broadcast keeps its shape.
// CHECK-LABEL: func @shapes(
// CHECK:         memref.reinterpret_cast %arg0 {{.*}} to memref<?xf32>
// CHECK:         call @[[PART:[^(]*]](
// CHECK:         memref.reinterpret_cast %arg2 {{.*}} to memref<?xf32>
// CHECK:         call @[[PART]](
// CHECK:         linalg.generic {{.*}} outs(%arg1 : memref<2x3xf32>)
func.func @shapes(%x: memref<2x3xf32>, %y: memref<2x3xf32>, %u: memref<2xf32>, %v: memref<2xf32>) {
  linalg.generic {indexing_maps = [#rows, #rows], iterator_types = ["parallel", "parallel"]}
      ins(%x : memref<2x3xf32>) outs(%y : memref<2x3xf32>) {
  ^bb0(%element: f32, %old: f32):
    %new = arith.negf %element : f32
    linalg.yield %new : f32
  }
  linalg.generic {indexing_maps = [#all], iterator_types = ["parallel"]} outs(%v : memref<2xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %element = memref.load %u[%i] : memref<2xf32>
    %new = arith.negf %element : f32
    linalg.yield %new : f32
  }
  linalg.generic {indexing_maps = [#first, #rows], iterator_types = ["parallel", "parallel"]}
      ins(%u : memref<2xf32>) outs(%y : memref<2x3xf32>) {
  ^bb0(%element: f32, %old: f32):
    %new = arith.negf %element : f32
    linalg.yield %new : f32
  }
  return
}
