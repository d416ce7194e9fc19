// RUN: iu-opt %s --iu-lower-to-cpu='stop-after=emit vector-bits=256' | FileCheck %s --implicit-check-not=vector.gather --implicit-check-not=vector.scatter
// RUN: iu-opt %s --iu-report-kernels -o /dev/null 2>&1 | FileCheck %s --check-prefix=REPORT

!m = tensor<640x320xf32>

// Both factors come from one tile, which is filled in pieces of 4 x 8.
// REPORT:        note: it transposes, in tiles of 64 x 96
// CHECK-LABEL:   func @square
// CHECK:           %[[TILE:.*]] = memref.alloca
// CHECK-NOT:       memref.alloca
// CHECK-COUNT-8:   vector.load {{.*}} : memref<320x640xf32, strided<[?, 1]>>, vector<4xf32>
// CHECK-COUNT-4:   vector.store %{{.*}}, %[[TILE]]{{.*}} vector<8xf32>
// CHECK:           %[[X:.*]] = vector.load %[[TILE]]{{.*}} vector<16xf32>
// CHECK:           arith.mulf %[[X]], %[[X]]
// CHECK:           vector.store {{.*}} : memref<640x320xf32>, vector<16xf32>
func.func @square(%x: !m {iu.layout = strided<[1, ?]>}) -> !m {
  %y = arith.mulf %x, %x : !m
  return %y : !m
}

// REPORT:      note: it transposes, in tiles of 64 x 48
// CHECK-LABEL: func @dynamic_transpose
// CHECK:         vector.load {{.*}} : memref<?x?xf64>, vector<2xf64>
// CHECK:         vector.store {{.*}} : memref<?x?xf64>, vector<8xf64>
func.func @dynamic_transpose(%x: tensor<?x?xf64>, %y: tensor<?x?xf64> {iu.donate}) -> tensor<?x?xf64> {
  %r = linalg.transpose ins(%x : tensor<?x?xf64>) outs(%y : tensor<?x?xf64>) permutation = [1, 0]
  return %r : tensor<?x?xf64>
}

// Vectors run along the source, and the results are transposed.
// REPORT:      note: it transposes, in tiles of 3 x 640
// CHECK-LABEL: func @short_rows
// CHECK:         vector.load {{.*}} : memref<3x640xf32, strided<[?, 1]>>, vector<16xf32>
// CHECK:         math.exp {{.*}} : vector<16xf32>
// CHECK:         vector.store {{.*}} : memref<640x3xf32>, vector<3xf32>
func.func @short_rows(%x: tensor<640x3xf32> {iu.layout = strided<[1, ?]>}) -> tensor<640x3xf32> {
  %y = math.exp %x : tensor<640x3xf32>
  return %y : tensor<640x3xf32>
}

// The terms of a result lie side by side, but must be added one by one.
// REPORT:      uses vector-of-results
// REPORT:      note: it transposes its terms, in tiles
// CHECK-LABEL: func @column_sums
// CHECK:         vector.load {{.*}} : memref<320x640xf32, strided<[?, 1]>>, vector<4xf32>
// CHECK:         arith.addf {{.*}} : vector<8xf64>
func.func @column_sums(%x: !m {iu.layout = strided<[1, ?]>}, %init: tensor<320xf32>) -> tensor<320xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : !m) outs(%init : tensor<320xf32>) dimensions = [0]
  return %r : tensor<320xf32>
}

// REPORT:      uses vector-of-terms
// REPORT:      note: it transposes its terms, in tiles
// CHECK-LABEL: func @total
// CHECK:         vector.load {{.*}} : memref<320x640xf32, strided<[?, 1]>>, vector<4xf32>
// CHECK:         arith.addf {{.*}} : vector<16xf64>
func.func @total(%x: !m {iu.layout = strided<[1, ?]>}, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : !m) outs(%init : tensor<f32>) dimensions = [0, 1]
  return %r : tensor<f32>
}
