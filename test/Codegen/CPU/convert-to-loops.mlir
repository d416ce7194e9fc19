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
// CHECK:           %[[LIST:.*]] = memref.alloca() {{.*}} : memref<4104xi16>
// CHECK:           vector.store %{{.*}}, %[[LIST]]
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

// CHECK-LABEL: func @tasks_fill_their_own_bins
// CHECK:         %[[ALL:.*]] = memref.alloc
// CHECK:         iu.parallel
// CHECK:           memref.reinterpret_cast %[[ALL]]
// CHECK:         scf.for
// CHECK:           memref.store %{{.*}}, %arg0
// CHECK:         memref.dealloc %[[ALL]]
func.func @tasks_fill_their_own_bins(%x: tensor<256xi32> {iu.donate}, %ids: tensor<1000000xi64>, %v: i32) -> tensor<256xi32> {
  %y = iu.add %x[%ids], %v oob(clip) : tensor<256xi32>[tensor<1000000xi64>], i32
  return %y : tensor<256xi32>
}

// A sum of floats has no bins, since its order matters.
// CHECK-LABEL: func @positions_are_staged
// CHECK-NOT:     memref.alloc(
// CHECK:         iu.parallel %c1
// CHECK:           %[[STAGE:.*]] = memref.alloca() {{.*}} : memref<128xi32>
// CHECK:           scf.parallel
// CHECK:             memref.store %{{.*}}, %[[STAGE]]
// CHECK:           scf.for
// CHECK:             memref.load %[[STAGE]]
// CHECK:             arith.addf
func.func @positions_are_staged(%x: tensor<256xf32> {iu.donate}, %ids: tensor<100000xi64>, %v: f32) -> tensor<256xf32> {
  %y = iu.add %x[%ids], %v oob(clip) : tensor<256xf32>[tensor<100000xi64>], f32
  return %y : tensor<256xf32>
}

// CHECK-LABEL: func @narrow_rows_are_sampled
// CHECK:         %[[NEAR:.*]] = scf.for %{{.*}} = %c0 to %c32
// CHECK:         %[[IS_LOCAL:.*]] = arith.cmpi sge, %[[NEAR]]
// CHECK:         scf.if %[[IS_LOCAL]]
// CHECK:           iu.parallel %c1
// A block with one position keeps its element in a register.
// CHECK:             %[[FIRST:.*]] = memref.load %arg0
// CHECK:             scf.for {{.*}} iter_args(%[[RUNNING:.*]] = %[[FIRST]])
// CHECK-NEXT:          arith.maximumf %arg2, %[[RUNNING]]
// CHECK:             %[[OLD:.*]] = memref.load %arg0
// CHECK:             arith.maximumf %arg2, %[[OLD]]
// CHECK:         } else {
// CHECK:           math.ctpop
func.func @narrow_rows_are_sampled(%x: tensor<9000000xf32> {iu.donate}, %ids: tensor<100000xi64>, %v: f32) -> tensor<9000000xf32> {
  %y = iu.max %x[%ids], %v oob(clip) : tensor<9000000xf32>[tensor<100000xi64>], f32
  return %y : tensor<9000000xf32>
}

// CHECK-LABEL: func @whole_rows_make_one_loop
// CHECK:         %[[FLAT:.*]] = memref.collapse_shape %arg0 {{.*}} into memref<?xf32>
// CHECK:         scf.parallel
// CHECK:           memref.store %{{.*}}, %[[FLAT]]
func.func @whole_rows_make_one_loop(%x: tensor<?x3xf32> {iu.donate}, %v: f32) -> tensor<?x3xf32> {
  %y = iu.mul %x[...], %v : tensor<?x3xf32>, f32
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func @large_copies_pass_by_the_caches
// CHECK-NOT:     memref.copy
// CHECK:         iu.parallel
// CHECK:           memref.store {{.*}} {nontemporal = true}
// CHECK:           llvm.fence
func.func @large_copies_pass_by_the_caches(%x: tensor<4096x4096xf32>, %v: f32) -> tensor<4096x4096xf32> {
  %y = iu.set %x[0, 0], %v : tensor<4096x4096xf32>, f32
  return %y : tensor<4096x4096xf32>
}

// CHECK-LABEL: func @empty_rows_are_not_merged
// CHECK-NOT:     memref.collapse_shape
func.func @empty_rows_are_not_merged(%x: tensor<?x0xf32> {iu.donate}, %v: f32) -> tensor<?x0xf32> {
  %y = iu.mul %x[...], %v : tensor<?x0xf32>, f32
  return %y : tensor<?x0xf32>
}
