// RUN: iu-opt %s --convert-tensor-to-iu | FileCheck %s

// RUN: iu-run %s --entry gather --input '[[1, 2, 3], [4, 5, 6]]' --input '[[2], [0], [2]]' \
// RUN:   | FileCheck %s --check-prefix=GATHER
// GATHER{LITERAL}: [[3, 6], [1, 4], [3, 6]]
// RUN: not iu-run %s --entry gather --input '[[1, 2, 3], [4, 5, 6]]' --input '[[0], [-1], [0]]' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NEGATIVE
// NEGATIVE: index -1 is out of bounds for axis 1 with size 3

// CHECK-LABEL: func @gather
// CHECK:         %[[COLUMN:.*]] = iu.at %{{.*}}[..., 0] : tensor<3x1xi64>
// CHECK:         %[[READ:.*]] = iu.at %arg0[:, %[[COLUMN]]] absolute
// CHECK:         linalg.transpose ins(%[[READ]]
func.func @gather(%x: tensor<2x3xi32>, %at: tensor<3x1xindex>) -> tensor<3x2xi32> {
  %r = tensor.gather %x[%at] gather_dims([1]) : (tensor<2x3xi32>, tensor<3x1xindex>) -> tensor<3x2xi32>
  return %r : tensor<3x2xi32>
}

// RUN: iu-run %s --entry unit_dims --input '[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]' --input '[[1, 0]]' \
// RUN:   | FileCheck %s --check-prefix=UNIT
// UNIT{LITERAL}: [[[[5], [7]]]]
func.func @unit_dims(%x: tensor<2x2x2xi32>, %at: tensor<?x2xi32>) -> tensor<?x1x2x1xi32> {
  %r = tensor.gather %x[%at] gather_dims([0, 2])
      : (tensor<2x2x2xi32>, tensor<?x2xi32>) -> tensor<?x1x2x1xi32>
  return %r : tensor<?x1x2x1xi32>
}

// RUN: iu-run %s --entry scatter --input '[[0, 0, 0], [0, 0, 0]]' --input '[[2], [0]]' \
// RUN:   --input '[[[1], [2]], [[3], [4]]]' | FileCheck %s --check-prefix=SCATTER
// SCATTER{LITERAL}: [[3, 0, 1], [4, 0, 2]]

// CHECK-LABEL: func @scatter
// CHECK:         iu.set %arg0[:, %{{.*}}, new], %{{.*}} unique absolute
func.func @scatter(%x: tensor<2x3xi32>, %at: tensor<?x1xi64>, %v: tensor<?x2x1xi32>)
    -> tensor<2x3xi32> {
  %r = tensor.scatter %v into %x[%at] scatter_dims([1]) unique
      : (tensor<?x2x1xi32>, tensor<2x3xi32>, tensor<?x1xi64>) -> tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}

// The first axis needs no transposition.
// CHECK-LABEL: func @leading_axis(
// CHECK:         %[[READ:.*]] = iu.at %arg0[%{{.*}}, :] absolute
// CHECK-NEXT:    return %[[READ]]
func.func @leading_axis(%x: tensor<9x4xf32>, %at: tensor<3x1xi32>) -> tensor<3x4xf32> {
  %r = tensor.gather %x[%at] gather_dims([0]) : (tensor<9x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  return %r : tensor<3x4xf32>
}

// Each column of the indices goes to its own axis.
// CHECK-LABEL: func @two_axes(
// CHECK:         %[[ROWS:.*]] = iu.at %arg1[..., 0]
// CHECK:         %[[COLUMNS:.*]] = iu.at %arg1[..., 1]
// CHECK:         iu.set %arg0[%[[ROWS]], %[[COLUMNS]]], %arg2 unique absolute
func.func @two_axes(%x: tensor<9x4xf32>, %at: tensor<3x2xi32>, %v: tensor<3xf32>) -> tensor<9x4xf32> {
  %r = tensor.scatter %v into %x[%at] scatter_dims([0, 1]) unique
      : (tensor<3xf32>, tensor<9x4xf32>, tensor<3x2xi32>) -> tensor<9x4xf32>
  return %r : tensor<9x4xf32>
}
