// RUN: iu-opt %s --convert-tosa-to-iu -o %t && FileCheck %s --implicit-check-not=tosa. < %t

// RUN: %run %t --entry gather --input '[[[1], [2], [3]], [[4], [5], [6]]]' --input '[[2, 0], [1, 1]]' \
// RUN:   | FileCheck %s --check-prefix=GATHER
// GATHER{LITERAL}: [[[3], [1]], [[5], [5]]]

// CHECK-LABEL: func @gather
// CHECK:         iu.at %arg0[%{{.*}}, %arg1] absolute
func.func @gather(%x: tensor<?x3x1xi32>, %at: tensor<?x2xi32>) -> tensor<?x2x1xi32> {
  %r = tosa.gather %x, %at : (tensor<?x3x1xi32>, tensor<?x2xi32>) -> tensor<?x2x1xi32>
  return %r : tensor<?x2x1xi32>
}

// RUN: %run %t --entry scatter --input '[[[0], [0], [0]], [[0], [0], [0]]]' --input '[[2, 0], [1, 1]]' \
// RUN:   --input '[[[1], [2]], [[3], [4]]]' | FileCheck %s --check-prefix=SCATTER
// SCATTER{LITERAL}: [[[2], [0], [1]], [[0], [4], [0]]]

// CHECK-LABEL: func @scatter
// CHECK:         iu.set %arg0[%{{.*}}, %arg1], %arg2 absolute
func.func @scatter(%x: tensor<2x3x1xi32>, %at: tensor<2x2xi32>, %v: tensor<2x2x1xi32>)
    -> tensor<2x3x1xi32> {
  %r = tosa.scatter %x, %at, %v
      : (tensor<2x3x1xi32>, tensor<2x2xi32>, tensor<2x2x1xi32>) -> tensor<2x3x1xi32>
  return %r : tensor<2x3x1xi32>
}

// The result keeps its type, where that says less than the operands do.
// CHECK-LABEL: func @less_static_result(
// CHECK:         %[[READ:.*]] = iu.at {{.*}} -> tensor<2x2x1xi32>
// CHECK:         tensor.cast %[[READ]] : tensor<2x2x1xi32> to tensor<?x?x1xi32>
func.func @less_static_result(%x: tensor<2x3x1xi32>, %at: tensor<2x2xi32>) -> tensor<?x?x1xi32> {
  %r = tosa.gather %x, %at : (tensor<2x3x1xi32>, tensor<2x2xi32>) -> tensor<?x?x1xi32>
  return %r : tensor<?x?x1xi32>
}
