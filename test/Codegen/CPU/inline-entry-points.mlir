// RUN: iu-opt %s --iu-emit-entry-points --iu-inline-entry-points=min-values=4 | FileCheck %s

// Each op loads its own arguments, and a result is stored before the next op runs.
// CHECK-LABEL: func @iu.entry.many(
// CHECK-NOT:     call
// CHECK:         %[[X:.*]] = llvm.load %{{.*}} : !llvm.ptr -> f32
// CHECK-NEXT:    %[[FIRST:.*]] = arith.negf %[[X]]
// CHECK:         llvm.store %[[FIRST]]
// CHECK:         llvm.load %{{.*}} : !llvm.ptr -> f32
// CHECK:         llvm.load %{{.*}} : !llvm.ptr -> f32
// CHECK-NEXT:    %[[SECOND:.*]] = arith.addf
// CHECK:         llvm.store %[[SECOND]]
// CHECK-NOT:   @iu.internal.many
func.func @many(%x: f32, %y: f32) -> (f32, f32, f32) {
  %first = arith.negf %x : f32
  %second = arith.addf %x, %y : f32
  return %second, %first, %y : f32, f32, f32
}

// CHECK-LABEL: func @iu.entry.called(
// CHECK:         call @iu.internal.called
func.func @called(%x: f32, %y: f32) -> (f32, f32) {
  return %y, %x : f32, f32
}

// CHECK-LABEL: func @iu.entry.few(
// CHECK:         call @iu.internal.few
func.func @few(%x: f32) -> f32 {
  %swapped:2 = call @called(%x, %x) : (f32, f32) -> (f32, f32)
  return %swapped#0 : f32
}
