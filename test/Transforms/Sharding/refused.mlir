// RUN: iu-opt %s --iu-partition --split-input-file --verify-diagnostics

func.func @f(%x: tensor<9x4xf32> {iu.sharded}) {
  // expected-error @+1 {{a slice of the rows that has no end would gather a sharded table on one rank}}
  %y = iu.at %x[1:] : tensor<9x4xf32> -> tensor<8x4xf32>
  return
}

// -----

func.func @f(%x: tensor<9x4xf32> {iu.sharded}) {
  // expected-error @+1 {{moving the rows off the first axis}}
  %y = iu.at %x[new] : tensor<9x4xf32> -> tensor<1x9x4xf32>
  return
}

// -----

func.func @f(%x: tensor<9x4xf32> {iu.sharded}) {
  // expected-error @+1 {{a sort or a running result along the rows}}
  %y = iu.cumsum %x axis 0 : tensor<9x4xf32>
  return
}

// -----

func.func @f(%x: tensor<9x4xf32> {iu.sharded}) {
  // expected-error @+1 {{'iu.all_sum' would gather}}
  %y = iu.all_sum %x : tensor<9x4xf32>
  return
}

// -----

func.func @f(%x: tensor<9x4xf32> {iu.sharded}) {
  // expected-error @+1 {{a reshape that does not keep the rows}}
  %y = tensor.expand_shape %x [[0, 1], [2]] output_shape [3, 3, 4] : tensor<9x4xf32> into tensor<3x3x4xf32>
  return
}

// -----

func.func @f(%x: tensor<9x4xf32> {iu.sharded}) {
  // expected-error @+1 {{cannot be recursive}}
  func.call @f(%x) : (tensor<9x4xf32>) -> ()
  return
}
