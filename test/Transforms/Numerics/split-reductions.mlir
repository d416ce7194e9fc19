// RUN: iu-opt %s --iu-split-reductions | FileCheck %s

// CHECK-LABEL: func @long(
// CHECK:         %[[PARTS:.*]] = linalg.generic {{.*}}["parallel", "reduction"]{{.*}} tensor<20xf32>
// CHECK:         linalg.generic {{.*}}["reduction"]} ins(%[[PARTS]] : tensor<20xf32>) outs(%arg1
func.func @long(%x: tensor<5000xf32>, %zero: tensor<f32>) -> tensor<f32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<5000xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}

// CHECK-LABEL: func @short(
// CHECK-NOT:     linalg.generic
// CHECK:         linalg.reduce
// CHECK-NEXT:    return
func.func @short(%x: tensor<500xf32>, %zero: tensor<f32>) -> tensor<f32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<500xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}
