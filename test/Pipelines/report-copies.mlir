// RUN: iu-opt %s --iu-report-copies --split-input-file --verify-diagnostics | FileCheck %s

!x = tensor<100xi64>

// The module stays as it was.
// CHECK-LABEL: func @none
// CHECK-NEXT:    iu.set
func.func @none(%x: !x {iu.donate}, %v: i64) -> (!x, i64) {
  %y = iu.set %x[0], %v inplace : !x, i64
  %old = iu.at %x[0] : !x -> i64
  return %y, %old : !x, i64
}

// expected-note @+1 {{this forces the copy}}
func.func @not_donated(%v: i64, %x: tensor<?xi64>) -> tensor<?xi64> {
  // expected-remark @+1 {{copies tensor<?xi64>, since argument 1 is not donated}}
  %y = iu.set %x[0], %v : tensor<?xi64>, i64
  return %y : tensor<?xi64>
}

func.func @constant(%i: index, %v: i64) -> (tensor<2xi64>, !x) {
  // expected-note @+1 {{this forces the copy}}
  %pair = arith.constant dense<[1, 2]> : tensor<2xi64>
  %zeros = arith.constant dense<0> : !x
  // expected-remark @+1 {{copies tensor<2xi64> (16 bytes), since it is a constant}}
  %y = iu.set %pair[%i], %v : tensor<2xi64>[index], i64
  %z = iu.set %zeros[%i], %v inplace : !x[index], i64
  return %y, %z : tensor<2xi64>, !x
}

func.func @in_a_loop(%x: !x {iu.donate}, %lo: index, %hi: index, %v: i64) -> !x {
  %c1 = arith.constant 1 : index
  // expected-note @+1 {{this loop repeats it}}
  %r = scf.for %i = %lo to %hi step %c1 iter_args(%t = %x) -> !x {
    // expected-remark @+1 {{copies tensor<100xi64> (800 bytes) in a loop, since its old value is used later}}
    %u = iu.set %t[%i], %v : !x[index], i64
    %j = iu.at %u[0] : !x -> i64
    // expected-note @+1 {{this forces the copy}}
    %old = iu.at %t[%j] : !x[i64] -> i64
    %w = iu.add %u[1], %old : !x, i64
    scf.yield %w : !x
  }
  return %r : !x
}

func.func @returned_twice(%x: !x {iu.donate}) -> (!x, !x) {
  // expected-remark @+1 {{since it is passed on twice}}
  return %x, %x : !x, !x
}

// The first update makes the only copy, whichever branches are taken.
// expected-note @below {{this forces the copy}}
func.func @guarded_chain(%x: !x, %v: i64, %c: i1, %d: i1, %e: i1) -> !x {
  // expected-remark @+1 {{since argument 0 is not donated}}
  %0 = iu.set %x[0], %v : !x, i64
  // expected-remark @+1 {{since argument 0 is not donated}}
  %1 = arith.select %c, %0, %x : !x
  %2 = iu.set %1[1], %v : !x, i64
  %3 = arith.select %d, %2, %1 : !x
  %4 = iu.set %3[2], %v : !x, i64
  %5 = arith.select %e, %4, %3 : !x
  return %5 : !x
}

// -----

!x = tensor<100xi64>

// The only call folds away, and the callee's copy with it.
func.func private @orphan(%x: !x, %v: i64) -> (!x, !x) attributes {no_inline} {
  %y = iu.set %x[0], %v : !x, i64
  return %x, %y : !x, !x
}

func.func @never_calls(%x: !x {iu.donate}, %v: i64) -> !x {
  %never = arith.constant false
  %result = scf.if %never -> !x {
    %pair:2 = func.call @orphan(%x, %v) : (!x, i64) -> (!x, !x)
    scf.yield %pair#1 : !x
  } else {
    scf.yield %x : !x
  }
  return %result : !x
}

// -----

!x = tensor<900xf32>

func.func private @read(%x: !x, %i: index) -> f32 {
  %element = iu.at %x[%i] : !x[index] -> f32
  return %element : f32
}

func.func @momentum(%x: !x, %velocity: !x, %i: index, %seed: f32) -> !x {
  %y, %gradient = iu.vjp @read(%x, %i) seed(%seed) wrt [0] : (!x, index) -> (f32, !x)
  %half = arith.constant dense<0.5> : !x
  %decayed = arith.mulf %half, %velocity : !x
  // expected-remark @+1 {{copies tensor<900xf32> (3600 bytes), since this makes a row-sparse gradient dense}}
  %sum = arith.addf %decayed, %gradient : !x
  %stepped = arith.subf %x, %sum : !x
  return %stepped : !x
}

func.func @gradient_is_returned(%x: !x, %i: index, %seed: f32) -> !x {
  %y, %gradient = iu.vjp @read(%x, %i) seed(%seed) wrt [0] : (!x, index) -> (f32, !x)
  return %gradient : !x
}
