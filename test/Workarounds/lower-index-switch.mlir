// The lowering of `scf.index_switch` compares only 32 bits.
// Once this fails, delete `renumberCases` from lib/Workarounds/Lowering.cpp.

// RUN: %mlir-opt %s --convert-scf-to-cf | FileCheck %s

// CHECK: cf.switch %{{.*}} : i32
func.func @f(%i: index, %a: f32, %b: f32) -> f32 {
  %r = scf.index_switch %i -> f32
  case 1 {
    scf.yield %a : f32
  }
  default {
    scf.yield %b : f32
  }
  return %r : f32
}
