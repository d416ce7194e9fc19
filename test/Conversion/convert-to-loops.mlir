// RUN: iu-opt %s --iu-bufferize --convert-iu-to-loops --canonicalize --cse | FileCheck %s
// RUN: iu-opt %s --iu-bufferize --convert-iu-to-loops=grain=0 | FileCheck %s --check-prefix=SERIAL
// RUN: not iu-opt %s --convert-iu-to-loops 2>&1 | FileCheck %s --check-prefix=TENSORS

// SERIAL-NOT: iu.parallel
// TENSORS: 'iu.add' op was expected to be bufferized

!table = tensor<100000x64xf32>
!ids = tensor<50000xi64>

// CHECK-LABEL: func @small_work_has_one_thread
// CHECK-NOT:     {{iu.parallel|memref.prefetch}}
// CHECK:         scf.for
// CHECK:           memref.load %arg1
// CHECK:           scf.parallel
// CHECK-NOT:         memref.load %arg1
// CHECK:             memref.store
func.func @small_work_has_one_thread(%x: tensor<9x64xf32> {iu.donate}, %ids: tensor<4xi64>, %v: f32) -> tensor<9x64xf32> {
  %y = iu.add %x[%ids], %v oob(clip) : tensor<9x64xf32>[tensor<4xi64>], f32
  return %y : tensor<9x64xf32>
}

// CHECK-LABEL: func @tasks_own_rows
// CHECK:         iu.max_threads
// CHECK:         iu.parallel
// CHECK:           %[[LIST:.*]] = memref.alloca() : memref<4096xi16>
// CHECK:           memref.store %{{.*}}, %[[LIST]]
// CHECK:           memref.prefetch %arg0{{.*}} write
// CHECK:           memref.prefetch %arg2{{.*}} read
// CHECK:           scf.parallel
func.func @tasks_own_rows(%x: !table {iu.donate}, %ids: !ids, %v: tensor<50000x64xf32>) -> !table {
  %y = iu.add %x[%ids], %v oob(clip) : !table[!ids], tensor<50000x64xf32>
  return %y : !table
}

// CHECK-LABEL: func @tasks_take_whole_runs
// CHECK:         iu.parallel
// CHECK:           %[[BEGIN:.*]]:2 = scf.while
// CHECK:           %[[END:.*]]:2 = scf.while
// CHECK:           scf.for %{{.*}} = %[[BEGIN]]#0 to %[[END]]#0
func.func @tasks_take_whole_runs(%x: !table {iu.donate}, %ids: !ids, %v: f32) -> !table {
  %y = iu.add %x[%ids], %v oob(clip) sorted : !table[!ids], f32
  return %y : !table
}

// CHECK-LABEL: func @unique_indices_are_divided
// CHECK:         iu.parallel
// CHECK-NOT:       {{memref.alloca|scf.while}}
// CHECK:           scf.parallel
func.func @unique_indices_are_divided(%x: !table {iu.donate}, %ids: !ids, %v: f32) -> !table {
  %y = iu.add %x[%ids], %v oob(clip) unique : !table[!ids], f32
  return %y : !table
}

// CHECK-LABEL: func @leading_slices_are_divided
// CHECK:         iu.parallel
// CHECK-NOT:       {{memref.alloca|scf.while|scf.parallel}}
// CHECK:           memref.store
func.func @leading_slices_are_divided(%x: !table {iu.donate}, %ids: tensor<9xi64>, %v: f32) -> !table {
  %y = iu.add %x[:, %ids], %v oob(clip) : !table[tensor<9xi64>], f32
  return %y : !table
}

// CHECK-LABEL: func @effects_keep_the_plain_loop
// CHECK-NOT:     {{iu.parallel|scf.parallel}}
// CHECK:         vector.print
func.func @effects_keep_the_plain_loop(%x: !table {iu.donate}) -> !table {
  %y = iu.apply %x[] : !table {
  ^bb0(%old: f32):
    vector.print %old : f32
    iu.yield %old : f32
  }
  return %y : !table
}

// CHECK-LABEL: func @reads_are_checked_then_prefetched
// CHECK:         iu.parallel
// CHECK:           arith.maxui
// CHECK:         iu.check
// CHECK:         iu.parallel
// CHECK:           memref.prefetch %arg0{{.*}} read
// CHECK-NOT:       iu.guard
// CHECK:           scf.parallel
func.func @reads_are_checked_then_prefetched(%x: !table, %ids: tensor<?xi64>) -> tensor<?x64xf32> {
  %r = iu.at %x[%ids] : !table[tensor<?xi64>] -> tensor<?x64xf32>
  return %r : tensor<?x64xf32>
}

// CHECK-LABEL: func @compaction_reuses_the_counts
// CHECK:         %[[COUNTS:.*]] = memref.alloca() : memref<256xindex>
// CHECK:         iu.parallel %[[TASKS:.*]] {
// CHECK:           memref.store %{{.*}}, %[[COUNTS]]
// CHECK:         iu.parallel %[[TASKS]] {
// CHECK:           memref.load %[[COUNTS]]
func.func @compaction_reuses_the_counts(%x: !table, %m: tensor<100000x64xi1>) -> tensor<?xf32> {
  %r = iu.at %x[%m] : !table[tensor<100000x64xi1>] -> tensor<?xf32>
  return %r : tensor<?xf32>
}
