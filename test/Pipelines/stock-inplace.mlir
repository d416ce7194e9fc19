// RUN: iu-opt %s --split-input-file --verify-diagnostics \
// RUN:   --one-shot-bufferize=bufferize-function-boundaries

func.func @allowed(%x: tensor<9xf32>, %v: f32) -> tensor<9xf32> {
  %y = iu.set %x[0], %v inplace : tensor<9xf32>, f32
  return %y : tensor<9xf32>
}

// -----

func.func @read_later(%x: tensor<9xf32>, %v: f32) -> (tensor<9xf32>, f32) {
  // expected-error @+1 {{this update is marked 'inplace', but One-Shot Analysis copies its tensor}}
  %y = iu.set %x[0], %v inplace : tensor<9xf32>, f32
  %old = iu.at %x[0] : tensor<9xf32> -> f32
  return %y, %old : tensor<9xf32>, f32
}
