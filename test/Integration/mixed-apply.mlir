// The value of `iu.apply` keeps its own element type, as that of `ufunc.at` does.

// RUN: %run %s --entry least --input '[7, 7]' --input '[0, 1, 0]' --input '[300, 256, 3]' | FileCheck %s --check-prefix=LEAST
// LEAST: [3, 7]
func.func @least(%x: tensor<2xi8>, %ids: tensor<3xi64>, %v: tensor<3xi64>) -> tensor<2xi8> {
  %y = iu.apply %x[%ids], %v : tensor<2xi8>[tensor<3xi64>], tensor<3xi64> {
  ^bb0(%old: i8, %value: i64):
    %wide = arith.extsi %old : i8 to i64
    %least = arith.minsi %wide, %value : i64
    %new = arith.trunci %least : i64 to i8
    iu.yield %new : i8
  }
  return %y : tensor<2xi8>
}

// RUN: %run %s --entry scale --input '[7, 7]' --input 1.5 | FileCheck %s --check-prefix=SCALE
// SCALE: [7, 10]
func.func @scale(%x: tensor<2xi32>, %v: f64) -> tensor<2xi32> {
  %y = iu.apply %x[1:], %v : tensor<2xi32>, f64 {
  ^bb0(%old: i32, %value: f64):
    %real = arith.sitofp %old : i32 to f64
    %product = arith.mulf %real, %value : f64
    %new = arith.fptosi %product : f64 to i32
    iu.yield %new : i32
  }
  return %y : tensor<2xi32>
}
