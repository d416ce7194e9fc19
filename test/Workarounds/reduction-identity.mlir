// The identity of `addf` is taken to be +0, which turns a sum of -0 into +0.
// Once this fails, use `arith::getNeutralElement` for `addf` too, where a scatter's combiner is
// given its identity.

// RUN: %mlir-opt %s --transform-interpreter | FileCheck %s

// CHECK: arith.constant 0.000000e+00
func.func @f(%x: tensor<8xf32>, %init: tensor<f32>) -> tensor<f32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<8xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.reduce"]} in %root : (!transform.any_op) -> !transform.any_op
    %parts:4 = transform.structured.split_reduction %op {split_factor = 2}
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}
