// Complex ops are folded as if there were no rounding, signed zeros, infinities or branch cuts.
// Once this fails, `--iu-expand-complex` can leave sums alone, and the sparse step can fold complex
// factors.

// RUN: %mlir-opt %s --canonicalize | FileCheck %s

// CHECK: return %arg0, %arg0, %arg0, %arg0
func.func @f(%a: complex<f32>, %b: complex<f32>)
    -> (complex<f32>, complex<f32>, complex<f32>, complex<f32>) {
  %zero = complex.constant [0.0 : f32, 0.0 : f32] : complex<f32>
  %one = complex.constant [1.0 : f32, 0.0 : f32] : complex<f32>
  %sum = complex.add %a, %b : complex<f32>
  %exp = complex.exp %a : complex<f32>
  %0 = complex.sub %sum, %b : complex<f32>
  %1 = complex.add %a, %zero : complex<f32>
  %2 = complex.mul %a, %one : complex<f32>
  %3 = complex.log %exp : complex<f32>
  return %0, %1, %2, %3 : complex<f32>, complex<f32>, complex<f32>, complex<f32>
}
