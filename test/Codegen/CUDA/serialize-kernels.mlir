// RUN: iu-opt %s --iu-serialize-kernels=chip=sm_80,sm_90 \
// RUN:   | FileCheck %s --implicit-check-not='llvm.func @kernel'

// CHECK:      llvm.mlir.global internal constant @iu.kernels(
// CHECK-SAME:   .target sm_80
// CHECK-SAME:   .entry kernel(
// CHECK-SAME:   .target sm_90
// CHECK-SAME:   .entry kernel(
llvm.func @kernel(%cell: !llvm.ptr) attributes {gpu.known_block_size = array<i32: 32, 1, 1>} {
  llvm.call @clear(%cell) : (!llvm.ptr) -> ()
  llvm.return
}

// What the host uses too stays.
// CHECK: llvm.func @clear
llvm.func @clear(%cell: !llvm.ptr) {
  %zero = llvm.mlir.constant(0 : i32) : i32
  llvm.store %zero, %cell : i32, !llvm.ptr
  llvm.return
}

// CHECK: llvm.func @host
llvm.func @host(%cell: !llvm.ptr) {
  llvm.call @clear(%cell) : (!llvm.ptr) -> ()
  llvm.return
}

// Without the option there is PTX for one chip, and a chip must be a known one.
// RUN: iu-opt %s --iu-serialize-kernels | FileCheck %s --check-prefix=DEFAULT --implicit-check-not=sm_90
// DEFAULT: .target sm_80
// RUN: not iu-opt %s --iu-serialize-kernels=chip=sm_1 2>&1 | FileCheck %s --check-prefix=CHIP
// CHIP: expected one of the chips {{.*}}, but found 'sm_1'

// A function that only kernels call leaves the host's module with them.
// CHECK-NOT: llvm.func @device_only
llvm.func @device_only() {
  llvm.return
}

llvm.func @kernel_with_a_call() attributes {gpu.known_block_size = array<i32: 64, 1, 1>} {
  llvm.call @device_only() : () -> ()
  llvm.return
}
