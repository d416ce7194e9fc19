// RUN: iu-opt %s --iu-box-scalars="arguments=0,1 results=0,1" --split-input-file --verify-diagnostics | FileCheck %s

// Tensors, and the scalars that are not chosen, stay as they are.
// CHECK-LABEL: func @chosen
// CHECK-SAME:    (%[[X:.*]]: tensor<f32>, %[[T:.*]]: tensor<4xf32>, %[[N:.*]]: i64) -> (tensor<f32>, tensor<4xf32>, i64)
// CHECK:         %[[ELEMENT:.*]] = tensor.extract %[[X]][]
// CHECK:         %[[BOX:.*]] = tensor.from_elements %[[ELEMENT]] : tensor<f32>
// CHECK:         return %[[BOX]], %[[T]], %[[N]]
func.func @chosen(%x: f32, %t: tensor<4xf32>, %n: i64) -> (f32, tensor<4xf32>, i64) {
  return %x, %t, %n : f32, tensor<4xf32>, i64
}

// CHECK: func private @inner(%{{.*}}: f32)
func.func private @inner(%x: f32) {
  return
}

// -----

// expected-error @+1 {{has no such argument or result to box}}
func.func @too_few(%x: f32) -> f32 {
  return %x : f32
}

// -----

// expected-error @+1 {{cannot change its type, since it is used}}
func.func @recursive(%x: f32, %y: f32) -> (f32, f32) {
  %r:2 = call @recursive(%y, %x) : (f32, f32) -> (f32, f32)
  return %r#0, %r#1 : f32, f32
}
