// The result needs nothing of this project: stock tools translate and run it.
// RUN: iu-opt %s --iu-lower-to-cpu=grain=1 -o %t
// RUN: mlir-translate %t --mlir-to-llvmir | FileCheck %s --check-prefix=LLVM
// RUN: %mlir-runner %t -e main | FileCheck %s
// RUN: not --crash %mlir-runner %t -e fails 2>&1 | FileCheck %s --check-prefix=FAILS

// LLVM-DAG: fadd <16 x float>
// LLVM-DAG: @__kmpc_fork_call
// LLVM-DAG: @llvm.prefetch

func.func private @printMemrefF32(tensor<*xf32>)

func.func @add(%x: tensor<?x?xf32> {iu.donate}, %ids: tensor<?xi32>) -> tensor<?x?xf32> {
  %one = arith.constant 1.0 : f32
  // FAILS: lower-to-cpu.mlir:[[@LINE+1]]:8: error: index -4 is out of bounds for axis 0 with size 3
  %y = iu.add %x[%ids], %one : tensor<?x?xf32>[tensor<?xi32>], f32
  return %y : tensor<?x?xf32>
}

func.func private @show(%ids: tensor<3xi32>) {
  %x = arith.constant dense<[[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]]> : tensor<3x2xf32>
  %0 = tensor.cast %x : tensor<3x2xf32> to tensor<?x?xf32>
  %1 = tensor.cast %ids : tensor<3xi32> to tensor<?xi32>
  %2 = call @add(%0, %1) : (tensor<?x?xf32>, tensor<?xi32>) -> tensor<?x?xf32>
  %3 = tensor.cast %2 : tensor<?x?xf32> to tensor<*xf32>
  call @printMemrefF32(%3) : (tensor<*xf32>) -> ()
  return
}

// CHECK:      [1, 2]
// CHECK-NEXT: [2, 3]
// CHECK-NEXT: [6, 7]
func.func @main() {
  %ids = arith.constant dense<[2, 0, -1]> : tensor<3xi32>
  call @show(%ids) : (tensor<3xi32>) -> ()
  return
}

func.func @fails() {
  %ids = arith.constant dense<[2, 0, -4]> : tensor<3xi32>
  call @show(%ids) : (tensor<3xi32>) -> ()
  return
}
