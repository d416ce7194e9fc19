// RUN: iu-opt %s --iu-legalize-scalars --verify-diagnostics

// LLVM would ignore a directed rounding.
func.func @downward(%x: f64) -> f32 {
  // expected-error @+1 {{can be compiled only with 'to_nearest_even'}}
  %y = arith.truncf %x downward : f64 to f32
  return %y : f32
}
