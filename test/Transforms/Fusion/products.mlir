// RUN: iu-opt %s --print-stage=fuse | FileCheck %s

!x = tensor<500x64xf32>
!w = tensor<64x64xf32>

// The gather and the transpose are in the factors, and `tanh` and the cast in the epilogue.
// CHECK-LABEL: func @layer
// CHECK-NOT:     linalg
// CHECK:         %[[RESULT:.*]] = iu.contract {{.*}} -> tensor<500x64xf16>
// CHECK:           tensor.extract %arg1
// CHECK:           iu.multiply_add
// CHECK:             math.tanh
// CHECK:             arith.truncf
// CHECK-NOT:     linalg
// CHECK:         return %[[RESULT]]
func.func @layer(%table: tensor<9000x64xf32>, %ids: tensor<500xi32>, %w: !w) -> tensor<500x64xf16> {
  %zeros = arith.constant dense<0.0> : !x
  %x = iu.at %table[%ids] oob(clip) : tensor<9000x64xf32>[tensor<500xi32>] -> !x
  %empty = tensor.empty() : !w
  %turned = linalg.transpose ins(%w : !w) outs(%empty : !w) permutation = [1, 0]
  %y = linalg.matmul ins(%x, %turned : !x, !w) outs(%zeros : !x) -> !x
  %z = math.tanh %y : !x
  %half = arith.truncf %z : !x to tensor<500x64xf16>
  return %half : tensor<500x64xf16>
}

// CHECK-LABEL: func @two_users
// CHECK:         iu.contract
// CHECK:         linalg.generic
// CHECK:           math.tanh
func.func @two_users(%x: !x, %w: !w) -> (!x, !x) {
  %zeros = arith.constant dense<0.0> : !x
  %y = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !x) -> !x
  %z = math.tanh %y : !x
  return %y, %z : !x, !x
}

// Each of the many blocks of columns would compute the factor again.
// CHECK-LABEL: func @wide_result
// CHECK:         linalg.generic
// CHECK:           math.tanh
// CHECK:         iu.contract
func.func @wide_result(%x: !x, %w: tensor<64x9000xf32>) -> tensor<500x9000xf32> {
  %zeros = arith.constant dense<0.0> : tensor<500x9000xf32>
  %t = math.tanh %x : !x
  %y = linalg.matmul ins(%t, %w : !x, tensor<64x9000xf32>) outs(%zeros : tensor<500x9000xf32>) -> tensor<500x9000xf32>
  return %y : tensor<500x9000xf32>
}
