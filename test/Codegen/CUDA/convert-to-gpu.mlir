// RUN: iu-opt %s --iu-bufferize --convert-iu-to-gpu --split-input-file --verify-diagnostics | FileCheck %s
// RUN: iu-opt %s --iu-bufferize --convert-iu-to-gpu --iu-outline-kernels --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=OUTLINED --implicit-check-not=gpu.launch --implicit-check-not=iuCudaFetch

// CHECK-LABEL: func @loop(
// CHECK:         gpu.launch
// CHECK:           scf.for
// CHECK:             gpu.barrier
// CHECK-NOT:     gpu.launch
// CHECK:         return

// OUTLINED-LABEL: func @loop(
// OUTLINED:         call @iuCudaLaunch
// OUTLINED:       func @iu_kernel_0_block(%[[FLAG:[a-z0-9]*]]: !llvm.ptr, %[[RECORD:[a-z0-9]*]]: !llvm.ptr
// OUTLINED:         llvm.load %[[FLAG]]
// OUTLINED:         nvvm.exit
// OUTLINED:         scf.for
// OUTLINED:           llvm.store {{.*}}, %[[RECORD]]
// OUTLINED:           nvvm.exit
// OUTLINED:           arith.muli {{.*}} : i32
func.func @loop(%x: tensor<99x64xf32> {iu.donate}, %n: index, %v: f32) -> tensor<99x64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<99x64xf32> {
    %u = iu.add %t[%i], %v : tensor<99x64xf32>[index], f32
    scf.yield %u : tensor<99x64xf32>
  }
  return %y : tensor<99x64xf32>
}

// -----

// The host does not wait for the check of the indices.
// CHECK-LABEL: func @ordered(
// CHECK:         gpu.launch
// CHECK:           nvvm.shfl.sync
// CHECK:         gpu.launch
// CHECK:           iu.check
// CHECK:         call @iuCudaSort
// CHECK:         gpu.launch
// CHECK:           vector.store {{.*}} vector<4xf32>
func.func @ordered(%x: tensor<9999x64xf32> {iu.donate}, %i: tensor<999xi32>, %v: f32)
    -> tensor<9999x64xf32> {
  %y = iu.add %x[%i], %v : tensor<9999x64xf32>[tensor<999xi32>], f32
  return %y : tensor<9999x64xf32>
}

// -----

func.func private @elsewhere(memref<4xf32>)

func.func @external_call(%x: memref<4xf32>) {
  // expected-error @+1 {{cannot be compiled for CUDA, where tensors lie on the device}}
  call @elsewhere(%x) : (memref<4xf32>) -> ()
  return
}

// -----

func.func @printing(%x: tensor<4xf32> {iu.donate}) -> tensor<4xf32> {
  %y = iu.apply %x[:] : tensor<4xf32> {
  ^bb0(%old: f32):
    // expected-error @+1 {{cannot run on the GPU}}
    vector.print %old : f32
    iu.yield %old : f32
  }
  return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: func @missing_axis
// CHECK:         gpu.launch
func.func @missing_axis(%x: memref<?xf32>, %v: f32) {
  %axis = arith.constant 5 : index
  %n = memref.dim %x, %axis : memref<?xf32>
  %y = memref.alloc(%n) : memref<?xf32>
  linalg.fill ins(%v : f32) outs(%y : memref<?xf32>)
  memref.copy %y, %x : memref<?xf32> to memref<?xf32>
  return
}

// -----

func.func @unranked_reshape(%x: memref<4xf32>, %shape: memref<?xindex>) -> memref<*xf32> {
  // expected-error @+1 {{cannot be compiled for CUDA, where tensors lie on the device}}
  %y = memref.reshape %x(%shape) : (memref<4xf32>, memref<?xindex>) -> memref<*xf32>
  return %y : memref<*xf32>
}
