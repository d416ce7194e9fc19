// Canonicalization merges an integer's conversion with a following `truncf`, which then rounds once
// and not twice.
// Once this fails, stop disabling the two `TruncF` patterns in lib/Workarounds/Canonicalize.cpp.

// RUN: %mlir-opt %s --canonicalize | FileCheck %s

// CHECK: arith.sitofp %arg0 : i64 to f16
// CHECK: arith.uitofp %arg0 : i64 to f16
func.func @f(%x: i64) -> (f16, f16) {
  %a = arith.sitofp %x : i64 to f32
  %b = arith.truncf %a : f32 to f16
  %c = arith.uitofp %x : i64 to f32
  %d = arith.truncf %c : f32 to f16
  return %b, %d : f16, f16
}
