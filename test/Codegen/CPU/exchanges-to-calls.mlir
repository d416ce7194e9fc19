// RUN: iu-opt %s --iu-exchanges-to-calls | FileCheck %s --implicit-check-not=shard.

shard.grid @iu.ranks(shape = ?)

// CHECK-LABEL: func @queries
// CHECK-DAG:     call @iuGetRank()
// CHECK-DAG:     call @iuGetNumRanks()
// CHECK-DAG:     call @iuGetNumRows(%c2)
// CHECK:         call @iuRequireSame(%arg0)
func.func @queries(%bits: i64) -> (index, index, index) {
  iu.require_same %bits
  %rank = shard.process_linear_index on @iu.ranks : index
  %size = shard.grid_shape @iu.ranks : index
  %rows = iu.num_rows 2
  return %rank, %size, %rows : index, index, index
}

!rows = memref<?x8xf32>
!strided = memref<?x8xf32, strided<[?, 1]>>
!counts = memref<?xi64>

// CHECK-LABEL: func @strided_destination
// CHECK:         %[[PACKED:.*]] = memref.alloc
// CHECK:         call @iuPost({{.*}}, %c32)
// CHECK:         call @iuExchange(%c7)
// CHECK-NEXT:    memref.copy %[[PACKED]], %arg1
// CHECK-NEXT:    memref.dealloc %[[PACKED]]
func.func @strided_destination(%source: !rows, %dest: !strided, %m: !counts, %n: !counts) {
  iu.exchange tag 7 ins(%source : !rows) outs(%dest : !strided) sent(%m : !counts) received(%n : !counts)
  return
}
