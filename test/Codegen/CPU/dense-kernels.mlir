// RUN: iu-opt %s --iu-lower-to-cpu=stop-after=emit | FileCheck %s
// RUN: iu-opt %s --iu-lower-to-cpu='stop-after=emit vector-bits=512' | FileCheck %s --check-prefix=WIDE
// RUN: not iu-opt %s --iu-lower-to-cpu=vector-bits=64 2>&1 | FileCheck %s --check-prefix=BITS
// BITS: expected vectors of 128, 256 or 512 bits, but found 64

!m = tensor<768x768xf32>

// CHECK-LABEL:    func @product
// CHECK:            iu.parallel
// CHECK-COUNT-12:     math.fma {{.*}} : vector<8xf32>
// CHECK-NOT:          math.fma
// CHECK:            return
// WIDE-LABEL:     func @product
// WIDE-COUNT-24:      math.fma {{.*}} : vector<16xf32>
func.func @product(%a: !m, %b: !m, %c: !m {iu.donate}) -> !m {
  %r = linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m) -> !m
  return %r : !m
}

// CHECK-LABEL: func @row_sums
// CHECK:         iu.parallel
// CHECK:           memref.alloca() {{.*}} : memref<16xf64>
// CHECK:           arith.addf {{.*}} : vector<16xf64>
// CHECK:           arith.addf {{.*}} : vector<8xf64>
// CHECK:           arith.addf {{.*}} : vector<4xf64>
// CHECK:           arith.addf {{.*}} : vector<2xf64>
// CHECK:           arith.truncf
func.func @row_sums(%x: !m, %init: tensor<768xf32> {iu.donate}) -> tensor<768xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : !m) outs(%init : tensor<768xf32>) dimensions = [1]
  return %r : tensor<768xf32>
}

// Tasks fill the states of 288 chunks, which the caller merges.
// CHECK-LABEL: func @total
// CHECK:         %[[CHUNKS:.*]] = memref.alloc() : memref<288xf64>
// CHECK:         iu.parallel
// CHECK:           memref.store %{{.*}}, %[[CHUNKS]]
// CHECK:         scf.for %{{.*}} = %c1 to %c288
// CHECK:         memref.dealloc %[[CHUNKS]]
func.func @total(%x: !m, %init: tensor<f32> {iu.donate}) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : !m) outs(%init : tensor<f32>) dimensions = [0, 1]
  return %r : tensor<f32>
}

// CHECK-LABEL: func @running_sums
// CHECK:         iu.parallel
// CHECK:           arith.addf {{.*}} : vector<16xf32>
func.func @running_sums(%x: !m) -> !m {
  %r = iu.cumsum %x axis 0 : !m
  return %r : !m
}

// A lane takes its terms in order, so only the merge of lanes has ties to break.
// CHECK-LABEL: func @first_best
// CHECK:         arith.cmpi slt, {{.*}} : vector<16xi32>
// CHECK-NOT:     arith.cmpi {{.*}} : vector<16xi32>
// CHECK:         arith.cmpi eq, {{.*}} : vector<8xi32>
func.func @first_best(%x: tensor<768xi32>, %best: tensor<i32>, %at: tensor<i64>) -> tensor<i64> {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>],
                         iterator_types = ["reduction"]}
      ins(%x : tensor<768xi32>) outs(%best, %at : tensor<i32>, tensor<i64>) {
  ^bb0(%term: i32, %old: i32, %found: i64):
    %wins = arith.cmpi sgt, %term, %old : i32
    %i = linalg.index 0 : index
    %here = arith.index_cast %i : index to i64
    %value = arith.select %wins, %term, %old : i32
    %position = arith.select %wins, %here, %found : i64
    linalg.yield %value, %position : i32, i64
  } -> (tensor<i32>, tensor<i64>)
  return %r#1 : tensor<i64>
}
