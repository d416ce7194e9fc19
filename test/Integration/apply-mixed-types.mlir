// The value of `iu.apply` keeps its own type until the region converts it.

// RUN: %run %s --input '[2, 3, 4]' --input '[0, 0, 2]' --input '[1.5, 2.5, 0.5]' | FileCheck %s
// CHECK: [7, 3, 2]
func.func @scale(%x: tensor<?xi8>, %ids: tensor<?xi32>, %v: tensor<?xf64>) -> tensor<?xi8> {
  %y = iu.apply %x[%ids], %v : tensor<?xi8>[tensor<?xi32>], tensor<?xf64> {
  ^bb0(%old: i8, %value: f64):
    %wide = arith.sitofp %old : i8 to f64
    %product = arith.mulf %wide, %value : f64
    %new = arith.fptosi %product : f64 to i8
    iu.yield %new : i8
  }
  return %y : tensor<?xi8>
}
