// Updates in loops, branches and calls.

!v = tensor<?xi32>

// RUN: %run %s --entry prefix_sums --input '[1, 2, 3, 4]' --input 4 | FileCheck %s --check-prefix=SUMS
// SUMS: [1, 3, 6, 10]

// A failure ends the loop, however long it was to be.
// RUN: %run %s --entry prefix_sums --input '[1, 2]' --input 9000000000000000000 | FileCheck %s --check-prefix=STOPS
func.func @prefix_sums(%x: !v {iu.donate}, %n: index) -> !v {
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c1 to %n step %c1 iter_args(%t = %x) -> !v {
    %before = arith.subi %i, %c1 : index
    %v = iu.at %t[%before] : !v[index] -> i32
    // STOPS: :[[@LINE+2]]:10: error: index 2 is out of bounds for axis 0 with size 2
    // STOPS-NEXT: status 1
    %u = iu.add %t[%i], %v : !v[index], i32
    scf.yield %u : !v
  }
  return %r : !v
}

// A bad read in a loop that never runs is no failure.
// RUN: %run %s --entry never_runs --input '[1]' --input '[4000000000]' --input 0 | FileCheck %s --check-prefix=NEVER
// NEVER: [1]
func.func @never_runs(%x: !v, %ids: tensor<?xi64>, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> !v {
    %v = iu.at %x[%ids] : !v[tensor<?xi64>] -> !v
    %u = arith.addi %t, %v : !v
    scf.yield %u : !v
  }
  return %r : !v
}

// RUN: %run %s --entry swapped_carries --input '[1, 2]' --input '[3, 4]' | FileCheck %s --check-prefix=SWAP
// SWAP:      [4, 4]
// SWAP-NEXT: [3, 2]
func.func @swapped_carries(%a: !v {iu.donate}, %b: !v) -> (!v, !v) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : i32
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %a, %q = %b) -> (!v, !v) {
    %u = iu.add %p[0], %one : !v, i32
    scf.yield %q, %u : !v, !v
  }
  return %r#0, %r#1 : !v, !v
}

// The old tensor is read after the update, and chosen against it.
// RUN: %run %s --entry old_or_new --input '[1, 2, 3]' --input true | FileCheck %s --check-prefix=NEW
// RUN: %run %s --entry old_or_new --input '[1, 2, 3]' --input false | FileCheck %s --check-prefix=OLD
// NEW: [3, 2, 1]
// OLD: [1, 2, 3]
func.func @old_or_new(%x: !v {iu.donate}, %c: i1) -> !v {
  %last = iu.at %x[-1] : !v -> i32
  %0 = iu.set %x[0], %last : !v, i32
  %first = iu.at %x[0] : !v -> i32
  %1 = iu.set %0[-1], %first : !v, i32
  %r = arith.select %c, %1, %x : !v
  return %r : !v
}

// Tensors of changing size pass through a while loop and a recursive call.
// RUN: %run %s --entry shrinks --input '[1, 2, 3, 4, 5, 6]' | FileCheck %s --check-prefix=SHRINKS
// SHRINKS:      [5, 6]
// SHRINKS-NEXT: 21
func.func @shrinks(%x: !v) -> (!v, i32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %r = scf.while (%t = %x) : (!v) -> !v {
    %n = tensor.dim %t, %c0 : !v
    %long = arith.cmpi sgt, %n, %c2 : index
    scf.condition(%long) %t : !v
  } do {
  ^bb0(%t: !v):
    %rest = iu.at %t[1:] : !v -> !v
    scf.yield %rest : !v
  }
  %sum = call @sum(%x) : (!v) -> i32
  return %r, %sum : !v, i32
}

func.func private @sum(%x: !v) -> i32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %n = tensor.dim %x, %c0 : !v
  %empty = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %empty -> i32 {
    scf.yield %zero : i32
  } else {
    %head = iu.at %x[0] : !v -> i32
    %tail = iu.at %x[1:] : !v -> !v
    %rest = func.call @sum(%tail) : (!v) -> i32
    %total = arith.addi %head, %rest : i32
    scf.yield %total : i32
  }
  return %r : i32
}

// The region of an iu.apply may read, call and fail.
// RUN: %run %s --entry look_up --input '[1, 0, 1]' --input '[7, 8]' | FileCheck %s --check-prefix=FOUND
// RUN: %run %s --entry look_up --input '[1, 2]' --input '[7, 8]' | FileCheck %s --check-prefix=MISSING
// RUN: %run %s --entry look_up --input '[0]' --input '[-7]' | FileCheck %s --check-prefix=ASSERTS
// FOUND:   [8, 7, 8]
// MISSING: error: index 2 is out of bounds for axis 0 with size 2
// ASSERTS: error: 100% positive
func.func @look_up(%x: !v {iu.donate}, %table: !v) -> !v {
  %zero = arith.constant 0 : i32
  %y = iu.apply %x[:] : !v {
  ^bb0(%old: i32):
    %new = iu.at %table[%old] : !v[i32] -> i32
    %positive = arith.cmpi sgt, %new, %zero : i32
    cf.assert %positive, "100% positive"
    iu.yield %new : i32
  }
  return %y : !v
}

// The region reads the tensor as it was.
// RUN: %run %s --entry reads_itself --input '[1, 2, 0]' | FileCheck %s --check-prefix=ITSELF
// ITSELF: [2, 0, 1]
func.func @reads_itself(%x: !v {iu.donate}) -> !v {
  %y = iu.apply %x[:] : !v {
  ^bb0(%old: i32):
    %new = iu.at %x[%old] oob(clip) : !v[i32] -> i32
    iu.yield %new : i32
  }
  return %y : !v
}

// One buffer behind two results, and behind two arguments of a callee.
// RUN: %run %s --entry aliases --input '[1, 2]' | FileCheck %s --check-prefix=ALIASES
// ALIASES:      [4, 2]
// ALIASES-NEXT: [2, 1]
// ALIASES-NEXT: [2, 1]
func.func @aliases(%x: !v {iu.donate}) -> (!v, !v, !v) {
  %a, %b = call @reverse_twice(%x, %x) : (!v, !v) -> (!v, !v)
  %two = arith.constant 2 : i32
  %c = iu.mul %a[:], %two : !v, i32
  return %c, %b, %b : !v, !v, !v
}

func.func private @reverse_twice(%x: !v, %y: !v) -> (!v, !v) {
  %r = iu.set %x[::-1], %y : !v, !v
  return %r, %r : !v, !v
}

// Functions may have the names of those in the C library.
// RUN: %run %s --entry pow --input '[3, 2]' --input 2 | FileCheck %s --check-prefix=POW
// POW: [9.0, 4.0]
func.func @pow(%x: tensor<?xf64>, %v: f64) -> tensor<?xf64> {
  %y = call @memcpy(%x, %v) : (tensor<?xf64>, f64) -> tensor<?xf64>
  return %y : tensor<?xf64>
}

func.func private @memcpy(%x: tensor<?xf64>, %v: f64) -> tensor<?xf64> {
  %y = iu.pow %x[:], %v : tensor<?xf64>, f64
  return %y : tensor<?xf64>
}

// A loop may change an extent that was static before it.
// RUN: %run %s --entry halve --input '[1, 2, 3, 4, 5]' --input 2 | FileCheck %s --check-prefix=HALVE
// HALVE: [1, 5]
func.func @halve(%x: tensor<5xi32>, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = tensor.cast %x : tensor<5xi32> to !v
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%left = %first) -> !v {
    %half = iu.at %left[::2] : !v -> !v
    scf.yield %half : !v
  }
  return %last : !v
}
