// RUN: iu-opt %s --convert-iu-to-loops --canonicalize | FileCheck %s

!table = memref<1000xf32>
!ids = memref<1000000xindex>
!values = memref<1000000xf32>

// The first turn counts and places the rows. An entry has the position and the
// value, since the loop changes neither.
// CHECK-LABEL: func @fixed_rows
// CHECK:         %[[BYTES:.*]] = memref.alloc() : memref<8000000xi8>
// CHECK:         memref.view %[[BYTES]]{{.*}} to memref<1000000x2xi32>
// CHECK:         memref.view %[[BYTES]]{{.*}} to memref<1000000x2xf32>
// CHECK:         scf.for
// CHECK:           scf.if
// CHECK-COUNT-2:     iu.parallel
// CHECK:           iu.parallel
// CHECK-NOT:         memref.load %arg{{[12]}}[
// CHECK:             arith.addf
// CHECK:         memref.dealloc %[[BYTES]]
// CHECK-NOT:     iu.parallel
func.func @fixed_rows(%x: !table, %ids: !ids, %v: !values, %turns: index, %new: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000000 : index
  scf.for %turn = %c0 to %turns step %c1 {
    iu.scatter %x over(%n) index_loops [0] : !table {
    ^bb0(%i: index):
      %id = memref.load %ids[%i] : !ids
      %value = memref.load %v[%i] : !values
      iu.combine [%id] {
      ^bb0(%old: f32):
        %sum = arith.addf %old, %value : f32
        iu.yield %sum : f32
      }
    }
  }
  return
}

// An entry has the row's number in place of a value that changes.
// CHECK-LABEL: func @changing_values
// CHECK-COUNT-2: memref.view {{.*}} to memref<1000000x2xi32>
// CHECK:         scf.for
// CHECK-COUNT-3:   iu.parallel
// CHECK:             memref.load %arg2[
// CHECK:             arith.addf
func.func @changing_values(%x: !table, %ids: !ids, %v: !values, %turns: index, %new: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000000 : index
  scf.for %turn = %c0 to %turns step %c1 {
    iu.scatter %x over(%n) index_loops [0] : !table {
    ^bb0(%i: index):
      %id = memref.load %ids[%i] : !ids
      %value = memref.load %v[%i] : !values
      iu.combine [%id] {
      ^bb0(%old: f32):
        %sum = arith.addf %old, %value : f32
        iu.yield %sum : f32
      }
    }
    memref.store %new, %v[%turn] : !values
  }
  return
}

// Each turn sorts again, and only if it has many tasks.
// CHECK-LABEL: func @changing_positions
// CHECK-NOT:     memref.alloc
// CHECK:         scf.for
// CHECK:           %[[MANY:.*]] = arith.cmpi sge, %{{.*}}, %c8
// CHECK:           scf.if %[[MANY]]
// CHECK:             memref.alloc() : memref<8000000xi8>
func.func @changing_positions(%x: !table, %ids: !ids, %v: !values, %turns: index, %new: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000000 : index
  scf.for %turn = %c0 to %turns step %c1 {
    iu.scatter %x over(%n) index_loops [0] : !table {
    ^bb0(%i: index):
      %id = memref.load %ids[%i] : !ids
      %value = memref.load %v[%i] : !values
      iu.combine [%id] {
      ^bb0(%old: f32):
        %sum = arith.addf %old, %value : f32
        iu.yield %sum : f32
      }
    }
    %view = memref.cast %ids : !ids to memref<?xindex>
    memref.store %c0, %view[%turn] : memref<?xindex>
  }
  return
}
