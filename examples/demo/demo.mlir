// Three steps of masked language modelling, on a batch of 8 sequences of 32
// tokens with 768 features each.

!batch = tensor<8x32x768xf32>
!picked = tensor<8x2x768xf32>
!table = tensor<1000x768xf32>

// batch[rows, positions]
func.func @pick(%batch: !batch, %rows: tensor<8x1xi32>, %positions: tensor<8x2xi32>) -> !picked {
  %picked = iu.at %batch[%rows, %positions] : !batch[tensor<8x1xi32>, tensor<8x2xi32>] -> !picked
  return %picked : !picked
}

// batch[rows, positions] = mask_token
func.func @replace(%batch: !batch {iu.donate}, %rows: tensor<8x1xi32>,
                   %positions: tensor<8x2xi32>, %mask_token: tensor<768xf32>) -> !batch {
  %masked = iu.set %batch[%rows, %positions], %mask_token
      : !batch[tensor<8x1xi32>, tensor<8x2xi32>], tensor<768xf32>
  return %masked : !batch
}

// numpy.add.at(gradient, tokens, batch_gradient): a repeated token counts each time.
func.func @accumulate(%gradient: !table {iu.donate}, %tokens: tensor<8x32xi64>,
                      %batch_gradient: !batch) -> !table {
  %sum = iu.add %gradient[%tokens], %batch_gradient : !table[tensor<8x32xi64>], !batch
  return %sum : !table
}
