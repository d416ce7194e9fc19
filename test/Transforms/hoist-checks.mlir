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
