// Canonicalization erases a loop whose bounds lie further apart than their type can count.
// Once this fails, delete `widenCounter` from `--iu-widen-integers`, and the check of the span from
// `checkLoop` in lib/Transforms/Legalize/CheckDenseOps.cpp.

// RUN: %mlir-opt %s --canonicalize | FileCheck %s

func.func private @use(i8)

// CHECK-LABEL: func @f
// CHECK-NEXT:    return
func.func @f() {
  %low = arith.constant -100 : i8
  %high = arith.constant 100 : i8
  %step = arith.constant 1 : i8
  scf.for %i = %low to %high step %step : i8 {
    func.call @use(%i) : (i8) -> ()
  }
  return
}
