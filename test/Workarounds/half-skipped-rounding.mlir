// Emulating `bf16` in `f32` marks the conversions `contract`, so the rounding between two ops folds
// away.
// Once this fails, use that pass in place of `widenHalves` in lib/Workarounds/HalfPrecision.cpp.

// RUN: %mlir-opt %s --arith-emulate-unsupported-floats="source-types=bf16 target-type=f32" --canonicalize | FileCheck %s

// CHECK:      %[[SUM:.*]] = arith.addf
// CHECK-NEXT: arith.mulf %[[SUM]], %[[SUM]]
func.func @f(%x: bf16, %y: bf16) -> bf16 {
  %sum = arith.addf %x, %y : bf16
  %square = arith.mulf %sum, %sum : bf16
  return %square : bf16
}
