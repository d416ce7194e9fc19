// RUN: iu-opt %s --iu-partition | FileCheck %s
// RUN: not iu-opt %s --iu-lower-to-cuda 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: not iu-opt %s --iu-lower-to-upstream 2>&1 | FileCheck %s --check-prefix=REFUSED
// REFUSED: error: sharded tensors and sums over ranks run only on the CPU

// CHECK: shard.grid @iu.ranks(shape = ?)

!table = tensor<900x8xf32>
!ids = tensor<4xi64>
!rows = tensor<4x8xf32>
#all = affine_map<(i, j) -> (i, j)>

// The indices are checked against the whole table, before they travel.
// CHECK-LABEL: func @read
// CHECK-SAME:    (%[[SHARD:.*]]: tensor<?x8xf32>, %[[IDS:.*]]: tensor<4xi64>) -> tensor<4x8xf32>
// CHECK:         iu.exchange tag [[PROGRAM:.*]]
// CHECK:         iu.at %{{.*}}[%[[IDS]]] : tensor<900x1xi64>
// CHECK:         shard.grid_shape @iu.ranks
// CHECK:         %[[ROWS:.*]] = iu.fetch %[[SHARD]]
// CHECK-NEXT:    iu.exchange tag [[PROGRAM]]
// CHECK-NEXT:    return %[[ROWS]]
func.func @read(%table: !table {iu.sharded}, %ids: !ids) -> !rows {
  %rows = iu.at %table[%ids] : !table[!ids] -> !rows
  return %rows : !rows
}

// Another rank may have the same index, so `unique` is gone.
// CHECK-LABEL: func @update
// CHECK-SAME:    (%[[SHARD:[^:]*]]: tensor<?x8xf32> {iu.donate}, {{.*}}) -> (tensor<?x8xf32> {iu.shard})
// CHECK:         %[[VALUES:.*]] = iu.send %{{.*}} to %[[OWNERS:[^ ]*]] : tensor<4x8xf32>
// CHECK:         %[[PLACES:.*]] = iu.send %{{.*}} to %[[OWNERS]] : tensor<4xi64>
// CHECK:         iu.max %[[SHARD]][%[[PLACES]]], %[[VALUES]] oob(unchecked) absolute :
func.func @update(%table: !table {iu.donate, iu.sharded}, %ids: !ids, %x: f32) -> !table {
  %new = iu.max %table[%ids], %x oob(wrap) unique : !table[!ids], f32
  return %new : !table
}

// CHECK-LABEL: func @elementwise
// CHECK:         iu.require_same
// CHECK-NOT:     iu.send
// CHECK:         linalg.generic {{.*}} ins(%arg0 : tensor<?x8xf32>) outs(%{{.*}} : tensor<?x8xf32>)
// CHECK:         arith.mulf
func.func @elementwise(%table: !table {iu.sharded}, %factor: f32) -> !table {
  %empty = tensor.empty() : !table
  %new = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%table : !table) outs(%empty : !table) {
  ^bb0(%x: f32, %old: f32):
    %y = arith.mulf %x, %factor : f32
    linalg.yield %y : f32
  } -> !table
  return %new : !table
}

// CHECK-LABEL: func @column_sums
// CHECK:         ins(%arg0 : tensor<?x8xf32>) outs(%{{.*}} : tensor<8xf64>)
// CHECK:         iu.send {{.*}} -> tensor<?x8xf64>
// CHECK:         arith.truncf
func.func @column_sums(%table: !table {iu.sharded}, %init: tensor<8xf32>) -> tensor<8xf32> {
  %sums = linalg.reduce { arith.addf } ins(%table : !table) outs(%init : tensor<8xf32>) dimensions = [0]
  return %sums : tensor<8xf32>
}

// CHECK-LABEL: func @length
// CHECK:         %[[ROWS:.*]] = iu.num_rows 1
// CHECK:         return %[[ROWS]]
func.func @length(%x: f32, %table: tensor<?xf32> {iu.sharded}) -> index {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %table, %c0 : tensor<?xf32>
  return %rows : index
}

// A callee has a clone for shards. The original stays for its other callers.
// CHECK-LABEL: func private @first_0(%arg0: tensor<?x8xf32>)
// CHECK:         iu.fetch
// CHECK-LABEL: func private @first(%arg0: tensor<900x8xf32>)
// CHECK-LABEL: func @gradients
// CHECK-SAME:    -> (tensor<?x8xf32> {iu.shard}, tensor<900x8xf32>)
// CHECK:         iu.vjp @first_0(%arg0)
// CHECK:         iu.vjp @first(%arg1)
func.func private @first(%table: !table) -> f32 {
  %c0 = arith.constant 0 : index
  %x = tensor.extract %table[%c0, %c0] : !table
  return %x : f32
}
func.func @gradients(%table: !table {iu.sharded}, %own: !table, %seed: f32) -> (!table, !table) {
  %x, %a = iu.vjp @first(%table) seed(%seed) wrt [0] : (!table) -> (f32, !table)
  %y, %b = iu.vjp @first(%own) seed(%seed) wrt [0] : (!table) -> (f32, !table)
  return %a, %b : !table, !table
}

// A carry is sharded if any turn makes it so. It then starts as a shard too.
// CHECK-LABEL: func @loop
// CHECK:         shard.process_linear_index on @iu.ranks
// CHECK:         %[[ZEROS:.*]] = linalg.fill {{.*}} -> tensor<?x8xf32>
// CHECK:         iu.require_same
// CHECK:         scf.for {{.*}} iter_args(%{{.*}} = %[[ZEROS]]) -> (tensor<?x8xf32>)
func.func @loop(%table: !table {iu.sharded}, %start: index, %stop: index, %step: index) -> !table {
  %zeros = arith.constant dense<0.0> : !table
  %sum = scf.for %i = %start to %stop step %step iter_args(%so_far = %zeros) -> !table {
    %next = arith.addf %so_far, %table : !table
    scf.yield %next : !table
  }
  return %sum : !table
}
