// RUN: iu-opt %s --iu-outline-kernels --split-input-file --verify-diagnostics | FileCheck %s

// The kernel takes the flag, the record, the address and the size of %x, and %v. The constant is cloned.
// CHECK-LABEL: func @fill
// CHECK-NOT:     gpu.launch
// CHECK:         call @iuCudaLaunch
// CHECK:       func @{{.*}}(%[[FLAG:[^:]*]]: !llvm.ptr, %[[RECORD:[^:]*]]: !llvm.ptr, %{{[^:]*}}: i64, %{{[^:]*}}: !llvm.ptr, %{{[^:]*}}: i64)
// CHECK-SAME:    gpu.known_block_size = array<i32: 32, 1, 1>
// CHECK:         llvm.load %[[FLAG]]
// CHECK:           nvvm.exit
// CHECK:         arith.constant 7 : index
// CHECK:         nvvm.read.ptx.sreg.tid.x
// CHECK:           llvm.store %{{.*}}, %[[FLAG]]
// CHECK:           llvm.store %{{.*}}, %[[RECORD]]
// CHECK:           nvvm.exit
// CHECK:         memref.store
// CHECK:       llvm.mlir.global private constant @iu.kernel_report.0("{{.*}}too many threads")
func.func @fill(%x: memref<?xf32>, %v: f32) {
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %fits = arith.cmpi ult, %tx, %c7 : index
    %ok = iu.check %fits, index "too many threads"
    memref.store %v, %x[%tx] : memref<?xf32>
    gpu.terminator
  }
  return
}

// -----

// The last operand of the launch says that this kernel cannot fail.
// CHECK:       memref.global "private" @[[SHARED:.*]] : memref<8xf32, 3> = uninitialized {alignment = 16
// CHECK-LABEL: func @shared
// CHECK:         call @iuCudaLaunch({{.*}}, %c0{{[_0-9]*}})
// CHECK:       func @iu_kernel_0_named
// CHECK:         memref.get_global @[[SHARED]]
func.func @shared(%v: f32) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1)
             function(@named) workgroup(%tile : memref<8xf32, 3>) {
    memref.store %v, %tile[%tx] : memref<8xf32, 3>
    gpu.terminator
  }
  return
}

// -----

memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]>

// CHECK-LABEL: func @host
// CHECK:         call @iuCudaGetConstant
// CHECK:         call @iuCudaFetch
// CHECK-NOT:     memref.load
func.func @host(%i: index) -> i32 {
  %table = memref.get_global @table : memref<2xi32>
  %r = memref.load %table[%i] : memref<2xi32>
  return %r : i32
}

// -----

func.func @too_wide(%x: memref<i128>, %v: i128) {
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{cannot pass a value of type 'i128' to a GPU kernel}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %v, %x[] : memref<i128>
    gpu.terminator
  }
  return
}
