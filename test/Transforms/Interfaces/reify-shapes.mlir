// RUN: iu-opt %s --resolve-shaped-type-result-dims -o %t
// RUN: FileCheck %s --implicit-check-not='= iu.' < %t
// RUN: %mlir-opt %s --load-dialect-plugin=%plugin --resolve-shaped-type-result-dims | diff - %t

!v = tensor<?xf32>
!m = tensor<?x?xf32>
!ids = tensor<?xi64>

// CHECK-LABEL: @updates
// CHECK: %[[N:.*]] = tensor.dim %arg0, %c0
// CHECK: return %[[N]]
func.func @updates(%x: !v, %ids: !ids, %one: f32) -> index {
  %c0 = arith.constant 0 : index
  %0 = iu.max %x[%ids], %one : !v[!ids], f32
  %1 = iu.apply %0[1:] : !v {
  ^bb0(%old: f32):
    iu.yield %one : f32
  }
  %2 = iu.stop_gradient %1 : !v
  %n = tensor.dim %2, %c0 : !v
  return %n : index
}

// CHECK-LABEL: @rows
// CHECK-DAG: %[[ROWS:.*]] = tensor.dim %arg1, %c0
// CHECK-DAG: %[[COLUMNS:.*]] = tensor.dim %arg0, %c1
// CHECK: return %[[ROWS]], %[[COLUMNS]]
func.func @rows(%x: !m, %ids: !ids) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = iu.at %x[%ids] : !m[!ids] -> !m
  %rows = tensor.dim %y, %c0 : !m
  %columns = tensor.dim %y, %c1 : !m
  return %rows, %columns : index, index
}

// CHECK-LABEL: @static_selection
// CHECK: return %c3
func.func @static_selection(%x: tensor<9xf32>) -> index {
  %c0 = arith.constant 0 : index
  %y = iu.at %x[::-3] : tensor<9xf32> -> !v
  %n = tensor.dim %y, %c0 : !v
  return %n : index
}

// The checks that an extent depends on outlive the op.

// RUN: iu-run %t --entry step --input '[1, 2, 3]' --input=-2 | FileCheck %s --check-prefix=TWO
// RUN: not iu-run %t --entry step --input '[1, 2, 3]' --input 0 2>&1 | FileCheck %s --check-prefix=STEP
// TWO: {{^}}2{{$}}
// STEP: slice step cannot be zero
func.func @step(%x: !v, %step: index) -> index {
  %c0 = arith.constant 0 : index
  %y = iu.at %x[::%step] : !v[index] -> !v
  %n = tensor.dim %y, %c0 : !v
  return %n : index
}

// RUN: not iu-run %t --entry arrays --input '[[1]]' --input '[0]' --input '[0, 0]' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ARRAYS
// ARRAYS: index arrays do not broadcast together
func.func @arrays(%x: !m, %i: !ids, %j: !ids) -> index {
  %c0 = arith.constant 0 : index
  %y = iu.at %x[%i, %j] : !m[!ids, !ids] -> !v
  %n = tensor.dim %y, %c0 : !v
  return %n : index
}

// RUN: iu-run %t --entry mask --input '[1, 2, 3]' --input '[true, false, true]' | FileCheck %s --check-prefix=TWO
// RUN: not iu-run %t --entry mask --input '[1, 2, 3]' --input '[true]' 2>&1 | FileCheck %s --check-prefix=MASK
// MASK: mask does not match axis 0
func.func @mask(%x: !v, %mask: tensor<?xi1>) -> index {
  %c0 = arith.constant 0 : index
  %y = iu.at %x[%mask] : !v[tensor<?xi1>] -> !v
  %n = tensor.dim %y, %c0 : !v
  return %n : index
}

func.func private @twice(%x: !v) -> !v {
  %y = tensor.concat dim(0) %x, %x : (!v, !v) -> !v
  return %y : !v
}

// A gradient has the shape of its argument. That of the result is not known.
// CHECK-LABEL: @gradient
// CHECK: %[[R:.*]]:2 = iu.vjp
// CHECK-DAG: %[[RESULT:.*]] = tensor.dim %[[R]]#0
// CHECK-DAG: %[[GRADIENT:.*]] = tensor.dim %arg0
// CHECK: return %[[RESULT]], %[[GRADIENT]]
func.func @gradient(%x: !v, %seed: !v) -> (index, index) {
  %c0 = arith.constant 0 : index
  %y, %dx = iu.vjp @twice(%x) seed(%seed) wrt [0] : (!v) -> (!v, !v)
  %m = tensor.dim %y, %c0 : !v
  %n = tensor.dim %dx, %c0 : !v
  return %m, %n : index, index
}
