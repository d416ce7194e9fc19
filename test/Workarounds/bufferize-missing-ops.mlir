// Elementwise ops on tensors, and `tensor.bitcast`, have no bufferization.
// Once this fails, delete the op's pattern from lib/Transforms/Legalize/ExpandDenseOps.cpp.

// RUN: %mlir-opt %s --one-shot-bufferize=allow-unknown-ops | FileCheck %s

!t = tensor<4xf32>

// CHECK: arith.addf {{.*}} : tensor<4xf32>
// CHECK: tensor.bitcast
func.func @f(%x: !t) -> tensor<4xi32> {
  %sum = arith.addf %x, %x : !t
  %bits = tensor.bitcast %sum : !t to tensor<4xi32>
  return %bits : tensor<4xi32>
}
