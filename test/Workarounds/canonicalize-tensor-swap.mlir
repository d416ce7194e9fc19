// Canonicalization splits a swap of tensors into two selects, which hides that the results never
// alias.
// Once this fails, stop disabling `ConvertTrivialIfToSelect` in lib/Workarounds/Canonicalize.cpp.

// RUN: %mlir-opt %s --canonicalize | FileCheck %s

!t = tensor<4xf32>

// CHECK-COUNT-2: arith.select
func.func @f(%swap: i1, %x: !t, %y: !t) -> (!t, !t) {
  %r:2 = scf.if %swap -> (!t, !t) {
    scf.yield %y, %x : !t, !t
  } else {
    scf.yield %x, %y : !t, !t
  }
  return %r#0, %r#1 : !t, !t
}
