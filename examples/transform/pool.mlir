// Sums the rows table[ids] by segment, and rectifies the sums.
!sums = tensor<2x4xf32>
func.func @pool(%table: tensor<?x4xf32>, %ids: tensor<?xi64>, %segments: tensor<?xi64>) -> !sums {
  %rows = iu.at %table[%ids] : tensor<?x4xf32>[tensor<?xi64>] -> tensor<?x4xf32>

  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !sums
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !sums) -> !sums
  %sums = iu.add %zeros[%segments], %rows : !sums[tensor<?xi64>], tensor<?x4xf32>

  %rectified = linalg.map ins(%sums : !sums) outs(%empty : !sums) (%sum: f32, %out: f32) {
    %max = arith.maximumf %sum, %zero : f32
    linalg.yield %max : f32
  }
  return %rectified : !sums
}
