// RUN: iu-opt %s --allow-unregistered-dialect --iu-lower-to-upstream | FileCheck %s
// RUN: iu-opt %s --allow-unregistered-dialect --iu-bufferize | FileCheck %s

// Ops of other dialects stay as they are, and in their order.
// CHECK-LABEL: func @mixed
// CHECK:         "other.source"() {seed = 7 : i64} : () -> tensor<4xf32>
// CHECK:         tosa.abs {{.*}} : (tensor<4xf32>) -> tensor<4xf32>
// CHECK:         "other.sink"(%{{.*}}) : (tensor<4xf32>) -> ()
func.func @mixed(%i: index, %v: f32) {
  %x = "other.source"() {seed = 7} : () -> tensor<4xf32>
  %y = iu.add %x[%i], %v : tensor<4xf32>[index], f32
  %z = tosa.abs %y : (tensor<4xf32>) -> tensor<4xf32>
  "other.sink"(%z) : (tensor<4xf32>) -> ()
  return
}
