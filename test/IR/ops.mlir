// RUN: iu-opt %s | iu-opt | FileCheck %s
// RUN: iu-opt %s --mlir-print-op-generic | iu-opt | FileCheck %s
// RUN: iu-opt %s --emit-bytecode | iu-opt | FileCheck %s

// CHECK-LABEL: func @items
func.func @items(%x: tensor<4x5x6xf32>, %i: index, %j: i8, %ids: tensor<2x7xi32>,
                 %mask: tensor<4x5xi1>, %flag: tensor<i1>) {
  // CHECK: iu.at %arg0[] : tensor<4x5x6xf32> -> tensor<4x5x6xf32>
  iu.at %x[] : tensor<4x5x6xf32> -> tensor<4x5x6xf32>
  // CHECK: iu.at %arg0[2, -1, %arg1] : tensor<4x5x6xf32>[index] -> f32
  iu.at %x[2, -1, %i] : tensor<4x5x6xf32>[index] -> f32
  // CHECK: iu.at %arg0[:, :, 1:] : tensor<4x5x6xf32> -> tensor<4x5x5xf32>
  iu.at %x[:, ::, 1::] : tensor<4x5x6xf32> -> tensor<4x5x5xf32>
  // CHECK: iu.at %arg0[::-2, :-1, 5:0:-9223372036854775808] :
  iu.at %x[::-2, :-1, 5:0:-9223372036854775808] : tensor<4x5x6xf32> -> tensor<2x4x1xf32>
  // CHECK: iu.at %arg0[..., %arg1:%arg2:2] : tensor<4x5x6xf32>[index, i8] -> tensor<4x5x?xf32>
  iu.at %x[..., %i:%j:2] : tensor<4x5x6xf32>[index, i8] -> tensor<4x5x?xf32>
  // CHECK: iu.at %arg0[new, %arg1 +: 4, -2 +: 2] :
  iu.at %x[new, %i +: 4, -2+:2] : tensor<4x5x6xf32>[index] -> tensor<1x4x2x6xf32>
  // CHECK: iu.at %arg0[*%arg3] : tensor<4x5x6xf32>[tensor<2x7xi32>] -> tensor<7x6xf32>
  iu.at %x[*%ids] : tensor<4x5x6xf32>[tensor<2x7xi32>] -> tensor<7x6xf32>
  // CHECK: iu.at %arg0[0, :, %arg3] : {{.*}} -> tensor<2x7x5xf32>
  iu.at %x[0, :, %ids] : tensor<4x5x6xf32>[tensor<2x7xi32>] -> tensor<2x7x5xf32>
  // CHECK: iu.at %arg0[%arg4, %arg5] : {{.*}} -> tensor<?x6xf32>
  iu.at %x[%mask, %flag] : tensor<4x5x6xf32>[tensor<4x5xi1>, tensor<i1>] -> tensor<?x6xf32>
  return
}

// CHECK-LABEL: func @updates
func.func @updates(%x: tensor<?xi32>, %v: i32) {
  // CHECK: iu.set %arg0[0], %arg1 : tensor<?xi32>, i32
  // CHECK: iu.add %arg0[0], %arg1 : tensor<?xi32>, i32
  // CHECK: iu.sub %arg0[0], %arg1 : tensor<?xi32>, i32
  // CHECK: iu.mul %arg0[0], %arg1 : tensor<?xi32>, i32
  // CHECK: iu.div %arg0[0], %arg1 : tensor<?xi32>, i32
  // CHECK: iu.pow %arg0[0], %arg1 : tensor<?xi32>, i32
  // CHECK: iu.min %arg0[0], %arg1 : tensor<?xi32>, i32
  // CHECK: iu.max %arg0[0], %arg1 : tensor<?xi32>, i32
  iu.set %x[0], %v : tensor<?xi32>, i32
  iu.add %x[0], %v : tensor<?xi32>, i32
  iu.sub %x[0], %v : tensor<?xi32>, i32
  iu.mul %x[0], %v : tensor<?xi32>, i32
  iu.div %x[0], %v : tensor<?xi32>, i32
  iu.pow %x[0], %v : tensor<?xi32>, i32
  iu.min %x[0], %v : tensor<?xi32>, i32
  iu.max %x[0], %v : tensor<?xi32>, i32
  return
}

// CHECK-LABEL: func @apply
func.func @apply(%x: tensor<9xf32>, %ids: tensor<4xi64>, %v: tensor<4xf32>) {
  // CHECK:      iu.apply %arg0[::-2] : tensor<9xf32> {
  // CHECK-NEXT: ^bb0(%[[OLD:.*]]: f32):
  // CHECK-NEXT:   %[[NEW:.*]] = math.sin %[[OLD]]
  // CHECK-NEXT:   iu.yield %[[NEW]] : f32
  iu.apply %x[::-2] : tensor<9xf32> {
  ^bb0(%old: f32):
    %new = math.sin %old : f32
    iu.yield %new : f32
  }
  // CHECK:      iu.apply %arg0[%arg1], %arg2 oob(wrap) : tensor<9xf32>[tensor<4xi64>], tensor<4xf32> {
  // CHECK-NEXT: ^bb0(%{{.*}}: f32, %[[VALUE:.*]]: f32):
  // CHECK-NEXT:   iu.yield %[[VALUE]] : f32
  iu.apply %x[%ids], %v oob(wrap) : tensor<9xf32>[tensor<4xi64>], tensor<4xf32> {
  ^bb0(%old: f32, %value: f32):
    iu.yield %value : f32
  }
  return
}

// CHECK-LABEL: func @flags(%arg0: tensor<?xf16> {iu.donate}
func.func @flags(%x: tensor<?xf16> {iu.donate}, %v: f16, %n: tensor<?xi8>,
                 %z: tensor<?xcomplex<f32>>) {
  // CHECK: iu.add %arg0[0], %arg1 oob(clip) acc(f32) unique sorted unordered absolute inplace {tag} :
  iu.add %x[0], %v inplace sorted acc(f32) absolute oob(clip) unordered unique {tag} : tensor<?xf16>, f16
  // CHECK: iu.min %arg2[:], %arg2 oob(unchecked) unsigned :
  iu.min %n[:], %n unsigned oob(unchecked) : tensor<?xi8>, tensor<?xi8>
  // CHECK: iu.at %arg0[0] : tensor<?xf16> -> tensor<f16>
  iu.at %x[0] oob(error) : tensor<?xf16> -> tensor<f16>
  // CHECK: iu.at %arg0[0] oob(drop) fill(0x7E00 : f16) :
  iu.at %x[0] fill(0x7E00 : f16) oob(drop) : tensor<?xf16> -> f16
  // CHECK: iu.at %arg3[0] oob(drop) fill([1.000000e+00 : f32, 2.000000e+00 : f32]) :
  iu.at %z[0] oob(drop) fill([1.0 : f32, 2.0 : f32]) : tensor<?xcomplex<f32>> -> complex<f32>
  return
}
