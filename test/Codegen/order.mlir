// RUN: iu-opt %s --convert-iu-to-loops | FileCheck %s
// RUN: iu-opt %s --convert-iu-to-gpu | FileCheck %s --check-prefix=GPU

// CHECK-LABEL: func @selection
// CHECK:         scf.for
// CHECK:           %[[KEYS:.*]] = memref.alloc(%[[LINES:.*]]) : memref<?x100xi32>
// CHECK:           %[[FROM:.*]] = memref.extract_aligned_pointer_as_index %[[KEYS]]
// CHECK:           call @iuSort(%[[FROM]], %c4{{[_0-9]*}}, %{{.*}}, %c0{{[_0-9]*}}, %[[LINES]], %c100{{[_0-9]*}}, %c5{{[_0-9]*}},
// CHECK:         memref.dealloc %[[KEYS]]

// The GPU sorts by key, and then by line.
// GPU-LABEL:   func @selection
// GPU-COUNT-2:   call @iuCudaSort
func.func @selection(%x: memref<2x100xi32>, %order: memref<2x100xi64>) {
  %c2 = arith.constant 2 : index
  %c100 = arith.constant 100 : index
  iu.order %order over(%c2, %c100) keep 5 : memref<2x100xi64> {
  ^bb0(%i: index, %j: index):
    %key = memref.load %x[%i, %j] : memref<2x100xi32>
    iu.yield %key : i32
  }
  return
}

// The runtime writes contiguous positions.
// CHECK-LABEL: func @strided
// CHECK:         %[[SIZE:.*]] = memref.dim %arg1
// CHECK:         memref.alloc(%[[SIZE]]) : memref<?xi64>
// CHECK:         call @iuSort
// CHECK:         memref.load %{{.*}} : memref<?xi64>
// GPU-LABEL:   func @strided
// GPU:           iu.check {{.*}} "a sort on the GPU takes fewer than 2^32 keys
// GPU:           call @iuCudaSort
// GPU-NOT:       call @iuCudaSort
func.func @strided(%x: memref<?xi32>, %order: memref<?xi64, strided<[2]>>, %n: index) {
  iu.order %order over(%n) : memref<?xi64, strided<[2]>> {
  ^bb0(%i: index):
    %key = memref.load %x[%i] : memref<?xi32>
    iu.yield %key : i32
  }
  return
}

// The sorted keys go behind the positions.
// CHECK-LABEL: func @with_keys
// CHECK:         %[[TO:.*]] = memref.extract_aligned_pointer_as_index %arg1
// CHECK:         %[[KEYS:.*]] = arith.addi %[[TO]], %c800
// CHECK:         call @iuSort(%{{.*}}, %c4{{[_0-9]*}}, %[[TO]], %[[KEYS]],
// GPU-LABEL:   func @with_keys
// GPU:           call @iuCudaSort
// GPU:           arith.extui %{{.*}} : i32 to i64
func.func @with_keys(%x: memref<100xi32>, %both: memref<2x100xi64>) {
  %c100 = arith.constant 100 : index
  iu.order %both over(%c100) with_keys : memref<2x100xi64> {
  ^bb0(%i: index):
    %key = memref.load %x[%i] : memref<100xi32>
    iu.yield %key : i32
  }
  return
}
