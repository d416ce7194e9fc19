// `x ^ x` folds to a constant even if its shape is dynamic, which loses its extents.
// Once this fails, `expandDenseOps` in lib/Transforms/Legalize/ExpandDenseOps.cpp may fold.

// RUN: %mlir-opt %s --canonicalize | FileCheck %s

// CHECK: arith.constant dense<0> : tensor<?xi32>
func.func @f(%x: tensor<?xi32>) -> tensor<?xi32> {
  %y = arith.xori %x, %x : tensor<?xi32>
  return %y : tensor<?xi32>
}
