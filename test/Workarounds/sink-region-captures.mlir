// `controlFlowSink` does not go on to sink what the regions of a sunk op use.
// Once this fails, use it in place of `sinkVersions` in lib/Transforms/Simplify/Choices.cpp.

// RUN: %mlir-opt %s --control-flow-sink | FileCheck %s

// CHECK: arith.addf
// CHECK: scf.if
// CHECK:   tensor.generate
func.func @f(%c: i1, %x: f32, %other: tensor<4xf32>) -> tensor<4xf32> {
  %twice = arith.addf %x, %x : f32
  %t = tensor.generate {
  ^bb0(%i: index):
    %y = arith.negf %twice : f32
    tensor.yield %y : f32
  } : tensor<4xf32>
  %r = scf.if %c -> tensor<4xf32> {
    scf.yield %t : tensor<4xf32>
  } else {
    scf.yield %other : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
