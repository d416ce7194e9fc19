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

// CHECK-LABEL: func @short
// CHECK-NEXT:    linalg.reduce
func.func @short(%x: tensor<7xf32>, %init: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<7xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}
