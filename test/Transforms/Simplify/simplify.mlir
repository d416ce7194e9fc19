// RUN: iu-opt %s --iu-simplify | FileCheck %s
// test/python/api/test_algebra.py runs the same rules against NumPy.

!x = tensor<9xf32>
!v = tensor<3xf32>
!ids = tensor<3xi64>

// Read after write. The bounds check stays.

// CHECK-LABEL: func @read_after_write
// CHECK:         iu.check
// CHECK-NOT:     iu.set
// CHECK:         return %arg2
func.func @read_after_write(%x: !x, %ids: !ids, %v: !v) -> !v {
  %y = iu.set %x[%ids], %v unique : !x[!ids], !v
  %r = iu.at %y[%ids] : !x[!ids] -> !v
  return %r : !v
}

// CHECK-LABEL: func @read_after_repeated_write
// CHECK:         iu.at
func.func @read_after_repeated_write(%x: !x, %v: !v) -> !v {
  %ids = arith.constant dense<[8, 0, -1]> : !ids
  %y = iu.set %x[%ids], %v : !x[!ids], !v
  %r = iu.at %y[%ids] : !x[!ids] -> !v
  return %r : !v
}

// CHECK-LABEL: func @read_after_dropped_write
// CHECK:         iu.at
func.func @read_after_dropped_write(%x: !x, %i: index, %v: f32) -> f32 {
  %y = iu.set %x[%i], %v oob(drop) : !x[index], f32
  %r = iu.at %y[%i] oob(drop) : !x[index] -> f32
  return %r : f32
}

// Write after write.

// CHECK-LABEL: func @write_after_write
// CHECK-NEXT:    iu.set %arg0[%arg1], %arg3
// CHECK-NEXT:    return
func.func @write_after_write(%x: !x, %ids: !ids, %v: !v, %w: !v) -> !x {
  %y = iu.mul %x[%ids], %v : !x[!ids], !v
  %z = iu.set %y[%ids], %w : !x[!ids], !v
  return %z : !x
}

// CHECK-LABEL: func @second_write_may_be_dropped
// CHECK-COUNT-2: iu.set
func.func @second_write_may_be_dropped(%x: !x, %ids: !ids, %v: !v, %w: !v) -> !x {
  %y = iu.set %x[%ids], %v oob(clip) : !x[!ids], !v
  %z = iu.set %y[%ids], %w oob(drop) : !x[!ids], !v
  return %z : !x
}

// CHECK-LABEL: func @integer_sums_merge
// CHECK-NEXT:    %[[SUM:.*]] = arith.addi %arg2, %arg3
// CHECK-NEXT:    iu.add %arg0[%arg1], %[[SUM]]
// CHECK-NEXT:    return
func.func @integer_sums_merge(%x: tensor<9xi32>, %ids: !ids, %v: i32, %w: i32) -> tensor<9xi32> {
  %y = iu.add %x[%ids], %v : tensor<9xi32>[!ids], i32
  %z = iu.add %y[%ids], %w : tensor<9xi32>[!ids], i32
  return %z : tensor<9xi32>
}

// CHECK-LABEL: func @float_sums_keep_their_order
// CHECK-COUNT-2: iu.add
func.func @float_sums_keep_their_order(%x: !x, %ids: !ids, %v: f32, %w: f32) -> !x {
  %y = iu.add %x[%ids], %v : !x[!ids], f32
  %z = iu.add %y[%ids], %w : !x[!ids], f32
  return %z : !x
}

// Read, modify, write.

// CHECK-LABEL: func @read_modify_write
// CHECK-NEXT:    iu.apply %arg0[%arg1], %arg2 unique
// CHECK-NEXT:    ^bb0(%[[OLD:.*]]: f32, %[[V:.*]]: f32)
// CHECK-NEXT:      arith.subf %[[V]], %[[OLD]]
func.func @read_modify_write(%x: !x, %ids: !ids, %v: !v) -> !x {
  %old = iu.at %x[%ids] : !x[!ids] -> !v
  %empty = tensor.empty() : !v
  %new = linalg.sub ins(%v, %old : !v, !v) outs(%empty : !v) -> !v
  %y = iu.set %x[%ids], %new unique : !x[!ids], !v
  return %y : !x
}

// CHECK-LABEL: func @repeats_are_modified_once
// CHECK-NOT:     iu.apply
// CHECK:         iu.set
func.func @repeats_are_modified_once(%x: !x, %ids: !ids, %v: !v) -> !x {
  %old = iu.at %x[%ids] : !x[!ids] -> !v
  %empty = tensor.empty() : !v
  %new = linalg.add ins(%old, %v : !v, !v) outs(%empty : !v) -> !v
  %y = iu.set %x[%ids], %new : !x[!ids], !v
  return %y : !x
}

// Iotas.

// CHECK-LABEL: func @iota
// CHECK:         iu.at %arg0[2:7:2]
// CHECK:         iu.add %arg0[2::-1]
func.func @iota(%x: !x, %v: !v) -> (!v, !x) {
  %empty = tensor.empty() : tensor<3xindex>
  %up = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%empty : tensor<3xindex>) {
  ^bb0(%unused: index):
    %c2 = arith.constant 2 : index
    %i = linalg.index 0 : index
    %twice = arith.muli %i, %c2 : index
    %index = arith.addi %twice, %c2 : index
    linalg.yield %index : index
  } -> tensor<3xindex>
  %down = arith.constant dense<[-7, -8, -9]> : !ids
  %r = iu.at %x[%up] : !x[tensor<3xindex>] -> !v
  %y = iu.add %x[%down], %v : !x[!ids], !v
  return %r, %y : !v, !x
}

// These cross zero, leave the axis, repeat, and put their dimension first.
// CHECK-LABEL: func @not_slices
// CHECK-COUNT-3: iu.add %{{.*}}[%cst
// CHECK:         iu.at %arg1[0, :, %cst
func.func @not_slices(%x: !x, %cube: tensor<3x3x3xf32>, %v: !v) -> (!x, tensor<3x3xf32>) {
  %crossing = arith.constant dense<[-1, 0, 1]> : !ids
  %leaving = arith.constant dense<[7, 8, 9]> : !ids
  %repeating = arith.constant dense<4> : !ids
  %all = arith.constant dense<[0, 1, 2]> : !ids
  %0 = iu.add %x[%crossing], %v : !x[!ids], !v
  %1 = iu.add %0[%leaving], %v oob(drop) : !x[!ids], !v
  %2 = iu.add %1[%repeating], %v : !x[!ids], !v
  %r = iu.at %cube[0, :, %all] : tensor<3x3x3xf32>[!ids] -> tensor<3x3xf32>
  return %2, %r : !x, tensor<3x3xf32>
}

// Full slices.

// CHECK-LABEL: func @full_slice
// CHECK-NEXT:    linalg.generic {{.*}} ins(%arg1, %arg0 {{.*}} outs(%arg0
// CHECK:           arith.mulf
func.func @full_slice(%x: !x, %w: !x) -> !x {
  %y = iu.mul %x[0:9], %w : !x, !x
  return %y : !x
}

// CHECK-LABEL: func @not_all_in_order
// CHECK-COUNT-3: iu.mul
func.func @not_all_in_order(%x: !x, %w: !x, %i: index, %s: f32) -> !x {
  %0 = iu.mul %x[::-1], %w : !x, !x
  %1 = iu.mul %0[%i +: 9], %w oob(drop) : !x[index], !x
  %2 = iu.mul %1[:8], %s : !x, f32
  return %2 : !x
}

// Choices.

// CHECK-LABEL: func @guarded
// CHECK-NEXT:    scf.if %arg3
// CHECK-NEXT:      iu.set %arg0
// CHECK:         else
// CHECK-NEXT:      scf.yield %arg0
func.func @guarded(%x: !x, %ids: !ids, %v: !v, %c: i1) -> !x {
  %y = iu.set %x[%ids], %v : !x[!ids], !v
  %r = arith.select %c, %y, %x : !x
  return %r : !x
}

// CHECK-LABEL: func @taken_back
// CHECK:         %[[OLD:.*]] = iu.at %arg0[%arg1]
// CHECK-NEXT:    %[[NEW:.*]] = iu.add %arg0[%arg1]
// CHECK:         else
// CHECK-NEXT:      iu.set %[[NEW]][%arg1], %[[OLD]]
func.func @taken_back(%x: !x, %ids: !ids, %v: !v, %limit: f32) -> !x {
  %y = iu.add %x[%ids], %v : !x[!ids], !v
  %first = iu.at %y[0] : !x -> f32
  %c = arith.cmpf olt, %first, %limit : f32
  %r = arith.select %c, %y, %x : !x
  return %r : !x
}

// More reads after writes.

// A scalar is forwarded even where positions repeat.
// CHECK-LABEL: func @read_after_scalar_write(
// CHECK-NOT:     iu.set
// CHECK:         %[[R:.*]] = linalg.fill ins(%arg2
// CHECK:         return %[[R]]
func.func @read_after_scalar_write(%x: !x, %ids: !ids, %v: f32) -> !v {
  %y = iu.set %x[%ids], %v : !x[!ids], f32
  %r = iu.at %y[%ids] : !x[!ids] -> !v
  return %r : !v
}

// Another subscript may select other elements.
// CHECK-LABEL: func @read_elsewhere(
// CHECK-NEXT:    %[[Y:.*]] = iu.set
// CHECK-NEXT:    iu.at %[[Y]][%arg2]
func.func @read_elsewhere(%x: !x, %i: index, %j: index, %v: f32) -> f32 {
  %y = iu.set %x[%i], %v : !x[index], f32
  %r = iu.at %y[%j] : !x[index] -> f32
  return %r : f32
}

// More writes after writes.

// The first write stays if its result has another use.
// CHECK-LABEL: func @first_write_is_used(
// CHECK-NEXT:    %[[Y:.*]] = iu.set %arg0
// CHECK-NEXT:    iu.set %[[Y]]
func.func @first_write_is_used(%x: !x, %ids: !ids, %v: !v, %w: !v) -> (!x, !x) {
  %y = iu.set %x[%ids], %v : !x[!ids], !v
  %z = iu.set %y[%ids], %w : !x[!ids], !v
  return %y, %z : !x, !x
}

// The first write stays if the shape of its value may fail a check.
// CHECK-LABEL: func @first_write_may_fail(
// CHECK-NEXT:    %[[Y:.*]] = iu.set %arg0
// CHECK-NEXT:    iu.set %[[Y]]
func.func @first_write_may_fail(%x: !x, %ids: !ids, %v: tensor<?xf32>, %w: !v) -> !x {
  %y = iu.set %x[%ids], %v : !x[!ids], tensor<?xf32>
  %z = iu.set %y[%ids], %w : !x[!ids], !v
  return %z : !x
}

// A merge may not lose an `inplace`.
// CHECK-LABEL: func @first_write_is_inplace(
// CHECK-NEXT:    %[[Y:.*]] = iu.set %arg0{{.*}} inplace
// CHECK-NEXT:    iu.set %[[Y]]
func.func @first_write_is_inplace(%x: !x {iu.donate}, %ids: !ids, %v: !v, %w: !v) -> !x {
  %y = iu.set %x[%ids], %v inplace : !x[!ids], !v
  %z = iu.set %y[%ids], %w : !x[!ids], !v
  return %z : !x
}

// Whole tensors.

// A read of everything is the tensor, or a reshape of it.
// CHECK-LABEL: func @whole_reads(
// CHECK-NEXT:    %[[ROW:.*]] = tensor.expand_shape %arg0
// CHECK-NEXT:    %[[FLAT:.*]] = tensor.collapse_shape %arg1
// CHECK-NEXT:    return %arg0, %[[ROW]], %[[FLAT]]
func.func @whole_reads(%x: !x, %m: tensor<1x9xf32>) -> (!x, tensor<1x9xf32>, !x) {
  %same = iu.at %x[:] : !x -> !x
  %row = iu.at %x[new] : !x -> tensor<1x9xf32>
  %flat = iu.at %m[0] : tensor<1x9xf32> -> !x
  return %same, %row, %flat : !x, tensor<1x9xf32>, !x
}

// A write of everything is a copy into the tensor.
// CHECK-LABEL: func @whole_write(
// CHECK-NEXT:    linalg.copy ins(%arg1 : tensor<9xf32>) outs(%arg0
func.func @whole_write(%x: !x, %w: !x) -> !x {
  %y = iu.set %x[...], %w : !x, !x
  return %y : !x
}

// An update does not become a linalg op if it is `inplace`, or if its extents must be compared.
// CHECK-LABEL: func @whole_updates_that_stay(
// CHECK-NEXT:    iu.add %arg0
// CHECK-NEXT:    iu.add %arg1
func.func @whole_updates_that_stay(%x: !x {iu.donate}, %d: tensor<?xf32>, %w: tensor<?xf32>, %v: f32) -> (!x, tensor<?xf32>) {
  %y = iu.add %x[...], %v inplace : !x, f32
  %e = iu.add %d[...], %w : tensor<?xf32>, tensor<?xf32>
  return %y, %e : !x, tensor<?xf32>
}

// More choices.

// Several updates that only one branch needs move into it.
// CHECK-LABEL: func @updates_sink(
// CHECK-NEXT:    scf.if
// CHECK-NEXT:      scf.yield %arg0
// CHECK-NEXT:    } else {
// CHECK-NEXT:      iu.add %arg0
// CHECK-NEXT:      iu.mul
func.func @updates_sink(%x: !x, %v: f32, %c: i1) -> !x {
  %y = iu.add %x[0], %v : !x, f32
  %z = iu.mul %y[1], %v : !x, f32
  %r = scf.if %c -> !x {
    scf.yield %x : !x
  } else {
    scf.yield %z : !x
  }
  return %r : !x
}

// An update whose body has an effect runs whichever tensor is chosen.
// CHECK-LABEL: func @effect_does_not_sink(
// CHECK:         vector.print
// CHECK:         scf.if
func.func @effect_does_not_sink(%x: !x, %c: i1) -> !x {
  %y = iu.apply %x[:2] : !x {
  ^bb0(%old: f32):
    vector.print %old : f32
    iu.yield %old : f32
  }
  %r = arith.select %c, %y, %x : !x
  return %r : !x
}
