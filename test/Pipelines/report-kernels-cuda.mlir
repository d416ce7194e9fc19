// RUN: iu-opt %s --iu-report-kernels=target=cuda -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,SM80 --implicit-check-not=remark:
// RUN: iu-opt %s --iu-report-kernels='target=cuda chip=sm_90' -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,SM90 --implicit-check-not=remark:

!table = tensor<100000x64xf32>
!ids = tensor<50000xi64>

func.func @small(%x: !table {iu.donate}, %ids: tensor<4xi64>, %v: f32) -> !table {
  // CHECK: :[[@LINE+3]]:8: remark: check over [4] uses warp-reduction, since it is small enough for one block
  // CHECK: :[[@LINE+2]]:8: remark: scatter over [4, 64] uses row-by-row, since it has few rows for their length
  // CHECK: note: it shares one block with its small neighbours
  %y = iu.add %x[%ids], %v : !table[tensor<4xi64>], f32
  return %y : !table
}

func.func @read(%x: !table, %ids: !ids) -> tensor<50000x64xf32> {
  // CHECK: remark: check over [50000] uses grid-reduction, since it may be too large for one block
  // CHECK: remark: map over [50000, 64] uses thread-per-chunk, since no two points write the same element
  %r = iu.at %x[%ids] : !table[!ids] -> tensor<50000x64xf32>
  return %r : tensor<50000x64xf32>
}

func.func @few_rows(%x: !table {iu.donate}, %ids: tensor<9xi64>, %v: f32) -> !table {
  // CHECK: remark: scatter over [100000, 9] uses row-by-row, since it has few rows for their length
  %y = iu.add %x[:, %ids], %v oob(clip) : !table[tensor<9xi64>], f32
  return %y : !table
}

func.func @set(%x: !table {iu.donate}, %ids: !ids, %v: f32) -> !table {
  // CHECK: remark: scatter over [50000, 64] uses last-writer, since only the last update of an element matters
  %y = iu.set %x[%ids], %v oob(clip) : !table[!ids], f32
  return %y : !table
}

func.func @histogram(%x: tensor<256xi32> {iu.donate}, %ids: !ids, %v: i32) -> tensor<256xi32> {
  // CHECK: remark: scatter over [50000] uses shared-bins, since {{.*}} at most 16384 bytes
  %y = iu.add %x[%ids], %v oob(clip) : tensor<256xi32>[!ids], i32
  return %y : tensor<256xi32>
}

func.func @sorted(%x: !table {iu.donate}, %ids: !ids, %v: f32) -> !table {
  // CHECK: remark: scatter over [50000, 64] uses sorted-runs, since its indices are sorted
  // CHECK: note: threads are mapped to rows
  %y = iu.add %x[%ids], %v oob(clip) sorted : !table[!ids], f32
  return %y : !table
}

func.func @max(%x: !table {iu.donate}, %ids: !ids, %v: f32) -> !table {
  // CHECK: remark: scatter over [50000, 64] uses atomics, since the order of its updates cannot matter
  %y = iu.max %x[%ids], %v oob(clip) : !table[!ids], f32
  return %y : !table
}

func.func @float_sum(%x: !table {iu.donate}, %ids: tensor<?xi64>, %v: f32) -> !table {
  // CHECK: remark: scatter over [?, 64] uses linked-rows or sort, since {{.*}} if it has at most 256 rows; otherwise sort
  // CHECK: note: threads are mapped to positions or to rows, whichever are fewer at run time
  // CHECK-NOT: staged
  %y = iu.add %x[%ids], %v oob(clip) : !table[tensor<?xi64>], f32
  return %y : !table
}

func.func @packed(%x: tensor<999x?xbf16> {iu.donate}, %ids: !ids, %v: bf16) -> tensor<999x?xbf16> {
  // SM80: remark: scatter over [50000, ?] uses sort, since
  // SM90: remark: scatter over [50000, ?] uses atomics or sort, since the choice is made at run time: atomics if its rows divide into packed atomics; otherwise sort
  %y = iu.add %x[%ids], %v oob(clip) unordered : tensor<999x?xbf16>[!ids], bf16
  return %y : tensor<999x?xbf16>
}

func.func @select(%x: !table, %m: tensor<100000x64xi1>) -> tensor<?xf32> {
  // CHECK: remark: count over [100000, 64] uses tile-counts, since a compaction needs the count of each tile
  // CHECK: remark: compaction over [100000, 64] uses tile-scan
  %r = iu.at %x[%m] : !table[tensor<100000x64xi1>] -> tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @select_few(%x: tensor<9xf32>, %m: tensor<9xi1>) -> tensor<?xf32> {
  // CHECK: remark: count over [9] uses warp-reduction, since it is small enough for one block
  // CHECK: remark: compaction over [9] uses thread-per-point, since it is small enough for one block
  %r = iu.at %x[%m] : tensor<9xf32>[tensor<9xi1>] -> tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func @row_sums(%x: tensor<1000x1000xi32>, %rows: tensor<1000xi32> {iu.donate}) -> tensor<1000xi32> {
  // CHECK: remark: reduction over [1000, 1000] uses thread-per-lane, since its terms can be merged in lanes
  %r = linalg.reduce { arith.addi } ins(%x : tensor<1000x1000xi32>) outs(%rows : tensor<1000xi32>) dimensions = [1]
  return %r : tensor<1000xi32>
}

func.func @column_sums(%x: !table, %sums: tensor<64xf32> {iu.donate}) -> tensor<64xf32> {
  // CHECK: remark: reduction over [100000, 64] uses staged-terms, since its terms must be merged one by one
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>],
                       iterator_types = ["reduction", "parallel"]}
      ins(%x : !table) outs(%sums : tensor<64xf32>) {
  ^bb0(%term: f32, %sum: f32):
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<64xf32>
  return %r : tensor<64xf32>
}

func.func @scans(%x: tensor<?xf32>, %ids: !ids) -> (tensor<?xf32>, !ids) {
  // CHECK: remark: scan over [?] uses thread-per-result or staged-terms, since {{.*}} at most 32 terms
  %floats = iu.cumsum %x axis 0 : tensor<?xf32>
  // CHECK: remark: scan over [50000] uses tree-scan, since the grouping of its terms cannot matter
  %integers = iu.cumsum %ids axis 0 : !ids
  return %floats, %integers : tensor<?xf32>, !ids
}

func.func @product(%x: !table, %y: tensor<64x64xf32>, %z: !table {iu.donate}) -> !table {
  // CHECK: remark: product over [100000, 64, 64] uses shared-tiles, since each factor serves many results
  %r = linalg.matmul ins(%x, %y : !table, tensor<64x64xf32>) outs(%z : !table) -> !table
  return %r : !table
}

func.func @rounds(%x: !table {iu.donate}, %ids: !ids, %v: tensor<50000x64xf32>, %n: index) -> !table {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> !table {
    // CHECK: remark: check over [50000] uses grid-reduction
    // CHECK: note: it runs only in the first turn of its loop
    // CHECK: remark: scatter over [50000, 64] uses sort
    // CHECK: note: a run of more than 64 rows is staged in shared memory
    // CHECK: note: its indices are sorted only once
    %u = iu.add %t[%ids], %v : !table[!ids], tensor<50000x64xf32>
    scf.yield %u : !table
  }
  return %y : !table
}

func.func @effects(%x: !table {iu.donate}) -> !table {
  // CHECK: remark: map over [100000, 64] uses one-thread, since its body has side effects
  %y = iu.apply %x[] : !table {
  ^bb0(%old: f32):
    %ok = arith.cmpf ord, %old, %old : f32
    cf.assert %ok, "NaN"
    iu.yield %old : f32
  }
  return %y : !table
}

func.func @loop(%x: memref<?xf32>, %n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    // CHECK: remark: map over [?] uses thread-per-chunk
    // CHECK: note: it shares one block
    // CHECK: note: its loop is compiled both for one block and for grids, and the extents choose at run time
    // CHECK: remark: map over [?] uses thread-per-chunk
    // CHECK-NOT: it shares one block
    // CHECK: note: its loop is compiled both
    linalg.fill ins(%v : f32) outs(%x : memref<?xf32>)
  }
  return
}
