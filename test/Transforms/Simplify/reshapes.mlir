// RUN: iu-opt %s --iu-bufferize | FileCheck %s --implicit-check-not=memref.copy --implicit-check-not=memref.alloc

!x = tensor<60x50xf32>
!flat = tensor<3000xf32>
!part = tensor<2999xf32>

// The read and the write reshape on their own, and still become one update.
// CHECK-LABEL: func @add_through_a_view
// CHECK-NOT:     linalg
// CHECK:         iu.scatter
// CHECK:         return %arg0
func.func @add_through_a_view(%x: !x {iu.donate}, %v: !part) -> !x {
  %read = tensor.collapse_shape %x [[0, 1]] : !x into !flat
  %old = iu.at %read[1:] : !flat -> !part
  %new = arith.addf %old, %v : !part
  %written = tensor.collapse_shape %x [[0, 1]] : !x into !flat
  %flat = iu.set %written[1:], %new : !flat, !part
  %y = tensor.expand_shape %flat [[0, 1]] output_shape [60, 50] : !flat into !x
  return %y : !x
}

// CHECK-LABEL: func @version_is_assigned_back
// CHECK-NOT:     linalg
// CHECK:         return %arg0
func.func @version_is_assigned_back(%x: !x {iu.donate}, %v: f32) -> !x {
  %view = tensor.collapse_shape %x [[0, 1]] : !x into !flat
  %flat = iu.set %view[7], %v : !flat, f32
  %y = tensor.expand_shape %flat [[0, 1]] output_shape [60, 50] : !flat into !x
  %z = iu.set %x[...], %y : !x, !x
  return %z : !x
}

// CHECK-LABEL: func @two_whole_writes_are_one_pass
// CHECK:         linalg.generic
// CHECK-NOT:     linalg.generic
// CHECK:         return %arg0
func.func @two_whole_writes_are_one_pass(%x: !x {iu.donate}, %v: !x) -> !x {
  %product = arith.mulf %v, %x : !x
  %y = iu.set %x[...], %product : !x, !x
  %sum = arith.addf %v, %y : !x
  %z = iu.set %y[...], %sum : !x, !x
  return %z : !x
}

// CHECK-LABEL: func @write_is_taken_back
// CHECK:         iu.scatter
// CHECK:         scf.if
// CHECK:           iu.scatter
// CHECK:         return %arg0
func.func @write_is_taken_back(%x: !x {iu.donate}, %i: index, %v: f32) -> !x {
  %view = tensor.collapse_shape %x [[0, 1]] : !x into !flat
  %flat = iu.add %view[%i], %v : !flat[index], f32
  %y = tensor.expand_shape %flat [[0, 1]] output_shape [60, 50] : !flat into !x
  %corner = iu.at %y[0, 0] : !x -> f32
  %keeps = arith.cmpf olt, %corner, %v : f32
  %z = arith.select %keeps, %y, %x : !x
  return %z : !x
}

// CHECK-LABEL: func @element_of_a_flattened_slice
// CHECK:         arith.remui
// CHECK:         memref.load %arg0
func.func @element_of_a_flattened_slice(%x: !x, %i: index) -> f32 {
  %columns = iu.at %x[:, 10:] : !x -> tensor<60x40xf32>
  %flat = tensor.collapse_shape %columns [[0, 1]] : tensor<60x40xf32> into tensor<2400xf32>
  %element = iu.at %flat[%i] : tensor<2400xf32>[index] -> f32
  return %element : f32
}
