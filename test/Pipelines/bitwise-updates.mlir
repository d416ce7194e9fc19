// RUN: iu-opt %s | iu-opt --iu-normalize | FileCheck %s --check-prefix=KERNEL
// RUN: iu-opt %s --iu-bufferize --convert-iu-to-loops --canonicalize | FileCheck %s --check-prefix=CPU
// RUN: iu-opt %s --iu-bufferize --convert-iu-to-gpu | FileCheck %s --check-prefix=GPU

// The order of bitwise updates cannot matter. So each CPU task fills private
// bins that start at the identity, and the GPU uses atomics.

!x = tensor<256xi32>
!ids = tensor<1000000xi64>

// KERNEL-LABEL: func @and
// KERNEL:         iu.combine
// KERNEL:           arith.andi %{{.*}}, %arg2 : i32
// CPU-LABEL: func @and
// CPU:         %[[BINS:.*]] = memref.alloc
// CPU:         iu.parallel
// CPU:           memref.reinterpret_cast %[[BINS]]
// CPU:           memref.store %c-1_i32
// GPU-LABEL: func @and
// GPU:         red.relaxed.gpu.global.and.b32
func.func @and(%x: !x {iu.donate}, %ids: !ids, %v: i32) -> !x {
  %y = iu.and %x[%ids], %v oob(clip) : !x[!ids], i32
  return %y : !x
}

// KERNEL-LABEL: func @or
// KERNEL:         iu.combine
// KERNEL:           arith.ori %{{.*}}, %arg2 : i32
// CPU-LABEL: func @or
// CPU:         %[[BINS:.*]] = memref.alloc
// CPU:         iu.parallel
// CPU:           memref.reinterpret_cast %[[BINS]]
// CPU:           memref.store %c0_i32
// GPU-LABEL: func @or
// GPU:         red.relaxed.gpu.global.or.b32
func.func @or(%x: !x {iu.donate}, %ids: !ids, %v: i32) -> !x {
  %y = iu.or %x[%ids], %v oob(clip) : !x[!ids], i32
  return %y : !x
}

// KERNEL-LABEL: func @xor
// KERNEL:         iu.combine
// KERNEL:           arith.xori %{{.*}}, %arg2 : i32
// CPU-LABEL: func @xor
// CPU:         %[[BINS:.*]] = memref.alloc
// CPU:         iu.parallel
// CPU:           memref.reinterpret_cast %[[BINS]]
// CPU:           memref.store %c0_i32
// GPU-LABEL: func @xor
// GPU:         red.relaxed.gpu.global.xor.b32
func.func @xor(%x: !x {iu.donate}, %ids: !ids, %v: i32) -> !x {
  %y = iu.xor %x[%ids], %v oob(clip) : !x[!ids], i32
  return %y : !x
}
