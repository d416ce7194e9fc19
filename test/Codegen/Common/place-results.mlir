// RUN: iu-opt %s --iu-place-results | FileCheck %s
// RUN: iu-opt %s --iu-lower-to-cpu='on-failure=status place-results' | FileCheck %s --check-prefix=LLVM

// LLVM: llvm.call @iuAnnounceResult

// A buffer is announced once, and a temporary never.
// CHECK-LABEL: func @results
// CHECK-NEXT:    memref.alloc() : memref<3xf32>
// CHECK-NEXT:    %[[ONE:.*]] = {{.*}}constant{{.}}1
// CHECK-NEXT:    call @iuAnnounceResult(%[[ONE]])
// CHECK-NEXT:    memref.alloc() : memref<2x2xf32>
// CHECK-NOT:     iuAnnounceResult
// CHECK:         return
func.func @results(%x: f32) -> (f32, memref<4xf32>, memref<2x2xf32>) {
  %temporary = memref.alloc() : memref<3xf32>
  %y = memref.alloc() : memref<2x2xf32>
  %flat = memref.collapse_shape %y [[0, 1]] : memref<2x2xf32> into memref<4xf32>
  return %x, %flat, %y : f32, memref<4xf32>, memref<2x2xf32>
}

// The host may have called another function than this.
// CHECK-LABEL: func @called
// CHECK-NOT:     call @iuAnnounceResult
func.func @called() -> memref<4xf32> {
  %y = memref.alloc() : memref<4xf32>
  return %y : memref<4xf32>
}

func.func @caller() -> memref<4xf32> {
  %y = call @called() : () -> memref<4xf32>
  return %y : memref<4xf32>
}
