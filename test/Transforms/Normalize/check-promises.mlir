// RUN: iu-opt %s --iu-normalize=check-promises --canonicalize | FileCheck %s
// RUN: iu-opt %s --iu-normalize | FileCheck %s --check-prefix=TRUSTED

// TRUSTED-NOT: broken promise

!x = tensor<9xf32>
!ids = tensor<4xi64>

// `unique` is tested before the update writes.
// CHECK-LABEL: func @unique(
// CHECK:         iu.check %{{.*}}, value "broken promise 'unique'
// CHECK:         iu.scatter %arg0
func.func @unique(%x: !x, %ids: !ids, %v: f32) -> !x {
  %y = iu.add %x[%ids], %v unique : !x[!ids], f32
  return %y : !x
}

// `sorted` is tested by a loop over the indices.
// CHECK-LABEL: func @sorted(
// CHECK:         scf.for
// CHECK:         iu.check %{{.*}}, value "broken promise 'sorted'
// CHECK:         iu.scatter %arg0
func.func @sorted(%x: !x, %ids: !ids, %v: f32) -> !x {
  %y = iu.add %x[%ids], %v sorted : !x[!ids], f32
  return %y : !x
}

// A window that is longer than its axis repeats positions when it wraps.
// CHECK-LABEL: func @wrapping_window(
// CHECK:         iu.check %{{.*}}, value "broken promise 'unique': the window wraps around axis 0
func.func @wrapping_window(%x: tensor<?xf32>, %i: index, %v: f32) -> tensor<?xf32> {
  %y = iu.add %x[%i +: 3], %v oob(wrap) unique : tensor<?xf32>[index], f32
  return %y : tensor<?xf32>
}

// A mask keeps both promises by itself.
// CHECK-LABEL: func @mask(
// CHECK-NOT:     iu.check
// CHECK:         return
func.func @mask(%x: !x, %m: tensor<9xi1>, %v: f32) -> !x {
  %y = iu.add %x[%m], %v unique sorted : !x[tensor<9xi1>], f32
  return %y : !x
}
