// Every allocation, copy and clone must be one that a CHECK line names.
// RUN: iu-opt %s --iu-bufferize | FileCheck %s --implicit-check-not=memref.alloc \
// RUN:   --implicit-check-not=copy --implicit-check-not=clone --implicit-check-not=tensor

!table = tensor<?x64xf32>
!ids = tensor<?xi64>

// CHECK-LABEL: func @donated
// CHECK:         iu.scatter %arg0
// CHECK:         return %arg0
func.func @donated(%x: !table {iu.donate}, %ids: !ids, %g: !table) -> !table {
  %y = iu.add %x[%ids], %g : !table[!ids], !table
  return %y : !table
}

// CHECK-LABEL: func @donated_and_old_value_returned
// CHECK:         %[[OLD:.*]] = memref.alloc
// CHECK:         memref.copy %arg0, %[[OLD]]
// CHECK:         iu.scatter %arg0
// CHECK:         return %[[OLD]], %arg0
func.func @donated_and_old_value_returned(%x: !table {iu.donate}, %ids: !ids, %g: !table) -> (!table, !table) {
  %y = iu.add %x[%ids], %g : !table[!ids], !table
  return %x, %y : !table, !table
}

// CHECK-LABEL: func @not_donated
// CHECK:         %[[NEW:.*]] = memref.alloc
// CHECK:         memref.copy %arg0, %[[NEW]]
// CHECK:         iu.scatter %[[NEW]]
// CHECK:         return %[[NEW]]
func.func @not_donated(%x: !table, %ids: !ids, %g: !table) -> !table {
  %y = iu.add %x[%ids], %g : !table[!ids], !table
  return %y : !table
}

// CHECK-LABEL: func @every_kind_of_subscript
// CHECK-COUNT-4: iu.scatter %arg0
// CHECK:         return %arg0
func.func @every_kind_of_subscript(%x: !table {iu.donate}, %m: tensor<?xi1>, %i: index, %v: f32) -> !table {
  %0 = iu.set %x[%m], %v : !table[tensor<?xi1>], f32
  %1 = iu.mul %0[::-2, 3], %v : !table, f32
  %2 = iu.min %1[%i +: 4], %v oob(wrap) : !table[index], f32
  %3 = iu.apply %2[..., %i:] : !table[index] {
  ^bb0(%old: f32):
    %new = math.exp %old : f32
    iu.yield %new : f32
  }
  return %3 : !table
}

// CHECK-LABEL: func @loops_branches_and_calls
// CHECK:         return %arg0
func.func @loops_branches_and_calls(%x: !table {iu.donate}, %ids: !ids, %g: !table, %n: index, %c: i1) -> !table {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> !table {
    %v = iu.at %t[%i, 0] : !table[index] -> f32
    %u = scf.if %c -> !table {
      %y = iu.set %t[%i], %v : !table[index], f32
      scf.yield %y : !table
    } else {
      %y = func.call @donated(%t, %ids, %g) : (!table, !ids, !table) -> !table
      scf.yield %y : !table
    }
    scf.yield %u : !table
  }
  return %r : !table
}

// A read before the update costs its selection, which is freed.
// CHECK-LABEL: func @read_then_write
// CHECK:         %[[ROW:.*]] = memref.alloc() {{.*}} memref<64xf32>
// CHECK:         memref.dealloc %[[ROW]]
// CHECK:         return %arg0
func.func @read_then_write(%x: !table {iu.donate}) -> !table {
  %row = iu.at %x[0] : !table -> tensor<64xf32>
  %y = iu.set %x[1:], %row : !table, tensor<64xf32>
  return %y : !table
}
