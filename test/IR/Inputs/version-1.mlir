module {
  func.func @items(%arg0: tensor<4x5x6xf32>, %arg1: index, %arg2: i8, %arg3: tensor<2x7xi32>, %arg4: tensor<4x5xi1>, %arg5: tensor<i1>) {
    %0 = iu.at %arg0[] : tensor<4x5x6xf32> -> tensor<4x5x6xf32>
    %1 = iu.at %arg0[2, -1, %arg1] : tensor<4x5x6xf32>[index] -> f32
    %2 = iu.at %arg0[:, :, 1:] : tensor<4x5x6xf32> -> tensor<4x5x5xf32>
    %3 = iu.at %arg0[::-2, :-1, 5:0:-9223372036854775808] : tensor<4x5x6xf32> -> tensor<2x4x1xf32>
    %4 = iu.at %arg0[..., %arg1:%arg2:2] : tensor<4x5x6xf32>[index, i8] -> tensor<4x5x?xf32>
    %5 = iu.at %arg0[new, %arg1 +: 4, -2 +: 2] : tensor<4x5x6xf32>[index] -> tensor<1x4x2x6xf32>
    %6 = iu.at %arg0[*%arg3] : tensor<4x5x6xf32>[tensor<2x7xi32>] -> tensor<7x6xf32>
    %7 = iu.at %arg0[0, :, %arg3] : tensor<4x5x6xf32>[tensor<2x7xi32>] -> tensor<2x7x5xf32>
    %8 = iu.at %arg0[%arg4, %arg5] : tensor<4x5x6xf32>[tensor<4x5xi1>, tensor<i1>] -> tensor<?x6xf32>
    return
  }
  func.func @updates(%arg0: tensor<?xi32>, %arg1: i32) {
    %0 = iu.set %arg0[0], %arg1 : tensor<?xi32>, i32
    %1 = iu.add %arg0[0], %arg1 : tensor<?xi32>, i32
    %2 = iu.sub %arg0[0], %arg1 : tensor<?xi32>, i32
    %3 = iu.mul %arg0[0], %arg1 : tensor<?xi32>, i32
    %4 = iu.div %arg0[0], %arg1 : tensor<?xi32>, i32
    %5 = iu.pow %arg0[0], %arg1 : tensor<?xi32>, i32
    %6 = iu.min %arg0[0], %arg1 : tensor<?xi32>, i32
    %7 = iu.max %arg0[0], %arg1 : tensor<?xi32>, i32
    return
  }
  func.func @apply(%arg0: tensor<9xf32>, %arg1: tensor<4xi64>, %arg2: tensor<4xf32>) {
    %0 = iu.apply %arg0[::-2] : tensor<9xf32> {
    ^bb0(%arg3: f32):
      %2 = math.sin %arg3 : f32
      iu.yield %2 : f32
    }
    %1 = iu.apply %arg0[%arg1], %arg2 oob(wrap) : tensor<9xf32>[tensor<4xi64>], tensor<4xf32> {
    ^bb0(%arg3: f32, %arg4: f32):
      iu.yield %arg4 : f32
    }
    return
  }
  func.func @flags(%arg0: tensor<?xf16> {iu.donate}, %arg1: f16, %arg2: tensor<?xi8>, %arg3: tensor<?xcomplex<f32>>) {
    %0 = iu.add %arg0[0], %arg1 oob(clip) acc(f32) unique sorted unordered absolute inplace {tag} : tensor<?xf16>, f16
    %1 = iu.min %arg2[:], %arg2 oob(unchecked) unsigned : tensor<?xi8>, tensor<?xi8>
    %2 = iu.at %arg0[0] : tensor<?xf16> -> tensor<f16>
    %3 = iu.at %arg0[0] oob(drop) fill(0x7E00 : f16) : tensor<?xf16> -> f16
    %4 = iu.at %arg3[0] oob(drop) fill([1.000000e+00 : f32, 2.000000e+00 : f32]) : tensor<?xcomplex<f32>> -> complex<f32>
    return
  }
}

