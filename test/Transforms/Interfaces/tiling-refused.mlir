// RUN: not iu-opt %s --transform-interpreter --split-input-file 2>&1 | FileCheck %s

// CHECK: 'iu.set' op cannot be tiled: it is marked 'inplace', but its tiles would fill a new tensor
func.func @inplace(%x: tensor<8xf32> {iu.donate}, %v: f32) -> tensor<8xf32> {
  %y = iu.set %x[1:], %v inplace : tensor<8xf32>, f32
  return %y : tensor<8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["iu.set"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled:2 = transform.structured.tile_using_for %op tile_sizes [4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

func.func private @log(f32)

// CHECK: 'iu.apply' op cannot be tiled: its region has side effects, whose order would change
func.func @effects(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = iu.apply %x[::-1] : tensor<8xf32> {
  ^bb0(%old: f32):
    func.call @log(%old) : (f32) -> ()
    iu.yield %old : f32
  }
  return %y : tensor<8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["iu.apply"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled:2 = transform.structured.tile_using_forall %op tile_sizes [4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// CHECK: 'iu.at' op cannot be tiled: its result has a static extent of 0
func.func @empty(%x: tensor<8x8xf32>) -> tensor<8x0xf32> {
  %y = iu.at %x[:, :0] : tensor<8x8xf32> -> tensor<8x0xf32>
  return %y : tensor<8x0xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["iu.at"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled:2 = transform.structured.tile_using_for %op tile_sizes [4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
