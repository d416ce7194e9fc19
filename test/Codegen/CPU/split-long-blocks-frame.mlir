// RUN: iu-opt %s --iu-split-long-blocks='part-weight=4 max-values=1' --split-input-file \
// RUN:   | FileCheck %s

// A static memref takes two words, a dynamic one its whole descriptor, and a scalar one.
// CHECK-LABEL: func @long_lived
// CHECK:         %[[FRAME:.*]] = llvm.alloca %{{.*}} x !llvm.array<8 x i64>
// CHECK:         call @[[LAST:iu.part_2]](%[[FRAME]]) : (!llvm.ptr) -> ()
// CHECK-NEXT:    return
// CHECK:       func private @[[LAST]](
// CHECK:         llvm.load {{.*}} -> !llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>
// CHECK:         memref.dealloc %{{.*}} : memref<?xf32>
func.func @long_lived(%n: index, %x: memref<f32>) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc(%n) : memref<?xf32>
  %v = memref.load %x[] : memref<f32>
  memref.copy %x, %x : memref<f32> to memref<f32>
  memref.copy %x, %x : memref<f32> to memref<f32>
  memref.copy %x, %x : memref<f32> to memref<f32>
  memref.copy %x, %x : memref<f32> to memref<f32>
  memref.store %v, %x[] : memref<f32>
  memref.dealloc %a : memref<4xf32>
  memref.dealloc %b : memref<?xf32>
  return
}

// -----

// Each slot is read before it is written, although the carries swap.
// CHECK-LABEL: func @carries
// CHECK:         scf.for {{.*}} step %arg{{[0-9]}} {
// CHECK-NEXT:      %[[B:.*]] = llvm.getelementptr %[[FRAME:.*]][1]
// CHECK-NEXT:      %[[OLD_B:.*]] = llvm.load %[[B]]
// CHECK-NEXT:      memref.store %[[OLD_B]]
// CHECK:           %[[A:.*]] = llvm.getelementptr %[[FRAME]][0]
// CHECK-NEXT:      %[[OLD_A:.*]] = llvm.load %[[A]]
// CHECK-DAG:       llvm.store %[[OLD_A]]
// CHECK-DAG:       llvm.store %[[OLD_B]]
// CHECK:         }
func.func @carries(%one: index, %n: index, %x: memref<f32>, %v: f32, %w: f32) {
  scf.for %i = %one to %n step %one iter_args(%a = %v, %b = %w) -> (f32, f32) {
    memref.store %b, %x[] : memref<f32>
    memref.copy %x, %x : memref<f32> to memref<f32>
    memref.copy %x, %x : memref<f32> to memref<f32>
    scf.yield %b, %a : f32, f32
  }
  return
}

// -----

// A vector stays a result.
// CHECK-LABEL: func @results
// CHECK:         scf.if %{{.*}} -> (vector<4xf32>)
// CHECK:           llvm.store
// CHECK:         } else {
// CHECK:           llvm.store
// CHECK:         llvm.load
func.func @results(%c: i1, %x: memref<f32>, %v: f32, %u: vector<4xf32>) -> (f32, vector<4xf32>) {
  %r:2 = scf.if %c -> (f32, vector<4xf32>) {
    memref.store %v, %x[] : memref<f32>
    memref.copy %x, %x : memref<f32> to memref<f32>
    %w = memref.load %x[] : memref<f32>
    scf.yield %w, %u : f32, vector<4xf32>
  } else {
    scf.yield %v, %u : f32, vector<4xf32>
  }
  return %r#0, %r#1 : f32, vector<4xf32>
}

// -----

// CHECK-LABEL: func @short_loop
// CHECK-NEXT:    scf.for {{.*}} -> (f32, f32)
func.func @short_loop(%one: index, %n: index, %v: f32) -> f32 {
  %r:2 = scf.for %i = %one to %n step %one iter_args(%a = %v, %b = %v) -> (f32, f32) {
    %sum = arith.addf %a, %b : f32
    scf.yield %b, %sum : f32, f32
  }
  return %r#0 : f32
}
