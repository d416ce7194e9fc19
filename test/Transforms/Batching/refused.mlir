// RUN: iu-opt %s --iu-batch --split-input-file --verify-diagnostics

func.func private @row(%x: tensor<4xi32>, %mask: tensor<4xi1>) -> tensor<?xi32> {
  // expected-error @+1 {{the extent of this result would differ along the batch; in the place of a batched mask}}
  %read = iu.at %x[%mask] : tensor<4xi32>[tensor<4xi1>] -> tensor<?xi32>
  %sums = iu.cumsum %read axis 0 : tensor<?xi32>
  return %sums : tensor<?xi32>
}
func.func @mask(%x: tensor<4xi32>, %mask: tensor<8x4xi1>) {
  %r = iu.vmap @row(%x, %mask) batched [1] : (tensor<4xi32>, tensor<8x4xi1>) -> tensor<8x?xi32>
  return
}

// -----

func.func private @row(%x: tensor<4xi32>, %n: index, %c: i1) -> tensor<?xi32> {
  %r = scf.if %c -> tensor<?xi32> {
    // expected-error @+1 {{the extent of this result would differ along the batch}}
    %read = iu.at %x[:%n] : tensor<4xi32>[index] -> tensor<?xi32>
    scf.yield %read : tensor<?xi32>
  } else {
    %all = tensor.cast %x : tensor<4xi32> to tensor<?xi32>
    scf.yield %all : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}
func.func @slice_in_branch(%x: tensor<4xi32>, %n: tensor<8xindex>, %c: tensor<8xi1>) {
  %r = iu.vmap @row(%x, %n, %c) batched [1, 2] : (tensor<4xi32>, tensor<8xindex>, tensor<8xi1>) -> tensor<8x?xi32>
  return
}

// -----

func.func private @row(%x: tensor<4xi32>) -> tensor<4xi64> {
  // expected-error @+1 {{the extent of this result would differ along the batch}}
  %first, %groups, %counts = iu.unique %x : tensor<4xi32>
  return %groups : tensor<4xi64>
}
func.func @unique(%x: tensor<8x4xi32>) {
  %r = iu.vmap @row(%x) batched [0] : (tensor<8x4xi32>) -> tensor<8x4xi64>
  return
}

// -----

func.func private @row(%counts: tensor<4xi64>) -> tensor<?xi64> {
  // expected-error @+1 {{the extent of this result would differ along the batch}}
  %rows = iu.repeat %counts : tensor<4xi64>
  return %rows : tensor<?xi64>
}
func.func @repeat(%x: tensor<8x4xi64>) {
  %r = iu.vmap @row(%x) batched [0] : (tensor<8x4xi64>) -> tensor<8x?xi64>
  return
}

// -----

func.func private @log(f32)
func.func private @row(%x: f32, %shared: f32) -> f32 {
  // expected-error @+1 {{'func.call' op cannot be batched, as it may have effects}}
  func.call @log(%shared) : (f32) -> ()
  return %x : f32
}
func.func @effects(%x: tensor<8xf32>, %shared: f32) {
  %r = iu.vmap @row(%x, %shared) batched [0] : (tensor<8xf32>, f32) -> tensor<8xf32>
  return
}

// -----

func.func private @row(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{'scf.forall' op has no batching rule}}
  %r = scf.forall (%i) in (4) shared_outs(%y = %x) -> tensor<4xf32> {
  }
  return %r : tensor<4xf32>
}
func.func @no_rule(%x: tensor<8x4xf32>) {
  %r = iu.vmap @row(%x) batched [0] : (tensor<8x4xf32>) -> tensor<8x4xf32>
  return
}

// -----

func.func private @row(%x: tensor<4xf32>) -> index {
  // expected-error @+1 {{'tensor.cast' op cannot be batched with a result of type 'tensor<*xf32>'}}
  %any = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  %rank = tensor.rank %any : tensor<*xf32>
  return %rank : index
}
func.func @unranked(%x: tensor<8x4xf32>) {
  %r = iu.vmap @row(%x) batched [0] : (tensor<8x4xf32>) -> tensor<8xindex>
  return
}

// -----

// expected-error @+1 {{cannot be batched unless it has one block; write control flow with 'scf'}}
func.func private @row(%x: f32) -> f32 {
  cf.br ^end
^end:
  return %x : f32
}
func.func @blocks(%x: tensor<8xf32>) {
  %r = iu.vmap @row(%x) batched [0] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @itself(%x: f32) -> f32 {
  %batch = tensor.splat %x : tensor<2xf32>
  // expected-error @+1 {{'iu.vmap' op is part of the function that it maps}}
  %r = iu.vmap @itself(%batch) batched [0] : (tensor<2xf32>) -> tensor<2xf32>
  return %x : f32
}

// -----

func.func private @row(%x: f32) -> f32 {
  // expected-error @+1 {{expected static extents whose product is below 2^63}}
  %all = tensor.splat %x : tensor<4611686018427387904xf32>
  %last = iu.at %all[-1] : tensor<4611686018427387904xf32> -> f32
  return %last : f32
}
func.func @limits(%x: tensor<8xf32>) -> tensor<8xf32> {
  %r = iu.vmap @row(%x) batched [0] : (tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}
