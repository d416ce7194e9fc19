// RUN: iu-opt %s --iu-expand-dense-ops --iu-sparse-steps --iu-simplify | FileCheck %s

// iu-simplify alone leaves the step dense.
// RUN: iu-opt %s --iu-expand-dense-ops --iu-simplify | FileCheck %s --check-prefix=DENSE
// DENSE-LABEL: func @step
// DENSE-NOT:     scf.while
// DENSE:         iu.add {{.*}} adjoint : tensor<900xf32>

!x = tensor<900xf32>
!ids = tensor<4xi64>

// Equal keys find one owner, and their terms are summed in one slot. Only if the
// rate makes something else of zero does more than the rows change.
// CHECK-LABEL: func @step
// CHECK-SAME:    (%[[X:[^:]*]]: tensor<900xf32>
// CHECK:         scf.while
// CHECK:         %[[SUMS:.*]] = iu.add {{.*}} : tensor<4xf32>[
// CHECK:         %[[IS_KEPT:.*]] = arith.cmpf oeq
// CHECK:         %[[Y:.*]] = scf.if %[[IS_KEPT]]
// CHECK:           %[[ROWS:.*]] = linalg.generic
// CHECK:             tensor.extract %[[X]]
// CHECK:             tensor.extract %[[SUMS]]
// CHECK:             arith.mulf
// CHECK:             arith.subf
// CHECK:           iu.set %[[X]][%{{.*}}], %[[ROWS]] {{.*}}unique
// CHECK:         } else {
// CHECK:           %[[REST:.*]] = iu.set %[[X]][:%
// CHECK:           iu.set %[[REST]][%{{.*}}unique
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
// CHECK:         scf.for {{.*}} -> (tensor<900xf32>, tensor<12xi64>, tensor<12xf32>, index, index)
// CHECK-NOT:       adjoint
// CHECK:         scf.while
// CHECK-NOT:     scf.if
// CHECK:         %[[Y:.*]] = iu.set %arg0[%{{.*}}unique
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

// CHECK-LABEL: func @loop_never_runs
// CHECK:         scf.for {{.*}} tensor<4xi64>, tensor<4xf32>, index, index)
func.func @loop_never_runs(%x: !x, %ids: !ids, %g: f32) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !x
  %gradient = scf.for %i = %c0 to %c0 step %c1 iter_args(%sum = %zeros) -> !x {
    %next = iu.add %sum[%ids], %g adjoint : !x[!ids], f32
    scf.yield %next : !x
  }
  %y = arith.subf %x, %gradient : !x
  return %y : !x
}

// A list would cost more than the gradient, and a read of it is the same.
// CHECK-LABEL: func @many_terms_read
// CHECK:         %[[WHOLE:.*]] = iu.add {{.*}} adjoint
// CHECK:         iu.at %[[WHOLE]][0]
func.func @many_terms_read(%ids: tensor<900xi64>, %g: f32) -> f32 {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[tensor<900xi64>], f32
  %row = iu.at %gradient[0] : !x -> f32
  return %row : f32
}

// A step takes the dense gradient as a list of all rows.
// CHECK-LABEL: func @many_terms(
// CHECK:         iu.add {{.*}} adjoint
// CHECK-NOT:     scf.while
// CHECK:         outs(%arg0
func.func @many_terms(%x: !x, %ids: tensor<900xi64>, %g: f32) -> !x {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[tensor<900xi64>], f32
  %y = arith.subf %x, %gradient : !x
  return %y : !x
}

// With at most 32 rows for each term, a bitmap numbers the distinct ones.
// CHECK-LABEL: func @small_table
// CHECK-NOT:     scf.while
// CHECK:         iu.or {{.*}} : tensor<15xi64>[
// CHECK:         iu.cumsum
// CHECK-NOT:     scf.while
// CHECK:         iu.add {{.*}} : tensor<29xf32>[
// CHECK:         iu.set %arg0[%{{.*}}unique
func.func @small_table(%x: !x, %ids: tensor<29xi64>, %g: f32) -> !x {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[tensor<29xi64>], f32
  %y = arith.subf %x, %gradient : !x
  return %y : !x
}

// If the number of terms is dynamic, the way is chosen at run time.
// CHECK-LABEL: func @any_terms
// CHECK:         scf.if
// CHECK:           iu.add {{.*}} : tensor<900xf32>[
// CHECK:         } else {
// CHECK:           scf.if
// CHECK:             iu.or
// CHECK:           } else {
// CHECK:             scf.while
func.func @any_terms(%x: !x, %ids: tensor<?xi64>, %g: f32) -> !x {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[tensor<?xi64>], f32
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

// The maximum runs over the listed rows, and then takes in one zero if any row
// is not listed.
// CHECK-LABEL: func @maximum
// CHECK-NOT:     linalg.generic {{.*}}tensor<900xf32>
// CHECK:         linalg.generic {{.*}}["reduction"]} ins(%{{.*}} : tensor<?xf32>)
// CHECK:         linalg.yield
// CHECK:         %[[WITH_ZERO:.*]] = arith.maximumf
// CHECK:         arith.select %{{.*}}, %{{.*}}, %[[WITH_ZERO]]
func.func @maximum(%ids: !ids, %g: f32, %init: tensor<f32>) -> tensor<f32> {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[!ids], f32
  %sizes = math.absf %gradient : !x
  %max = linalg.reduce { arith.maximumf } ins(%sizes : !x) outs(%init : tensor<f32>) dimensions = [0]
  return %max : tensor<f32>
}

// A constant epsilon needs no test at run time. The second step reads the rows
// that the first has written.
// CHECK-LABEL: func @adagrad
// CHECK-NOT:     {{scf.if|linalg.generic .*tensor<900xf32>}}
// CHECK:         %[[SQUARES:.*]] = iu.set %arg1[%{{.*}}unique
// CHECK-NOT:     {{scf.if|linalg.generic .*tensor<900xf32>}}
// CHECK:           tensor.extract %[[SQUARES]]
// CHECK:           math.sqrt
// CHECK:         %[[Y:.*]] = iu.set %arg0[%{{.*}}unique
// CHECK:         return %[[Y]], %[[SQUARES]]
func.func @adagrad(%x: !x, %squares: !x, %ids: !ids, %g: f32) -> (!x, !x) {
  %zeros = arith.constant dense<0.0> : !x
  %epsilon = arith.constant dense<1.0e-8> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[!ids], f32
  %square = arith.mulf %gradient, %gradient : !x
  %sum = arith.addf %squares, %square : !x
  %root = math.sqrt %sum : !x
  %divisor = arith.addf %root, %epsilon : !x
  %change = arith.divf %gradient, %divisor : !x
  %y = arith.subf %x, %change : !x
  return %y, %sum : !x, !x
}

// 0 / 0 is NaN, so every row is computed, and then the listed ones again.
// CHECK-LABEL: func @divisor_may_be_zero
// CHECK-NOT:     adjoint
// CHECK:         %[[ALL:.*]] = linalg.generic {{.*}} outs(%{{.*}} : tensor<900xf32>)
// CHECK:           arith.divf
// CHECK:         %[[Y:.*]] = iu.set %[[ALL]][%{{.*}}unique
// CHECK:         return %[[Y]]
func.func @divisor_may_be_zero(%x: !x, %divisor: !x, %ids: !ids, %g: f32) -> !x {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[!ids], f32
  %change = arith.divf %gradient, %divisor : !x
  %y = arith.subf %x, %change : !x
  return %y : !x
}

// The keys that are read are grouped with those of the gradient.
// CHECK-LABEL: func @read
// CHECK:         scf.while {{.*}}tensor<4xi64>
// CHECK:         scf.while {{.*}}tensor<6xi64>
// CHECK-NOT:     tensor<900xf32>
// CHECK:         return
func.func @read(%ids: !ids, %g: f32, %wanted: tensor<2xi64>) -> tensor<2xf32> {
  %zeros = arith.constant dense<0.0> : !x
  %gradient = iu.add %zeros[%ids], %g adjoint : !x[!ids], f32
  %rows = iu.at %gradient[%wanted] : !x[tensor<2xi64>] -> tensor<2xf32>
  return %rows : tensor<2xf32>
}
