// RUN: iu-opt %s --iu-report-kernels -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=remark:
// RUN: iu-opt %s --iu-report-kernels=grain=0 -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SERIAL --implicit-check-not='number of tasks' \
// RUN:       --implicit-check-not='{{(map|scatter|check|count|compaction) over .*] uses ([^p]|p[^l])}}'
// RUN: not iu-opt %s --iu-report-kernels=target=tpu 2>&1 | FileCheck %s --check-prefix=TARGET
// RUN: iu-opt %s -o %t && iu-opt %s --iu-report-kernels | diff %t -

// SERIAL: uses plain-loops, since the grain is 0
// TARGET: expected the target 'cpu' or 'cuda', but found 'tpu'

!table = tensor<100000x64xf32>
!ids = tensor<50000xi64>
!rows = tensor<50000x64xf32>
!many = tensor<1000000xi64>

func.func @small(%x: !table {iu.donate}, %ids: tensor<4xi64>, %v: f32) -> !table {
  // CHECK: :[[@LINE+2]]:8: remark: check over [4] uses plain-loops, since it has fewer than 65536 points
  // CHECK: :[[@LINE+1]]:8: remark: scatter over [4, 64] uses plain-loops, since it has fewer than 65536 points
  %y = iu.add %x[%ids], %v : !table[tensor<4xi64>], f32
  return %y : !table
}

func.func @fused(%x: !table {iu.donate}, %w: !table, %from: !ids, %to: !ids) -> !table {
  %r = iu.at %w[%from] oob(clip) : !table[!ids] -> !rows
  %s = arith.mulf %r, %r : !rows
  // CHECK: :[[@LINE+4]]:8: remark: scatter over [50000, 64] uses stable-partition or hash-partition, since the choice is made at run time: stable-partition if it has at least 8 tasks; otherwise hash-partition
  // CHECK: note: the number of tasks is chosen at run time, from the number of threads{{$}}
  // CHECK: :[[@LINE-4]]:8: note: this is fused into it
  // CHECK: :[[@LINE-4]]:8: note: this is fused into it
  %y = iu.add %x[%to], %s oob(clip) : !table[!ids], !rows
  return %y : !table
}

func.func @unique(%x: !table {iu.donate}, %ids: !ids, %v: f32) -> !table {
  // CHECK: remark: scatter over [50000, 64] uses split-loops, since no two points write the same element
  %y = iu.add %x[%ids], %v oob(clip) unique : !table[!ids], f32
  return %y : !table
}

func.func @columns(%x: !table {iu.donate}, %ids: tensor<9xi64>, %v: f32) -> !table {
  // CHECK: remark: scatter over [100000, 9] uses split-loops, since its outer loops write separate slices
  %y = iu.add %x[:, %ids], %v oob(clip) : !table[tensor<9xi64>], f32
  return %y : !table
}

func.func @sorted(%x: !table {iu.donate}, %ids: !ids, %v: f32) -> !table {
  // CHECK: remark: scatter over [50000, 64] uses split-runs, since its indices are sorted
  %y = iu.add %x[%ids], %v oob(clip) sorted : !table[!ids], f32
  return %y : !table
}

func.func @histogram(%x: tensor<256xi32> {iu.donate}, %ids: !many, %v: i32) -> tensor<256xi32> {
  // CHECK: remark: scatter over [1000000] uses private-bins, since the order of its updates cannot matter
  %y = iu.add %x[%ids], %v oob(clip) : tensor<256xi32>[!many], i32
  return %y : tensor<256xi32>
}

func.func @cached(%x: tensor<256xf32> {iu.donate}, %ids: tensor<100000xi64>, %v: f32) -> tensor<256xf32> {
  // CHECK: remark: scatter over [100000] uses serial-rows, since its rows have fewer than 8 elements and the destination has at most 786432 bytes
  // CHECK-NOT: tasks
  // CHECK: note: positions and values are precomputed in vectors
  %y = iu.add %x[%ids], %v oob(clip) : tensor<256xf32>[tensor<100000xi64>], f32
  return %y : tensor<256xf32>
}

func.func @dynamic(%x: tensor<?xi32> {iu.donate}, %ids: tensor<?xi64>, %v: i32) -> tensor<?xi32> {
  // CHECK:      remark: check over [?] uses partial-results, since it is large, and its result does not depend on the order
  // CHECK:      note: the number of tasks is chosen at run time, from the number of threads and the extents
  // CHECK:      remark: scatter over [?] uses private-bins or stable-partition or serial-rows or hash-partition, since the choice is made at run time:
  // CHECK-SAME: private-bins if {{.*}}; serial-rows if it has fewer than 65536 points, or if {{.*}} a sample {{.*}}; otherwise hash-partition
  %y = iu.add %x[%ids], %v : tensor<?xi32>[tensor<?xi64>], i32
  return %y : tensor<?xi32>
}

func.func @select(%x: !table, %m: tensor<100000x64xi1>) -> tensor<?xf32> {
  // CHECK: remark: count over [6400000] uses partial-results
  // CHECK: remark: compaction over [6400000] uses pack-vectors, since each task has counted its own share
  %r = iu.at %x[%m] : !table[tensor<100000x64xi1>] -> tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @select_bits(%x: tensor<?xi1>, %m: tensor<?xi1>) -> tensor<?xi1> {
  // CHECK: remark: count over [?] uses partial-results
  // CHECK: remark: compaction over [?] uses pack-scalars, since {{.*}} vectors cannot store its elements
  %r = iu.at %x[%m] : tensor<?xi1>[tensor<?xi1>] -> tensor<?xi1>
  return %r : tensor<?xi1>
}

func.func @select_few(%x: tensor<9xf32>, %m: tensor<9xi1>) -> tensor<?xf32> {
  // CHECK: remark: count over [9] uses plain-loops
  // CHECK: remark: compaction over [9] uses plain-loops, since its count is computed by one thread
  %r = iu.at %x[%m] : tensor<9xf32>[tensor<9xi1>] -> tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @large_result(%x: tensor<4096x4096xf32>) -> tensor<4096x4096xf32> {
  // CHECK: remark: map over [16777216] uses split-loops
  // CHECK: note: the stores bypass the caches
  %y = arith.negf %x : tensor<4096x4096xf32>
  return %y : tensor<4096x4096xf32>
}

func.func @dense_reductions(%x: tensor<1000x1000xi32>, %rows: tensor<1000xi32> {iu.donate}, %all: tensor<i32> {iu.donate})
    -> (tensor<1000xi32>, tensor<i32>) {
  // CHECK: remark: reduction over [1000, 1000] uses vector-of-terms, since successive terms lie closest in memory
  %r = linalg.reduce { arith.addi } ins(%x : tensor<1000x1000xi32>) outs(%rows : tensor<1000xi32>) dimensions = [1]
  // CHECK: remark: reduction over [1000000] uses vector-of-terms, since it has one result
  %a = linalg.reduce { arith.addi } ins(%x : tensor<1000x1000xi32>) outs(%all : tensor<i32>) dimensions = [0, 1]
  return %r, %a : tensor<1000xi32>, tensor<i32>
}

func.func @columns_and_products(%x: tensor<1000x1000xf32>, %sums: tensor<1000xf32> {iu.donate}, %all: tensor<f32> {iu.donate},
                                %c: tensor<1000x1000xf32> {iu.donate})
    -> (tensor<1000xf32>, tensor<f32>, tensor<1000x1000xf32>, tensor<1000x1000xf32>) {
  // CHECK: remark: reduction over [1000, 1000] uses vector-of-results, since the terms of a result are added one by one
  %r = linalg.reduce { arith.addf } ins(%x : tensor<1000x1000xf32>) outs(%sums : tensor<1000xf32>) dimensions = [0]
  // CHECK: remark: reduction over [1000, 1000] uses plain-loops, since it reduces to one element, in order
  %a = linalg.reduce { arith.mulf } ins(%x : tensor<1000x1000xf32>) outs(%all : tensor<f32>) dimensions = [0, 1]
  // CHECK: remark: product over [1000, 1000, 1000] uses packed-tiles
  %p = linalg.matmul ins(%x, %x : tensor<1000x1000xf32>, tensor<1000x1000xf32>) outs(%c : tensor<1000x1000xf32>) -> tensor<1000x1000xf32>
  // CHECK: remark: scan over [1000, 1000] uses vector-of-results, since its lines lie side by side in memory
  %s = iu.cumsum %x axis 0 : tensor<1000x1000xf32>
  return %r, %a, %p, %s : tensor<1000xf32>, tensor<f32>, tensor<1000x1000xf32>, tensor<1000x1000xf32>
}

func.func @sorts(%x: tensor<4x1000xf32>) -> (tensor<4x1000xi64>, tensor<4xi64>) {
  // CHECK: remark: sort over [4, 1000] uses vector-sort, since much of each line is read
  %all = iu.argsort %x axis 1 : tensor<4x1000xf32>
  // CHECK: remark: sort over [4, 1000] uses selection, since only 3 positions of a long line are read
  %some = iu.argsort %x axis 1 descending : tensor<4x1000xf32>
  // CHECK: remark: map over [4]
  %third = iu.at %some[:, 2] : tensor<4x1000xi64> -> tensor<4xi64>
  return %all, %third : tensor<4x1000xi64>, tensor<4xi64>
}

func.func @effects(%x: !table {iu.donate}) -> !table {
  // CHECK: remark: map over [6400000] uses plain-loops, since its body has side effects
  %y = iu.apply %x[] : !table {
  ^bb0(%old: f32):
    vector.print %old : f32
    iu.yield %old : f32
  }
  return %y : !table
}
