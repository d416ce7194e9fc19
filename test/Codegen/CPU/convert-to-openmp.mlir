// RUN: iu-opt %s --convert-iu-to-openmp | FileCheck %s

// CHECK-LABEL: func @fill
// CHECK:         llvm.call @omp_get_max_threads()
// CHECK:         scf.if
// CHECK:           call @iu.task(%c0, %arg0)
// CHECK:         else
// CHECK:           omp.parallel
// CHECK:             omp.wsloop nowait
// CHECK:               call @iu.task(%{{.*}}, %arg0)

// CHECK:       func private @iu.task(%[[TASK:.*]]: index, %[[X:.*]]: memref<?xi8>)
// CHECK-SAME:    passthrough = ["noinline"]
// CHECK-NEXT:    %[[ONE:.*]] = arith.constant 1
// CHECK-NEXT:    memref.store %[[ONE]], %[[X]][%[[TASK]]]
func.func @fill(%x: memref<?xi8>) {
  %one = arith.constant 1 : i8
  %tasks = iu.max_threads
  iu.parallel %tasks {
  ^bb0(%task: index):
    memref.store %one, %x[%task] : memref<?xi8>
    iu.yield
  }
  return
}
