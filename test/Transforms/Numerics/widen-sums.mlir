// RUN: iu-opt %s --iu-widen-sums | FileCheck %s

// RUN: iu-run %s --entry single --input '[16777216, 1, 1]' --input 0 | FileCheck %s --check-prefix=SINGLE
// SINGLE: 16777218

// CHECK-LABEL: func @single
// CHECK:         iu.fold %arg1 over(%{{.*}}) along [0] lanes 16
// CHECK:           %[[TERM:.*]] = arith.extf
// CHECK:           iu.accumulate %[[TERM]] : f64 neutral [-0.000000e+00] merge
// CHECK:             arith.addf {{.*}} : f64
// CHECK:           finish
// CHECK:             arith.truncf
func.func @single(%x: tensor<?xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// RUN: iu-run %s --entry double --input '[1e100, 3, -1e100]' --input 0 | FileCheck %s --check-prefix=DOUBLE
// DOUBLE: 3.0

// CHECK-LABEL: func @double
// CHECK:         iu.accumulate %{{.*}}, %{{.*}} : f64, f64
func.func @double(%x: tensor<?xf64>, %init: tensor<f64>) -> tensor<f64> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<?xf64>) outs(%init : tensor<f64>) dimensions = [0]
  return %r : tensor<f64>
}

// A short sum is as wide as a long one, and needs no tensor of running sums.
// RUN: iu-run %s --entry short --input '[16777216, 1, 1, 0]' --input 0 | FileCheck %s --check-prefix=SINGLE

// CHECK-LABEL:   func @short
// CHECK:           linalg.generic {{.*}}iterator_types = []} outs(%arg1
// CHECK-NOT:         scf.for
// CHECK-COUNT-4:     arith.addf {{.*}} : f64
// CHECK-NEXT:        arith.truncf
func.func @short(%x: tensor<4xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<4xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// The pass leaves its own output alone.
// RUN: iu-opt %s --iu-widen-sums -o %t
// RUN: iu-opt %t --iu-widen-sums | diff - %t

// CHECK-LABEL: func @product
// CHECK-NEXT:    linalg.reduce
func.func @product(%x: tensor<?xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.mulf } ins(%x : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// RUN: iu-run %s --entry window --input '[16777216, 1, 1, 0]' --input '[1, 1, 1]' --input '[0, 0]' \
// RUN:   | FileCheck %s --check-prefix=WINDOW
// WINDOW: [16777218.0, 2.0]

// CHECK-LABEL: func @window
// CHECK:         linalg.generic {{.*}}["parallel"]
func.func @window(%x: tensor<4xf32>, %w: tensor<3xf32>, %init: tensor<2xf32>) -> tensor<2xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<4xf32>, tensor<3xf32>) outs(%init : tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// A filled init is read, and never written out. The last loop is kept, so there is one lane.
// CHECK-LABEL: func @columns
// CHECK:         %[[ZEROS:.*]] = linalg.fill
// CHECK:         %[[NEW:.*]] = tensor.empty
// CHECK:         iu.fold %[[NEW]] {{.*}} along [0] lanes 1 :
// CHECK:           tensor.extract %[[ZEROS]]
func.func @columns(%x: tensor<99x5xf32>, %zero: f32) -> tensor<5xf32> {
  %empty = tensor.empty() : tensor<5xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<5xf32>) -> tensor<5xf32>
  %r = linalg.reduce { arith.addf } ins(%x : tensor<99x5xf32>) outs(%zeros : tensor<5xf32>) dimensions = [0]
  return %r : tensor<5xf32>
}

// CHECK-LABEL: func @half_product
// CHECK:         iu.contract %arg2 {{.*}} along [2]
// CHECK:           iu.multiply_add %{{.*}}, %{{.*}} : f32 finish
// CHECK:             arith.truncf {{.*}} : f32 to f16
func.func @half_product(%a: tensor<?x?xf16>, %b: tensor<?x?xf16>, %c: tensor<?x?xf16>) -> tensor<?x?xf16> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf16>, tensor<?x?xf16>) outs(%c : tensor<?x?xf16>) -> tensor<?x?xf16>
  return %r : tensor<?x?xf16>
}

// CHECK-LABEL: func @vector_times_matrix
// CHECK:         iu.fold {{.*}} lanes 16
// CHECK-NOT:       f64
// CHECK:           return
func.func @vector_times_matrix(%v: tensor<65536xf32>, %a: tensor<65536x?xf32>, %c: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.vecmat ins(%v, %a : tensor<65536xf32>, tensor<65536x?xf32>) outs(%c : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// The vector has no axis of the result to itself. The number of terms chooses between two sums.
// CHECK-LABEL: func @matrix_times_vector
// CHECK:         iu.fold
// CHECK:           iu.accumulate %{{.*}}, %{{.*}} : f64, f32
func.func @matrix_times_vector(%a: tensor<?x?xf32>, %v: tensor<?xf32>, %c: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.matvec ins(%a, %v : tensor<?x?xf32>, tensor<?xf32>) outs(%c : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// RUN: iu-run %s --entry checked --input '[16777216, 1, 1]' --input 0 | FileCheck %s --check-prefix=SINGLE
// RUN: not iu-run %s --entry checked --input '[1, -1]' --input 0 2>&1 | FileCheck %s --check-prefix=NEGATIVE
// NEGATIVE: negative term

// A body that can fail runs once for each term, in order, before the fold.
// CHECK-LABEL: func @checked
// CHECK:         %[[TERMS:.*]] = linalg.generic
// CHECK:           cf.assert
// CHECK:         iu.fold
// CHECK:           tensor.extract %[[TERMS]]
func.func @checked(%x: tensor<?xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce ins(%x : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
    (%term: f32, %sum: f32) {
      %zero = arith.constant 0.0 : f32
      %fits = arith.cmpf oge, %term, %zero : f32
      cf.assert %fits, "negative term"
      %next = arith.addf %sum, %term : f32
      linalg.yield %next : f32
    }
  return %r : tensor<f32>
}

// RUN: iu-run %s --entry overlapping --input '[[1, 16777216], [1, 0]]' --input '[0, 1, 0]' \
// RUN:   | FileCheck %s --check-prefix=OVERLAPPING
// OVERLAPPING: [1.0, 16777218.0, 0.0]

// CHECK-LABEL: func @overlapping
// CHECK-NOT:     iu.fold
// CHECK:         "reduction"{{.*}} outs(%{{.*}} : tensor<3xf64>)
func.func @overlapping(%x: tensor<2x2xf32>, %init: tensor<3xf32>) -> tensor<3xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>],
                       iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<2x2xf32>) outs(%init : tensor<3xf32>) {
  ^bb0(%term: f32, %sum: f32):
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<3xf32>
  return %r : tensor<3xf32>
}
