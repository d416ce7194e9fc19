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

// A global is renamed too, and so are its uses.
// CHECK: memref.global "private" constant @iu.internal.table
memref.global constant @table : memref<2xf32> = dense<[1.0, 2.0]>

// Each result is stored through a pointer of its own, a memref as its descriptor.
// CHECK:      func @iu.entry.pair(%{{.*}}: !llvm.ptr, %[[RESULTS:.*]]: !llvm.ptr)
// CHECK:        %[[R:.*]]:2 = call @iu.internal.pair()
// CHECK:        llvm.getelementptr %[[RESULTS]][0]
// CHECK:        llvm.store %{{.*}} : !llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>
// CHECK:        llvm.getelementptr %[[RESULTS]][1]
// CHECK:        llvm.store %[[R]]#1
// CHECK:      func private @iu.internal.pair
// CHECK-NOT:    llvm.emit_c_interface
// CHECK:        memref.get_global @iu.internal.table
func.func @pair() -> (memref<2xf32>, i32) attributes {llvm.emit_c_interface} {
  %table = memref.get_global @table : memref<2xf32>
  %two = arith.constant 2 : i32
  return %table, %two : memref<2xf32>, i32
}
