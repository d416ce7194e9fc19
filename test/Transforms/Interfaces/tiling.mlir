// RUN: iu-opt %s --transform-interpreter --cse --split-input-file | FileCheck %s

// A tile of a read slices the index array, and the tensor along `:`.
// CHECK-LABEL: @read
// CHECK: scf.for %[[I:.*]] = %c0 to %c6 step %c3
// CHECK: scf.for %[[J:.*]] = %c0 to %c8 step %c4
// CHECK-DAG: %[[IDS:.*]] = tensor.extract_slice %arg1[%[[I]]] [3] [1]
// CHECK-DAG: %[[X:.*]] = tensor.extract_slice %arg0[0, %[[J]]] [9, 4] [1, 1]
// CHECK: iu.at %[[X]][%[[IDS]]] oob(wrap) : {{.*}} -> tensor<3x4xf32>
func.func @read(%x: tensor<9x8xf32>, %ids: tensor<6xi64>) -> tensor<6x8xf32> {
  %y = iu.at %x[%ids] oob(wrap) : tensor<9x8xf32>[tensor<6xi64>] -> tensor<6x8xf32>
  return %y : tensor<6x8xf32>
}

// Rows that are indexed: the positions count from the tile's first row, and those of other tiles are dropped.
// CHECK-LABEL: @rows
// CHECK: scf.for %[[I:.*]] = %c0 to %c9 step %c3
// CHECK: scf.for %[[J:.*]] = %c0 to %c8 step %c4
// CHECK: %[[COORDINATES:.*]] = linalg.generic
// CHECK:   arith.subi %{{.*}}, %[[I]]
// CHECK: %[[READ:.*]] = iu.at %[[COORDINATES]][%arg1] oob(clip) : tensor<9x1xi64>
// CHECK: %[[POSITIONS:.*]] = iu.at %[[READ]][..., 0]
// CHECK-DAG: %[[V:.*]] = tensor.extract_slice %arg2[0, %[[J]]] [6, 4] [1, 1]
// CHECK-DAG: %[[X:.*]] = tensor.extract_slice %arg0[%[[I]], %[[J]]] [3, 4] [1, 1]
// CHECK: iu.add %[[X]][%[[POSITIONS]]], %[[V]] oob(drop) acc(f32) absolute
func.func @rows(%x: tensor<9x8xf16>, %ids: tensor<6xi64>, %v: tensor<6x8xf16>) -> tensor<9x8xf16> {
  %y = iu.add %x[%ids], %v oob(clip) sorted acc(f32) : tensor<9x8xf16>[tensor<6xi64>], tensor<6x8xf16>
  return %y : tensor<9x8xf16>
}

// CHECK-LABEL: @mask
// CHECK: %[[MASK:.*]] = tensor.extract_slice %arg1{{.*}} [3, 4] [1, 1]
// CHECK: %[[X:.*]] = tensor.extract_slice %arg0{{.*}} [3, 4] [1, 1]
// CHECK: iu.set %[[X]][%[[MASK]]], %arg2 :
func.func @mask(%x: tensor<9x8xf32>, %mask: tensor<9x8xi1>, %v: f32) -> tensor<9x8xf32> {
  %y = iu.set %x[%mask], %v : tensor<9x8xf32>[tensor<9x8xi1>], f32
  return %y : tensor<9x8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.structured.match interface{TilingInterface} in %root : (!transform.any_op) -> !transform.any_op
    %tiled:3 = transform.structured.tile_using_for %ops tile_sizes [3, 4]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// The read gives the initial sums. Fused, it would reset them for each tile of the reduction.
// CHECK-LABEL: @initial_value
// CHECK: %[[BIAS:.*]] = iu.at
// CHECK: scf.for {{.*}} iter_args(%[[SUMS:.*]] = %[[BIAS]])
// CHECK: %[[PART:.*]] = tensor.extract_slice %[[SUMS]]
// CHECK: linalg.matvec {{.*}} outs(%[[PART]] :
func.func @initial_value(%a: tensor<4x6xf32>, %x: tensor<6xf32>, %table: tensor<9xf32>, %ids: tensor<4xi64>) -> tensor<4xf32> {
  %bias = iu.at %table[%ids] : tensor<9xf32>[tensor<4xi64>] -> tensor<4xf32>
  %y = linalg.matvec ins(%a, %x : tensor<4x6xf32>, tensor<6xf32>) outs(%bias : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matvec"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled:2 = transform.structured.fuse %op tile_sizes [0, 2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
