// RUN: iu-opt %s --convert-iu-to-runtime | FileCheck %s

// CHECK-LABEL: func @fill
// CHECK:         call @iuGetMaxThreads()
// CHECK:         call @iuRunTasks(
// CHECK-NOT:     memref.store
// CHECK:         return

// CHECK:       func private @iu.task
// CHECK:         memref.store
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
