// `atan2(0, 0)` folds to NaN, where C gives 0.
// Once this fails, `angle` in lib/Transforms/Legalize/ExpandComplex.cpp need not avoid the origin.

// RUN: %mlir-opt %s --canonicalize | FileCheck %s

// CHECK: arith.constant 0x7FC00000
func.func @f() -> f32 {
  %zero = arith.constant 0.0 : f32
  %angle = math.atan2 %zero, %zero : f32
  return %angle : f32
}
