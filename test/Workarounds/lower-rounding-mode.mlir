// A `truncf` that asks to round upward compiles to an instruction that rounds in the processor's
// current mode.
// Once this fails, delete `dropRoundingMode` from lib/Workarounds/Lowering.cpp.

// RUN: %mlir-opt %s --convert-to-llvm | mlir-translate --mlir-to-llvmir \
// RUN:   | llc -mtriple=x86_64 | FileCheck %s --implicit-check-not=mxcsr

// CHECK:      cvtsd2ss %xmm0, %xmm0
// CHECK-NEXT: retq
func.func @f(%x: f64) -> f32 {
  %y = arith.truncf %x upward : f64 to f32
  return %y : f32
}
