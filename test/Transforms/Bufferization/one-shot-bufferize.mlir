// RUN: iu-opt %s --iu-normalize --iu-one-shot-bufferize --canonicalize | FileCheck %s

// CHECK-LABEL: func private @private_arguments_are_writable(%arg0: memref<9xf32>
// CHECK-NOT:     memref.copy
// CHECK:         iu.scatter %arg0
func.func private @private_arguments_are_writable(%x: tensor<9xf32>, %v: f32) -> tensor<9xf32> {
  %y = iu.set %x[0], %v : tensor<9xf32>, f32
  return %y : tensor<9xf32>
}

// CHECK-LABEL: func @only_donation_makes_public_ones_so
// CHECK:         memref.copy %arg0, %[[COPY:.*]] :
// CHECK:         iu.scatter %[[COPY]]
func.func @only_donation_makes_public_ones_so(%x: tensor<9xf32> {bufferization.writable = true}, %v: f32) -> tensor<9xf32> {
  %y = iu.set %x[0], %v : tensor<9xf32>, f32
  return %y : tensor<9xf32>
}

// CHECK-LABEL: func @value_is_read_as_it_was
// CHECK:         memref.copy
func.func @value_is_read_as_it_was(%x: tensor<9xf32> {iu.donate}) -> tensor<9xf32> {
  %y = iu.set %x[::-1], %x : tensor<9xf32>, tensor<9xf32>
  return %y : tensor<9xf32>
}

// CHECK-LABEL: func @other_dialects_are_left_alone
// CHECK:         tosa.abs %{{.*}} : (tensor<9xf32>) -> tensor<9xf32>
func.func @other_dialects_are_left_alone(%x: tensor<9xf32>) -> tensor<9xf32> {
  %y = tosa.abs %x : (tensor<9xf32>) -> tensor<9xf32>
  return %y : tensor<9xf32>
}
