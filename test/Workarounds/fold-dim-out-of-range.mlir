// Patterns for `tensor.dim` report an error if its axis is a constant out of range. The op is
// valid, and may be in code that never runs.
// Once this fails, try to delete `clampAxes` from lib/Workarounds/UpstreamOps.cpp.

// RUN: not %mlir-opt %s --resolve-shaped-type-result-dims 2>&1 | FileCheck %s

// CHECK: invalid dimension
func.func @f(%x: tensor<?x?xf32>) -> index {
  %axis = arith.constant 5 : index
  %y = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %n = tensor.dim %y, %axis : tensor<?xf32>
  return %n : index
}
