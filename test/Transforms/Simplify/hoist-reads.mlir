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
