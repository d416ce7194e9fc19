// The verifier rejects an empty slice that starts at the end of its tensor.
// Once this fails, the builder of `concatenate` need not skip empty arrays, and
// `viewsCastOfEmptyBuffer` can go from lib/Workarounds/Canonicalize.cpp.

// RUN: not %mlir-opt %s 2>&1 | FileCheck %s

// CHECK: offset 0 is out-of-bounds: 4 >= 4
func.func @f(%empty: tensor<0xf32>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tensor.insert_slice %empty into %x[4][0][1] : tensor<0xf32> into tensor<4xf32>
  return %y : tensor<4xf32>
}
