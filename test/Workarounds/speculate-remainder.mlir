// A remainder counts as speculatable, although it traps on a divisor of 0.
// Once this fails, delete the exceptions for `arith::RemSIOp` and `arith::RemUIOp` beside each use
// of `isPure`, in the vectorizer, in fusion and in lib/Autodiff/Preprocess.cpp.

// RUN: %mlir-opt %s --loop-invariant-code-motion | FileCheck %s

// CHECK: arith.remsi
// CHECK: scf.for
func.func @f(%x: i32, %y: i32, %low: index, %high: index, %step: index, %init: i32) -> i32 {
  %r = scf.for %i = %low to %high step %step iter_args(%sum = %init) -> i32 {
    %term = arith.remsi %x, %y : i32
    %next = arith.addi %sum, %term : i32
    scf.yield %next : i32
  }
  return %r : i32
}
