// RUN: iu-opt %s --iu-generalize | FileCheck %s

// What the constants showed is kept as a promise.
// CHECK-LABEL: func @f
// CHECK:         iu.at %arg0[%arg1] unique :
// CHECK:         iu.at %arg0[%arg2] :

module {
  func.func @f(%x: tensor<4xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
    %distinct = arith.constant dense<[2, 0, 1]> : tensor<3xi64>
    %repeated = arith.constant dense<[1, 1, 3]> : tensor<3xi64>
    %y = iu.at %x[%distinct] : tensor<4xf32>[tensor<3xi64>] -> tensor<3xf32>
    %z = iu.at %x[%repeated] : tensor<4xf32>[tensor<3xi64>] -> tensor<3xf32>
    return %y, %z : tensor<3xf32>, tensor<3xf32>
  }
}

module {
  func.func @f(%x: tensor<4xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
    %distinct = arith.constant dense<[3, 0, 2]> : tensor<3xi64>
    %repeated = arith.constant dense<[0, 2, 0]> : tensor<3xi64>
    %y = iu.at %x[%distinct] : tensor<4xf32>[tensor<3xi64>] -> tensor<3xf32>
    %z = iu.at %x[%repeated] : tensor<4xf32>[tensor<3xi64>] -> tensor<3xf32>
    return %y, %z : tensor<3xf32>, tensor<3xf32>
  }
}
