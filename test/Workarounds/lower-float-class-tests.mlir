// `math.isinf` and `math.isnormal` have no lowering to LLVM.
// Once this fails, delete `lowerClassTest` from lib/Workarounds/Lowering.cpp.

// RUN: %mlir-opt %s --convert-to-llvm | FileCheck %s

// CHECK: math.isinf
// CHECK: math.isnormal
func.func @f(%x: f32) -> (i1, i1) {
  %a = math.isinf %x : f32
  %b = math.isnormal %x : f32
  return %a, %b : i1, i1
}
