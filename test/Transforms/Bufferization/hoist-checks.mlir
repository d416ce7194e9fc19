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
