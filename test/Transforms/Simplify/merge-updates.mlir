// RUN: iu-opt %s --iu-simplify | FileCheck %s

// Two updates of the same positions merge if the op is associative and
// commutative.

!x = tensor<9xi8>
!ids = tensor<4xi64>
!v = tensor<4xi8>

// CHECK-LABEL: func @products
// CHECK:         %[[V:.*]] = linalg.generic
// CHECK:           arith.muli
// CHECK:         iu.mul %arg0[%arg1], %[[V]]
// CHECK-NOT:     iu.mul
func.func @products(%x: !x, %ids: !ids, %v: !v, %w: !v) -> !x {
  %y = iu.mul %x[%ids], %v : !x[!ids], !v
  %z = iu.mul %y[%ids], %w : !x[!ids], !v
  return %z : !x
}

// CHECK-LABEL: func @sums_of_booleans
// CHECK-NEXT:    %[[V:.*]] = arith.ori %arg2, %arg3
// CHECK-NEXT:    iu.add %arg0[%arg1], %[[V]]
// CHECK-NEXT:    return
func.func @sums_of_booleans(%x: tensor<9xi1>, %ids: !ids, %v: i1, %w: i1) -> tensor<9xi1> {
  %y = iu.add %x[%ids], %v : tensor<9xi1>[!ids], i1
  %z = iu.add %y[%ids], %w : tensor<9xi1>[!ids], i1
  return %z : tensor<9xi1>
}

// CHECK-LABEL: func @signs_differ
// CHECK-COUNT-2: iu.max
func.func @signs_differ(%x: !x, %ids: !ids, %v: !v, %w: !v) -> !x {
  %y = iu.max %x[%ids], %v unsigned : !x[!ids], !v
  %z = iu.max %y[%ids], %w : !x[!ids], !v
  return %z : !x
}

// CHECK-LABEL: func @not_associative
// CHECK-COUNT-2: iu.sub
func.func @not_associative(%x: !x, %ids: !ids, %v: !v, %w: !v) -> !x {
  %y = iu.sub %x[%ids], %v : !x[!ids], !v
  %z = iu.sub %y[%ids], %w : !x[!ids], !v
  return %z : !x
}
