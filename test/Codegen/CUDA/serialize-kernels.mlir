// RUN: iu-opt %s --iu-serialize-kernels=chip=sm_80,sm_90 \
// RUN:   | FileCheck %s --implicit-check-not='llvm.func @kernel'

// CHECK:      llvm.mlir.global internal constant @iu.kernels(
// CHECK-SAME:   .target sm_80
// CHECK-SAME:   .entry kernel(
// CHECK-SAME:   .target sm_90
// CHECK-SAME:   .entry kernel(
llvm.func @kernel(%cell: !llvm.ptr) attributes {iu.threads = 32} {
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
