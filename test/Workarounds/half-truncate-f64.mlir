// A conversion to `bf16` is expanded to integer ops only if it is from `f32`.
// Once this fails, delete `roundOnce` from lib/Workarounds/HalfPrecision.cpp.

// RUN: %mlir-opt %s --arith-expand=include-bf16 | FileCheck %s

// CHECK: arith.truncf %arg0 : f64 to bf16
func.func @f(%x: f64) -> bf16 {
  %y = arith.truncf %x : f64 to bf16
  return %y : bf16
}
