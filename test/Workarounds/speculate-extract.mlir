// `tensor.extract` counts as speculatable, so it can move above the check of its index, or out of a
// loop that never runs.
// Once this fails, see whether reads still need `iu.guard`.

// RUN: %mlir-opt %s --loop-invariant-code-motion | FileCheck %s

// CHECK: tensor.extract
// CHECK: scf.for
func.func @f(%x: tensor<?xi32>, %low: index, %high: index, %step: index, %init: i32) -> i32 {
  %r = scf.for %i = %low to %high step %step iter_args(%sum = %init) -> i32 {
    %term = tensor.extract %x[%low] : tensor<?xi32>
    %next = arith.addi %sum, %term : i32
    scf.yield %next : i32
  }
  return %r : i32
}
