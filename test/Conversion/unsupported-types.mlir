// RUN: iu-opt %s --convert-tensor-to-iu --convert-tosa-to-iu | FileCheck %s --implicit-check-not=iu.

// The dialect has no elements of type `index`.
// CHECK-LABEL: func @index_elements(
// CHECK:         tensor.gather
func.func @index_elements(%x: tensor<9xindex>, %at: tensor<3x1xi32>) -> tensor<3xindex> {
  %r = tensor.gather %x[%at] gather_dims([0]) : (tensor<9xindex>, tensor<3x1xi32>) -> tensor<3xindex>
  return %r : tensor<3xindex>
}

// An array of `i1` would be read as a mask.
// CHECK-LABEL: func @boolean_indices(
// CHECK:         tensor.scatter
func.func @boolean_indices(%x: tensor<9xf32>, %at: tensor<3x1xi1>, %v: tensor<3xf32>) -> tensor<9xf32> {
  %r = tensor.scatter %v into %x[%at] scatter_dims([0]) unique
      : (tensor<3xf32>, tensor<9xf32>, tensor<3x1xi1>) -> tensor<9xf32>
  return %r : tensor<9xf32>
}

// The dialect has no floats of 8 bits.
// CHECK-LABEL: func @f8_elements(
// CHECK:         tosa.gather
func.func @f8_elements(%x: tensor<1x9x2xf8E5M2>, %at: tensor<1x3xi32>) -> tensor<1x3x2xf8E5M2> {
  %r = tosa.gather %x, %at : (tensor<1x9x2xf8E5M2>, tensor<1x3xi32>) -> tensor<1x3x2xf8E5M2>
  return %r : tensor<1x3x2xf8E5M2>
}

// A subscript needs ranks, of the scattered value too.
// CHECK-LABEL: func @unranked(
// CHECK:         tosa.scatter
func.func @unranked(%x: tensor<1x9x2xf32>, %at: tensor<1x3xi32>, %v: tensor<*xf32>) -> tensor<1x9x2xf32> {
  %r = tosa.scatter %x, %at, %v : (tensor<1x9x2xf32>, tensor<1x3xi32>, tensor<*xf32>) -> tensor<1x9x2xf32>
  return %r : tensor<1x9x2xf32>
}
