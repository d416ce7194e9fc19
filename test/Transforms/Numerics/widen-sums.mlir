// RUN: iu-opt %s --iu-widen-sums | FileCheck %s

// RUN: iu-run %s --entry single --input '[16777216, 1, 1]' --input 0 | FileCheck %s --check-prefix=SINGLE
// SINGLE: 16777218

// CHECK-LABEL: func @single
// CHECK:         ["reduction"]
// CHECK:           arith.extf
// CHECK-NEXT:      arith.addf {{.*}} : f64
// CHECK:         arith.truncf
func.func @single(%x: tensor<?xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// RUN: iu-run %s --entry double --input '[1e100, 3, -1e100]' --input 0 | FileCheck %s --check-prefix=DOUBLE
// DOUBLE: 3.0

// CHECK-LABEL: func @double
// CHECK:         ["reduction"]{{.*}} outs({{.*}} : tensor<f64>, tensor<f64>)
func.func @double(%x: tensor<?xf64>, %init: tensor<f64>) -> tensor<f64> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<?xf64>) outs(%init : tensor<f64>) dimensions = [0]
  return %r : tensor<f64>
}

// A short sum is as wide as a long one, and needs no tensor of running sums.
// RUN: iu-run %s --entry short --input '[16777216, 1, 1, 0]' --input 0 | FileCheck %s --check-prefix=SINGLE

// CHECK-LABEL:   func @short
// CHECK-NEXT:      linalg.generic {{.*}}iterator_types = []} ins(%arg1 : tensor<f32>) outs(%arg1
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
// CHECK-NEXT:    linalg.generic {{.*}}["parallel"]
func.func @window(%x: tensor<4xf32>, %w: tensor<3xf32>, %init: tensor<2xf32>) -> tensor<2xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<4xf32>, tensor<3xf32>) outs(%init : tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}
