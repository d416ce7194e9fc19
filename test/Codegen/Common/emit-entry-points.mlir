// RUN: iu-opt %s --iu-emit-entry-points | FileCheck %s --implicit-check-not=iu.entry.free

// CHECK: func private @external()
func.func private @external()

// CHECK: func private @iu.internal.free()
func.func private @free() {
  return
}

// CHECK:      func @iu.entry.pow(%[[ARGUMENTS:.*]]: !llvm.ptr, %[[RESULTS:.*]]: !llvm.ptr)
// CHECK-NEXT:   llvm.getelementptr %[[ARGUMENTS]][0]
// CHECK:        %[[R:.*]] = call @iu.internal.pow
// CHECK-NEXT:   llvm.getelementptr %[[RESULTS]][0]
// CHECK:        llvm.store %[[R]]

// CHECK:      func private @iu.internal.pow
// CHECK-NEXT:   call @iu.internal.free()
// CHECK-NEXT:   call @external()
func.func @pow(%x: memref<?xf32>, %v: f32) -> f32 {
  call @free() : () -> ()
  call @external() : () -> ()
  return %v : f32
}
