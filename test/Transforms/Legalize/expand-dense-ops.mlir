// RUN: iu-opt %s --iu-expand-dense-ops | FileCheck %s \
// RUN:   --implicit-check-not='{{tensor.bitcast|linalg.(softmax|pack|unpack)}}'

!v = tensor<?xi32>

// RUN: iu-run %s --entry elementwise --input '[1, 2]' --input '[3]' --input false | FileCheck %s --check-prefix=ELEMENTS
// ELEMENTS:      [0, 0]
// ELEMENTS-NEXT: [3]

// CHECK-LABEL: func @elementwise
// CHECK:         linalg.generic
// CHECK:           arith.xori {{.*}} : i32
// CHECK:         arith.select %arg2, %arg0, %arg1 : tensor<?xi32>
func.func @elementwise(%x: !v, %y: !v, %first: i1) -> (!v, !v) {
  %zeros = arith.xori %x, %x : !v
  %chosen = arith.select %first, %x, %y : !v
  return %zeros, %chosen : !v, !v
}

// RUN: iu-run %s --entry composites --input '[5, 5, 5, 5]' --input '[1, 2, 3, 4]' | FileCheck %s --check-prefix=COMPOSITES
// COMPOSITES:      [1048576000, 1048576000, 1048576000, 1048576000]
// COMPOSITES-NEXT: [1.0, 2.0, 3.0, 4.0]
// COMPOSITES-NEXT: [5.0, 5.0, 5.0, 5.0]
func.func @composites(%x: tensor<4xf32>, %y: tensor<4xf32>)
    -> (tensor<4xi32>, tensor<4xf32>, tensor<4xf32>) {
  %flat = tensor.empty() : tensor<4xf32>
  %tiles = tensor.empty() : tensor<2x2xf32>
  %soft = linalg.softmax dimension(0) ins(%x : tensor<4xf32>) outs(%flat : tensor<4xf32>) -> tensor<4xf32>
  %bits = tensor.bitcast %soft : tensor<4xf32> to tensor<4xi32>
  %packed = linalg.pack %y inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<4xf32> -> tensor<2x2xf32>
  %back = linalg.unpack %packed inner_dims_pos = [0] inner_tiles = [2] into %flat : tensor<2x2xf32> -> tensor<4xf32>
  %clamped = math.clampf %y to [%x, %x] : tensor<4xf32>
  return %bits, %back, %clamped : tensor<4xi32>, tensor<4xf32>, tensor<4xf32>
}

// A bitcast is done element by element.
// CHECK-LABEL: func @bitcast(
// CHECK:         linalg.generic
// CHECK:           arith.bitcast %{{.*}} : i32 to f32
func.func @bitcast(%x: !v) -> tensor<?xf32> {
  %y = tensor.bitcast %x : !v to tensor<?xf32>
  return %y : tensor<?xf32>
}

// A choice by a tensor of conditions is elementwise.
// CHECK-LABEL: func @where(
// CHECK:         linalg.generic
// CHECK:           arith.select %{{.*}} : i32
func.func @where(%m: tensor<?xi1>, %x: !v, %y: !v) -> !v {
  %chosen = arith.select %m, %x, %y : tensor<?xi1>, !v
  return %chosen : !v
}

// A shape of `i32` is cast to `index`.
// CHECK-LABEL: func @narrow_shape(
// CHECK:         arith.index_cast %{{.*}} : i32 to index
// CHECK:         tensor.reshape %arg0(%{{.*}}) : (tensor<?xi32>, tensor<2xindex>)
func.func @narrow_shape(%x: !v, %shape: tensor<2xi32>) -> tensor<?x?xi32> {
  %y = tensor.reshape %x(%shape) : (!v, tensor<2xi32>) -> tensor<?x?xi32>
  return %y : tensor<?x?xi32>
}

// A shape of `i64` is wide enough.
// CHECK-LABEL: func @wide_shape(
// CHECK-NEXT:    tensor.reshape %arg0(%arg1)
func.func @wide_shape(%x: !v, %shape: tensor<2xi64>) -> tensor<?x?xi32> {
  %y = tensor.reshape %x(%shape) : (!v, tensor<2xi64>) -> tensor<?x?xi32>
  return %y : tensor<?x?xi32>
}
