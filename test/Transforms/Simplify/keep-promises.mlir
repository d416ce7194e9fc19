// RUN: iu-opt %s --iu-simplify=keep-promises | FileCheck %s

!x = tensor<9xf32>
!v = tensor<3xf32>
!ids = tensor<3xi64>

// The write stays, so that `iu-normalize` can test its promise.
// CHECK-LABEL: func @promised(
// CHECK-NEXT:    %[[Y:.*]] = iu.set {{.*}} unique
// CHECK-NEXT:    iu.at %[[Y]]
func.func @promised(%x: !x, %ids: !ids, %v: !v) -> !v {
  %y = iu.set %x[%ids], %v unique : !x[!ids], !v
  %r = iu.at %y[%ids] : !x[!ids] -> !v
  return %r : !v
}

// Ops without a promise are simplified as usual.
// CHECK-LABEL: func @not_promised(
// CHECK-NEXT:    iu.set %arg0[%arg1], %arg3
// CHECK-NEXT:    return
func.func @not_promised(%x: !x, %ids: !ids, %v: !v, %w: !v) -> !x {
  %y = iu.set %x[%ids], %v : !x[!ids], !v
  %z = iu.set %y[%ids], %w : !x[!ids], !v
  return %z : !x
}
