// RUN: iu-opt %s --iu-erase-stop-gradients | FileCheck %s

// A derivative that is taken after iu-simplify still needs the op.
// RUN: iu-opt %s --iu-simplify | FileCheck %s --check-prefix=KEPT
// KEPT-COUNT-2: iu.stop_gradient

// CHECK-LABEL: func @tensor_and_scalar
// CHECK-NEXT:    return %arg0, %arg1
func.func @tensor_and_scalar(%x: tensor<3xf32>, %s: f32) -> (tensor<3xf32>, f32) {
  %y = iu.stop_gradient %x : tensor<3xf32>
  %t = iu.stop_gradient %s : f32
  return %y, %t : tensor<3xf32>, f32
}
