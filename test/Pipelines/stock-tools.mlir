// The plugin gives stock mlir-opt the dialect, the passes and the pipelines.
// RUN: %mlir-opt %s --load-dialect-plugin=%plugin --load-pass-plugin=%plugin \
// RUN:   --pass-pipeline='builtin.module(iu-lower-to-cpu)' | %mlir-runner | FileCheck %s

// The ops bufferize under upstream's pass, before normalization or after it.
// RUN: iu-opt %s --one-shot-bufferize=bufferize-function-boundaries -o %t
// RUN: FileCheck %s --check-prefix=BUFFERS --implicit-check-not=tensor. < %t
// RUN: iu-opt %t --iu-lower-to-cpu | %mlir-runner | FileCheck %s
// RUN: iu-opt %s --iu-normalize --one-shot-bufferize=bufferize-function-boundaries \
// RUN:   | FileCheck %s --check-prefix=BUFFERS --implicit-check-not=tensor.

// BUFFERS: iu.scatter {{.*}} : memref<4xi32>

// CHECK: [4, 13, 2, 21]
// CHECK: [1, 2, 3, 4]
func.func @main() {
  %x = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %ids = arith.constant dense<[0, 2, 0]> : tensor<3xi64>
  %ten = arith.constant 10 : i32
  %y = iu.add %x[%ids], %ten : tensor<4xi32>[tensor<3xi64>], i32
  %z = iu.at %y[::-1] : tensor<4xi32> -> tensor<4xi32>
  %new = tensor.cast %z : tensor<4xi32> to tensor<*xi32>
  %old = tensor.cast %x : tensor<4xi32> to tensor<*xi32>
  call @printMemrefI32(%new) : (tensor<*xi32>) -> ()
  call @printMemrefI32(%old) : (tensor<*xi32>) -> ()
  return
}

func.func private @printMemrefI32(tensor<*xi32> {bufferization.access = "read"})
