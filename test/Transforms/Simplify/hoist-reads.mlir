// RUN: iu-opt %s --iu-hoist-reads | FileCheck %s

!x = tensor<?x4xf32>
!row = tensor<4xf32>

// CHECK-LABEL: func @read_moves_with_its_index
// CHECK-NEXT:    arith.addi
// CHECK-NEXT:    iu.at %arg0
// CHECK-NEXT:    iu.set %arg0
func.func @read_moves_with_its_index(%x: !x {iu.donate}, %i: index, %v: f32) -> (!x, !row) {
  %y = iu.set %x[%i], %v : !x[index], f32
  %j = arith.addi %i, %i : index
  %old = iu.at %x[%j] : !x[index] -> !row
  return %y, %old : !x, !row
}

// CHECK-LABEL: func @read_keeps_its_condition
// CHECK-NEXT:    %[[OLD:.*]] = scf.if %arg3
// CHECK-NEXT:      iu.at %arg0
// CHECK:         %[[Y:.*]] = iu.set %arg0
// CHECK-NEXT:    scf.if %arg3
// CHECK-NEXT:      iu.add %[[Y]][0], %[[OLD]]
func.func @read_keeps_its_condition(%x: !x {iu.donate}, %i: index, %v: f32, %c: i1) -> !x {
  %y = iu.set %x[1], %v : !x, f32
  %r = scf.if %c -> !x {
    %old = iu.at %x[%i] : !x[index] -> !row
    %z = iu.add %y[0], %old : !x, !row
    scf.yield %z : !x
  } else {
    scf.yield %y : !x
  }
  return %r : !x
}

// CHECK-LABEL: func @read_leaves_a_loop_that_runs
// CHECK:         %[[RUNS:.*]] = arith.cmpi slt, %arg1, %arg2
// CHECK-NEXT:    scf.if %[[RUNS]]
// CHECK-NEXT:      iu.at %arg0[0]
// CHECK:         scf.for
// CHECK-NEXT:      iu.add
func.func @read_leaves_a_loop_that_runs(%x: !x {iu.donate}, %lo: index, %hi: index, %step: index) -> !x {
  %r = scf.for %i = %lo to %hi step %step iter_args(%t = %x) -> !x {
    %first = iu.at %x[0] : !x -> !row
    %u = iu.add %t[%i], %first : !x[index], !row
    scf.yield %u : !x
  }
  return %r : !x
}

// CHECK-LABEL: func @own_value_is_saved
// CHECK-NEXT:    %[[SAVED:.*]] = iu.at %arg0[...]
// CHECK-NEXT:    iu.set %arg0[::-1], %[[SAVED]]
func.func @own_value_is_saved(%x: !x {iu.donate}) -> !x {
  %y = iu.set %x[::-1], %x : !x, !x
  return %y : !x
}

// CHECK-LABEL: func @index_needs_the_update
// CHECK-NEXT:    iu.set
func.func @index_needs_the_update(%x: tensor<9xi64> {iu.donate}, %v: i64) -> i64 {
  %y = iu.set %x[0], %v : tensor<9xi64>, i64
  %i = iu.at %y[1] : tensor<9xi64> -> i64
  %old = iu.at %x[%i] : tensor<9xi64>[i64] -> i64
  return %old : i64
}

// CHECK-LABEL: func @unchecked_read_stays_below_its_assertion
// CHECK-NEXT:    iu.set
func.func @unchecked_read_stays_below_its_assertion(%x: !x {iu.donate}, %i: index, %v: f32, %ok: i1) -> (!x, !row) {
  %y = iu.set %x[0], %v : !x, f32
  cf.assert %ok, "out of bounds"
  %old = iu.at %x[%i] oob(unchecked) : !x[index] -> !row
  return %y, %old : !x, !row
}

func.func private @first(%x: !x) -> !row {
  %row = iu.at %x[0] : !x -> !row
  return %row : !row
}

// CHECK-LABEL: func @call_that_only_reads
// CHECK-NEXT:    call @first
func.func @call_that_only_reads(%x: !x {iu.donate}, %v: f32) -> (!x, !row) {
  %y = iu.set %x[0], %v : !x, f32
  %old = call @first(%x) : (!x) -> !row
  return %y, %old : !x, !row
}

// The update of a borrowed argument copies it anyway, so nothing moves.
// CHECK-LABEL: func @borrowed(
// CHECK-NEXT:    iu.set
func.func @borrowed(%x: !x, %v: f32) -> (!x, !row) {
  %y = iu.set %x[0], %v : !x, f32
  %old = iu.at %x[0] : !x -> !row
  return %y, %old : !x, !row
}

// Moving a read saves no copy if the whole old tensor is returned.
// CHECK-LABEL: func @old_tensor_is_returned(
// CHECK-NEXT:    iu.set
func.func @old_tensor_is_returned(%x: !x {iu.donate}, %v: f32) -> (!x, !row, !x) {
  %y = iu.set %x[0], %v : !x, f32
  %old = iu.at %x[0] : !x -> !row
  return %y, %old, %x : !x, !row, !x
}

// A read that selects more than the tensor holds costs more than the copy.
// CHECK-LABEL: func @read_is_larger_than_a_copy(
// CHECK-NEXT:    iu.set
func.func @read_is_larger_than_a_copy(%x: !row {iu.donate}, %ids: tensor<99xi64>, %v: f32) -> (!row, tensor<99xf32>) {
  %y = iu.set %x[0], %v : !row, f32
  %old = iu.at %x[%ids] : !row[tensor<99xi64>] -> tensor<99xf32>
  return %y, %old : !row, tensor<99xf32>
}

// For an update that is `inplace`, a read moves whatever it costs.
// CHECK-LABEL: func @inplace_moves_any_read(
// CHECK-NEXT:    iu.at
// CHECK-NEXT:    iu.set
func.func @inplace_moves_any_read(%x: !row {iu.donate}, %ids: tensor<99xi64>, %v: f32) -> (!row, tensor<99xf32>) {
  %y = iu.set %x[0], %v inplace : !row, f32
  %old = iu.at %x[%ids] : !row[tensor<99xi64>] -> tensor<99xf32>
  return %y, %old : !row, tensor<99xf32>
}

// A linalg op that reads the tensor moves, with the view that it reads through.
// CHECK-LABEL: func @reduction_of_a_view(
// CHECK-NEXT:    tensor.collapse_shape %arg0
// CHECK-NEXT:    linalg.reduce
// CHECK-NEXT:    iu.set
func.func @reduction_of_a_view(%x: !x {iu.donate}, %init: tensor<f32> {iu.donate}, %v: f32) -> (!x, tensor<f32>) {
  %y = iu.set %x[0], %v : !x, f32
  %flat = tensor.collapse_shape %x [[0, 1]] : !x into tensor<?xf32>
  %sum = linalg.reduce { arith.addf } ins(%flat : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return %y, %sum : !x, tensor<f32>
}

// A read that checks its own index may pass an assertion.
// CHECK-LABEL: func @checked_read_passes_an_assertion(
// CHECK-NEXT:    iu.at
// CHECK-NEXT:    iu.set
// CHECK-NEXT:    cf.assert
func.func @checked_read_passes_an_assertion(%x: !x {iu.donate}, %i: index, %v: f32, %ok: i1) -> (!x, !row) {
  %y = iu.set %x[0], %v : !x, f32
  cf.assert %ok, "out of bounds"
  %old = iu.at %x[%i] : !x[index] -> !row
  return %y, %old : !x, !row
}

// A read whose index is the counter cannot leave its loop.
// CHECK-LABEL: func @index_is_the_counter(
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      iu.at %arg0
func.func @index_is_the_counter(%x: !x {iu.donate}, %lo: index, %hi: index, %step: index) -> !x {
  %r = scf.for %i = %lo to %hi step %step iter_args(%t = %x) -> !x {
    %old = iu.at %x[%i] : !x[index] -> !row
    %u = iu.add %t[0], %old : !x, !row
    scf.yield %u : !x
  }
  return %r : !x
}

// A tensor that indexes its own update is saved, as a value is.
// CHECK-LABEL: func @own_index_is_saved(
// CHECK-NEXT:    %[[SAVED:.*]] = iu.at %arg0[...]
// CHECK-NEXT:    iu.set %arg0[%[[SAVED]]]
func.func @own_index_is_saved(%x: tensor<9xi64> {iu.donate}, %v: i64) -> tensor<9xi64> {
  %y = iu.set %x[%x], %v : tensor<9xi64>[tensor<9xi64>], i64
  return %y : tensor<9xi64>
}
