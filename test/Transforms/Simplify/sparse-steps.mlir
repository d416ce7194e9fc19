// RUN: iu-opt %s --iu-expand-dense-ops --iu-sparse-steps --iu-simplify | FileCheck %s

// iu-simplify alone leaves the step dense.
// RUN: iu-opt %s --iu-expand-dense-ops --iu-simplify | FileCheck %s --check-prefix=DENSE
// DENSE-LABEL: func @step
// DENSE-NOT:     scf.while
// DENSE:         iu.add {{.*}} adjoint : tensor<900xf32>

!x = tensor<900xf32>
!ids = tensor<4xi64>

// Equal keys find one owner, and their terms are summed in its slot. Only if the
// rate makes a NaN of zero does more than the rows change.
// CHECK-LABEL: func @step
// CHECK-SAME:    (%[[X:[^:]*]]: tensor<900xf32>
// CHECK:         %[[OWNERS:.*]]:2 = scf.while
// CHECK:         %[[SUMS:.*]] = iu.add %{{.*}}[%[[OWNERS]]#0], {{.*}} : tensor<4xf32>[
// CHECK:         %[[IS_NAN:.*]] = arith.cmpf uno
// CHECK:         %[[Y:.*]] = scf.if %[[IS_NAN]]
// CHECK:           iu.apply %[[X]][:%
// CHECK:           iu.set
// CHECK:         } else {
// CHECK-NOT:       iu.at
// CHECK:           iu.apply %[[X]][%{{.*}}], %[[SUMS]] {{.*}}unique
// CHECK:             arith.mulf
// CHECK:             arith.subf
// CHECK:         return %[[Y]]
func.func @step(%x: !x, %ids: !ids, %g: f32, %rate: f32) -> !x {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[!ids], f32
  %rates = tensor.splat %rate : !x
  %change = arith.mulf %rates, %gradient : !x
  %y = arith.subf %x, %change : !x
  return %y : !x
}

// CHECK-LABEL: func @loop_lists_its_terms
// CHECK:         scf.for {{.*}} -> (tensor<900xf32>, tensor<12xi64>, tensor<12xf32>, index)
// CHECK-NOT:       adjoint
// CHECK:         scf.while
// CHECK-NOT:     scf.if
// CHECK:         %[[Y:.*]] = iu.apply %arg0
// CHECK:         return %[[Y]]
func.func @loop_lists_its_terms(%x: !x, %ids: !ids, %g: f32) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zeros = arith.constant dense<0.0> : !x
  %gradient = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %zeros) -> !x {
    %next = iu.add %sum[%ids], %g adjoint : !x[!ids], f32
    scf.yield %next : !x
  }
  %y = arith.subf %x, %gradient : !x
  return %y : !x
}

// A list would cost more than the gradient.
// CHECK-LABEL: func @many_terms
// CHECK:         iu.add {{.*}} adjoint
// CHECK:         linalg.generic {{.*}} outs(%arg0
func.func @many_terms(%x: !x, %ids: tensor<900xi64>, %g: f32) -> !x {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[tensor<900xi64>], f32
  %y = arith.subf %x, %gradient : !x
  return %y : !x
}

// Without the flag, the roundings must stay as they are.
// CHECK-LABEL: func @plain_additions
// CHECK:         iu.add
// CHECK:         arith.subf
func.func @plain_additions(%x: !x, %ids: !ids, %g: f32) -> !x {
  %zeros = arith.constant dense<0.0> : !x
  %sum = iu.add %zeros[%ids], %g : !x[!ids], f32
  %y = arith.subf %x, %sum : !x
  return %y : !x
}

// CHECK-LABEL: func @gradient_is_returned
// CHECK:         iu.add
// CHECK:         arith.subf
func.func @gradient_is_returned(%x: !x, %ids: !ids, %g: f32) -> (!x, !x) {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[!ids], f32
  %y = arith.subf %x, %gradient : !x
  return %y, %gradient : !x, !x
}
