// RUN: iu-opt %s --split-input-file --verify-diagnostics

func.func @true(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected an integer, but found 'true'}}
  iu.at %x[true] : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @false_bound(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected an integer, but found 'false'}}
  iu.at %x[:false] : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @huge_literal(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected an integer that fits in 64 bits, but found 9223372036854775808}}
  iu.at %x[9223372036854775808] : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @missing_item(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected an integer, an SSA value, a slice, '...' or 'new'}}
  iu.at %x[0, ] : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @unpack_literal(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected an SSA value after '*'}}
  iu.at %x[*1] : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @window_length(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected an integer literal after '+:'}}
  iu.at %x[0 +: %i] : tensor<3x4xf32>[index] -> f32
  return
}

// -----

func.func @missing_type(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected a type in brackets for each of the subscript's 1 SSA values, but found 0}}
  iu.at %x[%i] : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @missing_value(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected ',' and a value after the subscript}}
  iu.set %x[0] : tensor<3x4xf32>
  return
}

// -----

func.func @unknown_mode(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected 'error', 'drop', 'clip', 'wrap' or 'unchecked', but found 'fill'}}
  iu.at %x[0] oob(fill) : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @fill_on_update(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected a flag of 'iu.set', but found 'fill'}}
  iu.set %x[0], %v fill(0.0 : f32) : tensor<3x4xf32>, f32
  return
}

// -----

func.func @repeated_flag(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected each flag once, but found 'sorted' again}}
  iu.at %x[0] sorted sorted : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @repeated_mode(%x: tensor<3x4xf32>, %v: f32, %i: index) {
  // expected-error @+1 {{expected each flag once, but found 'oob' again}}
  iu.at %x[0] oob(clip) oob(wrap) : tensor<3x4xf32> -> f32
  return
}
