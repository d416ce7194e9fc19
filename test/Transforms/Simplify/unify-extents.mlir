// RUN: iu-opt %s --iu-unify-extents | FileCheck %s

!v = tensor<?xf32>
!i = tensor<?xi64>

// CHECK-LABEL: func @through_ops
// CHECK-DAG:     %[[ROWS:.*]] = tensor.dim %arg0
// CHECK-DAG:     %[[COUNT:.*]] = tensor.dim %arg1
// CHECK:         return %[[COUNT]], %[[ROWS]]
func.func @through_ops(%x: !v, %ids: !i) -> (index, index) {
  %c0 = arith.constant 0 : index
  %read = iu.at %x[%ids, new] : !v[!i] -> tensor<?x1xf32>
  %flat = tensor.collapse_shape %read [[0, 1]] : tensor<?x1xf32> into !v
  %sum = iu.add %x[%ids], %flat : !v[!i], !v
  %m = tensor.dim %flat, %c0 : !v
  %n = tensor.dim %sum, %c0 : !v
  return %m, %n : index, index
}

// The second carry shrinks, and the first then takes it.
// CHECK-LABEL: func @loops
// CHECK:         %[[KEPT:.*]] = tensor.dim %arg0
// CHECK:         %[[LOOP:.*]]:3 = scf.for
// CHECK-DAG:     %[[TAKEN:.*]] = tensor.dim %[[LOOP]]#0
// CHECK-DAG:     %[[SHRUNK:.*]] = tensor.dim %[[LOOP]]#1
// CHECK:         return %[[TAKEN]], %[[SHRUNK]], %[[KEPT]]
func.func @loops(%x: !v, %n: index, %v: f32) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x, %c = %x) -> (!v, !v, !v) {
    %less = iu.at %b[1:] : !v -> !v
    %same = iu.set %c[%i], %v : !v[index], f32
    scf.yield %b, %less, %same : !v, !v, !v
  }
  %0 = tensor.dim %r#0, %c0 : !v
  %1 = tensor.dim %r#1, %c0 : !v
  %2 = tensor.dim %r#2, %c0 : !v
  return %0, %1, %2 : index, index, index
}

// The first assertion is a premise, and implies the second.
// CHECK-LABEL: func @premise
// CHECK:         %[[SHARED:.*]] = tensor.dim %arg0
// CHECK:         %[[OWN:.*]] = tensor.dim %arg1
// CHECK:         %[[EQUAL:.*]] = arith.cmpi eq, %{{.*}}, %[[OWN]]
// CHECK:         cf.assert %[[EQUAL]], "first"
// CHECK-NOT:     cf.assert
// CHECK:         return %[[SHARED]]
func.func @premise(%x: !v, %y: !v) -> index {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %x, %c0 : !v
  %n = tensor.dim %y, %c0 : !v
  %equal = arith.cmpi eq, %m, %n : index
  cf.assert %equal, "first"
  %again = arith.cmpi eq, %n, %m : index
  cf.assert %again, "second"
  return %n : index
}

// An assertion says nothing of the ops in front of it.
// CHECK-LABEL: func @late_assertion
// CHECK:         %[[OWN:.*]] = tensor.dim %arg1
// CHECK:         cf.assert
// CHECK:         return %{{.*}}, %[[OWN]]
func.func @late_assertion(%x: !v, %y: !v) -> (f32, index) {
  %c0 = arith.constant 0 : index
  %first = iu.at %y[0] : !v -> f32
  %m = tensor.dim %x, %c0 : !v
  %n = tensor.dim %y, %c0 : !v
  %equal = arith.cmpi eq, %m, %n : index
  cf.assert %equal, "late"
  return %first, %n : f32, index
}
