// RUN: iu-opt %s --iu-normalize --canonicalize --iu-hoist-checks | FileCheck %s

!v = tensor<?xi64>

// CHECK-LABEL: func @needs_only_the_extent
// CHECK-COUNT-2: iu.check
// CHECK:         iu.scatter
// CHECK-NOT:     iu.check
func.func @needs_only_the_extent(%x: !v {iu.donate}, %i: i64, %j: i64) -> (!v, i64) {
  %y = iu.set %x[%i], %i : !v[i64], i64
  %r = iu.at %y[%j] : !v[i64] -> i64
  return %y, %r : !v, i64
}

// The first assertion needs the update, and the second may not pass the first.
// CHECK-LABEL: func @effects_keep_their_order
// CHECK:         iu.scatter
// CHECK:         cf.assert %{{.*}}, "first"
// CHECK:         cf.assert %{{.*}}, "second"
func.func @effects_keep_their_order(%x: tensor<4xi1> {iu.donate}, %i: i64, %v: i1) -> tensor<4xi1> {
  %y = iu.set %x[%i], %v : tensor<4xi1>[i64], i1
  %r = iu.at %y[0] : tensor<4xi1> -> i1
  cf.assert %r, "first"
  cf.assert %v, "second"
  return %y : tensor<4xi1>
}

// CHECK-LABEL: func @not_donated
// CHECK:         iu.scatter
// CHECK:         iu.check
func.func @not_donated(%x: !v, %i: i64, %j: i64) -> (!v, i64) {
  %y = iu.set %x[%i], %i : !v[i64], i64
  %r = iu.at %y[%j] : !v[i64] -> i64
  return %y, %r : !v, i64
}

// Moving the check up would part the temporary from its last use.
// CHECK-LABEL: func @update_waits
// CHECK:         linalg.add
// CHECK:         iu.check
// CHECK:         linalg.mul
// CHECK:         iu.check
// CHECK:         iu.scatter %arg0
func.func @update_waits(%count: tensor<4xi64> {iu.donate}, %x: tensor<4xi64>, %i: i64) -> (tensor<4xi64>, tensor<4xi64>, i64, i64) {
  %counted = iu.add %count[0], %i : tensor<4xi64>, i64
  %empty = tensor.empty() : tensor<4xi64>
  %sum = linalg.add ins(%x, %x : tensor<4xi64>, tensor<4xi64>) outs(%empty : tensor<4xi64>) -> tensor<4xi64>
  %j = iu.at %sum[0] : tensor<4xi64> -> i64
  %first = iu.at %x[%j] : tensor<4xi64>[i64] -> i64
  %product = linalg.mul ins(%sum, %x : tensor<4xi64>, tensor<4xi64>) outs(%empty : tensor<4xi64>) -> tensor<4xi64>
  %second = iu.at %x[%i] : tensor<4xi64>[i64] -> i64
  return %counted, %product, %first, %second : tensor<4xi64>, tensor<4xi64>, i64, i64
}

// Moving this update down would keep its value alive, so the check moves up.
// CHECK-LABEL: func @check_moves_up(
// CHECK:         linalg.add
// CHECK:         iu.check
// CHECK:         iu.scatter %arg0
func.func @check_moves_up(%x: tensor<8xi64> {iu.donate}, %v: tensor<4xi64>, %i: i64) -> (tensor<8xi64>, i64) {
  %empty = tensor.empty() : tensor<4xi64>
  %sum = linalg.add ins(%v, %v : tensor<4xi64>, tensor<4xi64>) outs(%empty : tensor<4xi64>) -> tensor<4xi64>
  %y = iu.set %x[:4], %sum : tensor<8xi64>, tensor<4xi64>
  %r = iu.at %v[%i] : tensor<4xi64>[i64] -> i64
  return %y, %r : tensor<8xi64>, i64
}

// With two donated arguments, both checks come before either write.
// CHECK-LABEL:   func @two_arguments(
// CHECK-COUNT-2:   iu.check
// CHECK-DAG:       iu.scatter %arg0
// CHECK-DAG:       iu.scatter %arg1
func.func @two_arguments(%x: !v {iu.donate}, %y: !v {iu.donate}, %i: i64) -> (!v, !v) {
  %0 = iu.set %x[%i], %i : !v[i64], i64
  %1 = iu.set %y[%i], %i : !v[i64], i64
  return %0, %1 : !v, !v
}

// A linalg op that writes a donated argument is an update too, through a reshape as well.
// CHECK-LABEL: func @dense_update_of_a_view(
// CHECK:         cf.assert
// CHECK:         linalg.add
func.func @dense_update_of_a_view(%x: tensor<2x2xi64> {iu.donate}, %v: tensor<4xi64>, %ok: i1) -> tensor<4xi64> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<2x2xi64> into tensor<4xi64>
  %y = linalg.add ins(%v, %v : tensor<4xi64>, tensor<4xi64>) outs(%flat : tensor<4xi64>) -> tensor<4xi64>
  cf.assert %ok, "false"
  return %y : tensor<4xi64>
}

// A check also passes a branch that holds the update.
// CHECK-LABEL: func @update_in_a_branch(
// CHECK:         cf.assert
// CHECK:         scf.if
// CHECK:           iu.scatter
func.func @update_in_a_branch(%x: !v {iu.donate}, %i: i64, %c: i1, %ok: i1) -> !v {
  %r = scf.if %c -> !v {
    %y = iu.set %x[%i], %i : !v[i64], i64
    scf.yield %y : !v
  } else {
    scf.yield %x : !v
  }
  cf.assert %ok, "false"
  return %r : !v
}

// An argument that is updated twice has no guarantee, and nothing moves.
// CHECK-LABEL: func @updated_twice(
// CHECK:         iu.scatter %arg0
// CHECK:         iu.check
// CHECK:         iu.scatter
func.func @updated_twice(%x: !v {iu.donate}, %i: i64, %j: i64) -> !v {
  %y = iu.set %x[%i], %i : !v[i64], i64
  %z = iu.set %y[%j], %j : !v[i64], i64
  return %z : !v
}

// An argument that a loop updates has no guarantee either.
// CHECK-LABEL: func @updated_in_a_loop(
// CHECK:         scf.for
// CHECK:         cf.assert
func.func @updated_in_a_loop(%x: !v {iu.donate}, %lo: index, %hi: index, %v: i64, %ok: i1) -> !v {
  %r = scf.for %i = %lo to %hi step %hi iter_args(%t = %x) -> !v {
    %u = iu.set %t[%i], %v : !v[index], i64
    scf.yield %u : !v
  }
  cf.assert %ok, "false"
  return %r : !v
}
