// RUN: iu-opt %s --iu-normalize --canonicalize --iu-fuse --iu-one-shot-bufferize --cse \
// RUN:   --iu-defer-checks --canonicalize -o %t
// RUN: FileCheck %s < %t
// RUN: iu-opt %t --convert-iu-to-loops --canonicalize --iu-vectorize --iu-expand-confine --cse \
// RUN:   | FileCheck %s --check-prefix=EXPANDED --implicit-check-not=iu.confine_index

!x = tensor<256xf32>
!ids = tensor<?xi32>
!v = tensor<?xf32>

// CHECK-LABEL: func @read
// CHECK:         %[[FLAG:.*]] = memref.alloca() : memref<i32>
// CHECK-NOT:     iu.reduce
// CHECK:         iu.scatter
// CHECK:           %[[I:.*]] = iu.confine_index %{{.*}} to %c256 else %[[FLAG]]
// CHECK:           memref.load %arg0[%[[I]]]
// CHECK:         memref.load %[[FLAG]][]
// CHECK:         scf.if
// CHECK-NEXT:      iu.reduce umax
// CHECK:           iu.check
// EXPANDED-LABEL: func @read
// EXPANDED:         scf.if {{.*}} -> (index)
// EXPANDED:           memref.atomic_rmw assign
func.func @read(%x: !x, %ids: !ids) -> !v {
  %r = iu.at %x[%ids] : !x[!ids] -> !v
  return %r : !v
}

// CHECK-LABEL: func @update_of_a_copy
// CHECK-NOT:     iu.reduce
// CHECK:         %[[I:.*]] = iu.confine_index
// CHECK:         iu.combine [%[[I]]]
// CHECK:         iu.check
// EXPANDED-LABEL: func @update_of_a_copy
// EXPANDED:         %[[FITS:.*]] = arith.cmpi ult, {{.*}} : vector<16xi32>
// EXPANDED:         vector.reduction <and>, %[[FITS]]
func.func @update_of_a_copy(%x: !x, %ids: !ids, %v: f32) -> !x {
  %y = iu.add %x[%ids], %v : !x[!ids], f32
  return %y : !x
}

// A failure must leave the argument as it was.
// CHECK-LABEL: func @donated
// CHECK:         iu.check
// CHECK:         iu.scatter
// CHECK-NOT:     iu.confine_index
func.func @donated(%x: !x {iu.donate}, %ids: !ids, %v: f32) -> !x {
  %y = iu.add %x[%ids], %v : !x[!ids], f32
  return %y : !x
}

// The kernel would test each index eight times.
// CHECK-LABEL: func @inner_index
// CHECK:         iu.check
// CHECK-NOT:     iu.confine_index
func.func @inner_index(%x: tensor<8x9xf32>, %ids: !ids) -> tensor<8x?xf32> {
  %r = iu.at %x[:, %ids] : tensor<8x9xf32>[!ids] -> tensor<8x?xf32>
  return %r : tensor<8x?xf32>
}

// CHECK-LABEL: func @few_indices
// CHECK:         iu.check
// CHECK-NOT:     iu.confine_index
func.func @few_indices(%x: !x, %ids: tensor<99xi32>) -> tensor<99xf32> {
  %r = iu.at %x[%ids] : !x[tensor<99xi32>] -> tensor<99xf32>
  return %r : tensor<99xf32>
}

// The checks of two arrays of indices wait for one kernel, and keep their order.
// CHECK-LABEL:   func @two_arrays(
// CHECK-NOT:       iu.reduce
// CHECK:           iu.scatter
// CHECK-COUNT-2:     iu.confine_index
// CHECK:           scf.if
// CHECK:             iu.check {{.*}} axis 0
// CHECK:             iu.check {{.*}} axis 1
func.func @two_arrays(%x: tensor<8x9xf32>, %rows: tensor<99999xi32>, %columns: tensor<99999xi32>) -> tensor<99999xf32> {
  %r = iu.at %x[%rows, %columns] : tensor<8x9xf32>[tensor<99999xi32>, tensor<99999xi32>] -> tensor<99999xf32>
  return %r : tensor<99999xf32>
}

// Of a row's coordinates, only the one that comes from the indices is tested in the kernel.
// CHECK-LABEL: func @rows(
// CHECK:         %[[ROW:.*]] = iu.confine_index
// CHECK-NOT:     iu.confine_index
// CHECK:         memref.load %arg0[%[[ROW]], %
// CHECK:         iu.check
func.func @rows(%x: tensor<8x9xf32>, %ids: !ids) -> tensor<?x9xf32> {
  %r = iu.at %x[%ids] : tensor<8x9xf32>[!ids] -> tensor<?x9xf32>
  return %r : tensor<?x9xf32>
}

// A body with an effect must not run at all if an index is out of bounds.
// CHECK-LABEL: func @body_with_an_effect(
// CHECK:         iu.check
// CHECK-NOT:     iu.confine_index
// CHECK:         vector.print
func.func @body_with_an_effect(%x: !x, %ids: !ids) -> !x {
  %y = iu.apply %x[%ids] : !x[!ids] {
  ^bb0(%old: f32):
    vector.print %old : f32
    iu.yield %old : f32
  }
  return %y : !x
}
