// `--gpu-module-to-binary` succeeds although a function is left undefined.
// Once this fails, see whether it can replace `emitPtx` in lib/Codegen/CUDA/Ptx.cpp. It must also
// keep products and sums apart.

// RUN: %mlir-opt %s --gpu-module-to-binary=format=isa | FileCheck %s

// CHECK: .extern .func missing
module attributes {gpu.container_module} {
  gpu.module @kernels [#nvvm.target<chip = "sm_80", features = "+ptx78">] {
    llvm.func @missing()
    llvm.func @kernel() attributes {gpu.kernel, nvvm.kernel} {
      llvm.call @missing() : () -> ()
      llvm.return
    }
  }
}
