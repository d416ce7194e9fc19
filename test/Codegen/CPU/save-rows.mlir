// RUN: iu-opt %s --iu-save-rows | FileCheck %s --implicit-check-not="call @iuSaveRows"

// Only the first write needs saving, once for each row. The second is to a
// temporary, and the third follows the last exchange.
// CHECK-LABEL: func @writes
// CHECK:         scf.for
// CHECK-NOT:     scf.for
// CHECK:           memref.load %arg1
// CHECK:           call @iuSaveRows
// CHECK:         iu.scatter %arg0
func.func @writes(%shard: memref<?x8xf32>, %rows: memref<?xindex>, %n: index, %x: f32) {
  %c8 = arith.constant 8 : index
  iu.scatter %shard over(%n, %c8) index_loops [0] : memref<?x8xf32> {
  ^bb0(%i: index, %j: index):
    %row = memref.load %rows[%i] : memref<?xindex>
    iu.combine [%row, %j] {
    ^bb0(%old: f32):
      iu.yield %x : f32
    }
  }
  %temporary = memref.alloc(%n) : memref<?x8xf32>
  iu.scatter %temporary over(%n, %c8) index_loops [0] : memref<?x8xf32> {
  ^bb0(%i: index, %j: index):
    %row = memref.load %rows[%i] : memref<?xindex>
    iu.combine [%row, %j] {
    ^bb0(%old: f32):
      iu.yield %x : f32
    }
  }
  iu.exchange tag 7
  iu.scatter %shard over(%n, %c8) index_loops [0] : memref<?x8xf32> {
  ^bb0(%i: index, %j: index):
    %row = memref.load %rows[%i] : memref<?xindex>
    iu.combine [%row, %j] {
    ^bb0(%old: f32):
      iu.yield %x : f32
    }
  }
  return
}

// A dense op saves all that it writes, in one call.
// CHECK-LABEL: func @dense
// CHECK-NOT:     scf.for
// CHECK:         call @iuSaveRows
// CHECK:         linalg.fill
// CHECK:         call @iuSaveRows
// CHECK:         memref.copy
func.func @dense(%shard: memref<?x8xf32>, %other: memref<?x8xf32>, %x: f32) {
  linalg.fill ins(%x : f32) outs(%shard : memref<?x8xf32>)
  memref.copy %shard, %other : memref<?x8xf32> to memref<?x8xf32>
  iu.exchange tag 7
  linalg.fill ins(%x : f32) outs(%shard : memref<?x8xf32>)
  return
}
