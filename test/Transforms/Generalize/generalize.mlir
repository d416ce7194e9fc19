// RUN: iu-opt %s --iu-generalize -o %t
// RUN: FileCheck %s < %t
// RUN: iu-opt %s --iu-generalize=all | FileCheck %s --check-prefix=ALL
// RUN: %run %t --input '[[1, 2, 3], [4, 5, 6]]' --input '[0, 0]' --input 1 --input 0.5 --input 1 \
// RUN:   | FileCheck %s --check-prefix=VALUES
// RUN: not iu-run %t --input '[[1, 2, 3]]' --input '[0, 0]' --input 1 --input 0.5 --input 0 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PREMISE

// A constant and a literal are passed through the derivative.
// CHECK-LABEL: func private @loss(%arg0: tensor<?x3xf32>, %arg1: f32, %arg2: i64)
// CHECK:         iu.at %arg0[%arg2, 2]

// The reshape keeps both extents, and the length is that of an argument.
// CHECK-LABEL: func @f(%arg0: tensor<?x3xf32>, %arg1: tensor<?xi64>, %arg2: f32, %arg3: f32, %arg4: i64)
// CHECK:         arith.cmpi eq
// CHECK:         arith.cmpi sgt
// CHECK:         iu.vjp @loss(%arg0, %arg3, %arg4) seed(%arg2)
// CHECK-NOT:     collapse_shape
// CHECK:         tensor.expand_shape %arg0 {{.*}} into tensor<?x1x3xf32>
// CHECK:         arith.index_cast %{{.*}} : index to i32

// ALL: func @f(%arg0: tensor<?x?xf32>, %arg1: tensor<?xi64>,
// ALL-SAME: -> (tensor<?x?xf32>, tensor<?x1x?xf32>, i32)

// VALUES:      {{\[}}[0.0, 0.0, 0.0], [0.0, 0.0, 0.5]]
// VALUES-NEXT: {{\[\[}}[1.0, 2.0, 3.0]], {{\[}}[4.0, 5.0, 6.0]]]
// VALUES-NEXT: 2
// PREMISE: the program was not compiled for these extents

module {
  func.func private @loss(%x: tensor<4x3xf32>) -> f32 {
    %scale = arith.constant 0.25 : f32
    %y = iu.at %x[2, 2] : tensor<4x3xf32> -> f32
    %z = arith.mulf %y, %scale : f32
    return %z : f32
  }
  func.func @f(%x: tensor<4x3xf32>, %ids: tensor<4xi64>, %seed: f32)
      -> (tensor<4x3xf32>, tensor<4x1x3xf32>, i32) {
    %y, %dx = iu.vjp @loss(%x) seed(%seed) wrt [0]
        : (tensor<4x3xf32>) -> (f32, tensor<4x3xf32>)
    %flat = tensor.collapse_shape %x [[0, 1]] : tensor<4x3xf32> into tensor<12xf32>
    %view = tensor.expand_shape %flat [[0, 1, 2]] output_shape [4, 1, 3]
        : tensor<12xf32> into tensor<4x1x3xf32>
    %length = arith.constant 4 : i32
    return %dx, %view, %length : tensor<4x3xf32>, tensor<4x1x3xf32>, i32
  }
}

module {
  func.func private @loss(%x: tensor<8x3xf32>) -> f32 {
    %scale = arith.constant 0.125 : f32
    %y = iu.at %x[5, 2] : tensor<8x3xf32> -> f32
    %z = arith.mulf %y, %scale : f32
    return %z : f32
  }
  func.func @f(%x: tensor<8x3xf32>, %ids: tensor<8xi64>, %seed: f32)
      -> (tensor<8x3xf32>, tensor<8x1x3xf32>, i32) {
    %y, %dx = iu.vjp @loss(%x) seed(%seed) wrt [0]
        : (tensor<8x3xf32>) -> (f32, tensor<8x3xf32>)
    %flat = tensor.collapse_shape %x [[0, 1]] : tensor<8x3xf32> into tensor<24xf32>
    %view = tensor.expand_shape %flat [[0, 1, 2]] output_shape [8, 1, 3]
        : tensor<24xf32> into tensor<8x1x3xf32>
    %length = arith.constant 8 : i32
    return %dx, %view, %length : tensor<8x3xf32>, tensor<8x1x3xf32>, i32
  }
}
