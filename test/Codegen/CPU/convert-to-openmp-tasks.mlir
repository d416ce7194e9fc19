// RUN: iu-opt %s --convert-iu-to-openmp --split-input-file --verify-diagnostics | FileCheck %s

// One task is a plain call. Several are the iterations of a worksharing loop.
// CHECK-LABEL: func @tasks(
// CHECK:         %[[IS_SINGLE:.*]] = arith.cmpi eq, %arg2, %c1
// CHECK:         scf.if %[[IS_SINGLE]]
// CHECK-NOT:       omp.
// CHECK:           call @[[TASK:[^(]*]](%c0{{[^,]*}}, %arg1, %arg0)
// CHECK:         } else {
// CHECK:           %[[COUNT:.*]] = arith.index_cast %arg2
// CHECK:           omp.loop_nest {{.*}} to (%[[COUNT]])
// CHECK:             call @[[TASK]](%{{.*}}, %arg1, %arg0)
// CHECK:       func private @[[TASK]]({{.*}}"noinline"
func.func @tasks(%x: memref<?xf32>, %v: f32, %tasks: index) {
  iu.parallel %tasks {
  ^bb0(%task: index):
    memref.store %v, %x[%task] : memref<?xf32>
    iu.yield
  }
  return
}

// -----

// A count that is known to be 1 needs no OpenMP.
// CHECK-LABEL: func @single(
// CHECK-NOT:     omp.
// CHECK:         call @
// CHECK-NOT:     omp.
// CHECK:         return
func.func @single(%x: memref<?xf32>, %v: f32) {
  %c1 = arith.constant 1 : index
  iu.parallel %c1 {
  ^bb0(%task: index):
    memref.store %v, %x[%task] : memref<?xf32>
    iu.yield
  }
  return
}
