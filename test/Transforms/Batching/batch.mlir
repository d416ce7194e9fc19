// RUN: iu-opt %s --iu-batch --split-input-file | FileCheck %s

// A shared table is read where it is, and shared work is done once.

// CHECK-NOT:   @row
// CHECK-LABEL: func.func @shared_table(
// CHECK-SAME:      %[[TABLE:.*]]: tensor<9x4xf32>, %[[IDS:.*]]: tensor<8x2xi32>)
// CHECK-NEXT:    %[[SUMS:.*]] = iu.cumsum %[[TABLE]] axis 0 : tensor<9x4xf32>
// CHECK-NEXT:    %[[READ:.*]] = iu.at %[[SUMS]][%[[IDS]]] oob(clip) :
// CHECK-NEXT:    return %[[READ]] : tensor<8x2x4xf32>
func.func private @row(%table: tensor<9x4xf32>, %ids: tensor<2xi32>) -> tensor<2x4xf32> {
  %sums = iu.cumsum %table axis 0 : tensor<9x4xf32>
  %read = iu.at %sums[%ids] oob(clip) unique sorted : tensor<9x4xf32>[tensor<2xi32>] -> tensor<2x4xf32>
  return %read : tensor<2x4xf32>
}
func.func @shared_table(%table: tensor<9x4xf32>, %ids: tensor<8x2xi32>) -> tensor<8x2x4xf32> {
  %r = iu.vmap @row(%table, %ids) batched [1] : (tensor<9x4xf32>, tensor<8x2xi32>) -> tensor<8x2x4xf32>
  return %r : tensor<8x2x4xf32>
}

// -----

// With shared indices the batch is a slice. Separated items put their dimension
// ahead of it.

// CHECK-LABEL: func.func @shared_indices(
// CHECK:         %[[READ:.*]] = iu.at %arg0[:, 0, :, %arg1] unique : {{.*}} -> tensor<2x8x4xf32>
// CHECK:         linalg.transpose ins(%[[READ]] : {{.*}} permutation = [1, 0, 2]
func.func private @row(%x: tensor<3x4x5xf32>, %ids: tensor<2xi32>) -> tensor<2x4xf32> {
  %read = iu.at %x[0, :, %ids] unique : tensor<3x4x5xf32>[tensor<2xi32>] -> tensor<2x4xf32>
  return %read : tensor<2x4xf32>
}
func.func @shared_indices(%x: tensor<8x3x4x5xf32>, %ids: tensor<2xi32>) -> tensor<8x2x4xf32> {
  %r = iu.vmap @row(%x, %ids) batched [0] : (tensor<8x3x4x5xf32>, tensor<2xi32>) -> tensor<8x2x4xf32>
  return %r : tensor<8x2x4xf32>
}

// -----

// The row's number is the first index, so promises still hold.

// CHECK-LABEL: func.func @update(
// CHECK:         cf.assert %{{.*}}, "the batch axes differ in extent"
// CHECK:         %[[ROWS:.*]] = linalg.generic
// CHECK:           linalg.index 0
// CHECK:         %[[COLUMN:.*]] = iu.at %[[ROWS]][:, new]
// CHECK-NEXT:    iu.add %arg0[%[[COLUMN]], %arg1], %arg2 oob(drop) acc(f32) sorted :
// CHECK-NOT:     scf.for
func.func private @row(%x: tensor<9xf16>, %ids: tensor<?xi32>, %v: f16) -> tensor<9xf16> {
  %y = iu.add %x[%ids], %v oob(drop) sorted acc(f32) : tensor<9xf16>[tensor<?xi32>], f16
  return %y : tensor<9xf16>
}
func.func @update(%x: tensor<?x9xf16>, %ids: tensor<?x?xi32>, %v: f16) -> tensor<?x9xf16> {
  %r = iu.vmap @row(%x, %ids, %v) batched [0, 1] : (tensor<?x9xf16>, tensor<?x?xi32>, f16) -> tensor<?x9xf16>
  return %r : tensor<?x9xf16>
}

// -----

// A mask on the first axes takes in the batch's.

// CHECK-LABEL: func.func @mask(
// CHECK:         iu.set %arg0[%arg1], %arg2 unique : tensor<8x9x4xf32>[tensor<8x9xi1>], f32
func.func private @row(%x: tensor<9x4xf32>, %mask: tensor<9xi1>, %v: f32) -> tensor<9x4xf32> {
  %y = iu.set %x[%mask], %v : tensor<9x4xf32>[tensor<9xi1>], f32
  return %y : tensor<9x4xf32>
}
func.func @mask(%x: tensor<8x9x4xf32>, %mask: tensor<8x9xi1>, %v: f32) -> tensor<8x9x4xf32> {
  %r = iu.vmap @row(%x, %mask, %v) batched [0, 1] : (tensor<8x9x4xf32>, tensor<8x9xi1>, f32) -> tensor<8x9x4xf32>
  return %r : tensor<8x9x4xf32>
}

// -----

// CHECK-DAG:   #[[MATRIX:.*]] = affine_map<(d0, d1, d2) -> (d1, d2)>
// CHECK-DAG:   #[[VECTORS:.*]] = affine_map<(d0, d1, d2) -> (d0, d2)>
// CHECK-DAG:   #[[RESULTS:.*]] = affine_map<(d0, d1, d2) -> (d0, d1)>
// CHECK:       func.func @structured(
// CHECK:         linalg.generic {indexing_maps = [#[[MATRIX]], #[[VECTORS]], #[[RESULTS]]],
// CHECK-SAME:        iterator_types = ["parallel", "parallel", "reduction"]}
// CHECK-SAME:        ins(%arg0, %arg1 : tensor<3x4xf32>, tensor<8x4xf32>)
func.func private @row(%a: tensor<3x4xf32>, %x: tensor<4xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %z = linalg.matvec ins(%a, %x : tensor<3x4xf32>, tensor<4xf32>) outs(%y : tensor<3xf32>) -> tensor<3xf32>
  return %z : tensor<3xf32>
}
func.func @structured(%a: tensor<3x4xf32>, %x: tensor<8x4xf32>, %y: tensor<3xf32>) -> tensor<8x3xf32> {
  %r = iu.vmap @row(%a, %x, %y) batched [1] : (tensor<3x4xf32>, tensor<8x4xf32>, tensor<3xf32>) -> tensor<8x3xf32>
  return %r : tensor<8x3xf32>
}

// -----

// CHECK-LABEL: func.func @lines(
// CHECK-NEXT:    %[[SUMS:.*]] = iu.cumsum %arg0 axis 1 reverse : tensor<8x5xf32>
// CHECK-NEXT:    iu.argsort %[[SUMS]] axis 1 descending : tensor<8x5xf32>
// CHECK-NEXT:    iu.searchsorted %arg1, %[[SUMS]] right : tensor<9xf32>, tensor<8x5xf32>
func.func private @row(%x: tensor<5xf32>, %edges: tensor<9xf32>) -> (tensor<5xi64>, tensor<5xi64>) {
  %sums = iu.cumsum %x axis 0 reverse : tensor<5xf32>
  %order = iu.argsort %sums axis 0 descending : tensor<5xf32>
  %bins = iu.searchsorted %edges, %sums right : tensor<9xf32>, tensor<5xf32>
  return %order, %bins : tensor<5xi64>, tensor<5xi64>
}
func.func @lines(%x: tensor<8x5xf32>, %edges: tensor<9xf32>) -> (tensor<8x5xi64>, tensor<8x5xi64>) {
  %r:2 = iu.vmap @row(%x, %edges) batched [0]
      : (tensor<8x5xf32>, tensor<9xf32>) -> (tensor<8x5xi64>, tensor<8x5xi64>)
  return %r#0, %r#1 : tensor<8x5xi64>, tensor<8x5xi64>
}

// -----

// A loop with shared bounds stays, and so does a carry that is shared.

// CHECK-LABEL: func.func @loop(
// CHECK:         scf.for %[[I:.*]] = {{.*}} iter_args(%[[X:.*]] = %arg0, %[[N:.*]] = %arg2) -> (tensor<8x9xf32>, f32)
// CHECK-NEXT:      iu.set %[[X]][:, %[[I]]], %[[N]] :
// CHECK-NEXT:      arith.addf %[[N]], %[[N]] : f32
func.func private @row(%x: tensor<9xf32>, %end: index, %v: f32) -> tensor<9xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %end step %c1 iter_args(%y = %x, %n = %v) -> (tensor<9xf32>, f32) {
    %z = iu.set %y[%i], %n : tensor<9xf32>[index], f32
    %twice = arith.addf %n, %n : f32
    scf.yield %z, %twice : tensor<9xf32>, f32
  }
  return %r#0 : tensor<9xf32>
}
func.func @loop(%x: tensor<8x9xf32>, %end: index, %v: f32) -> tensor<8x9xf32> {
  %r = iu.vmap @row(%x, %end, %v) batched [0] : (tensor<8x9xf32>, index, f32) -> tensor<8x9xf32>
  return %r : tensor<8x9xf32>
}

// -----

// Each side of a divergent branch updates its own rows of one tensor, so nothing
// is merged.

// CHECK-LABEL: func.func @divergent(
// CHECK:         %[[FIRST:.*]] = scf.if
// CHECK:           %[[ROWS:.*]] = iu.at %{{.*}} : tensor<8xi64>[tensor<8xi1>] -> tensor<?xi64>
// CHECK:           iu.set %arg0[%[[ROWS]], 0], %arg2 unique
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %arg0
// CHECK:         %[[SECOND:.*]] = scf.if
// CHECK:           iu.add %[[FIRST]][%{{.*}}, 1], %arg2 unique
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %[[FIRST]]
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[SECOND]]
func.func private @row(%x: tensor<9xf32>, %c: i1, %v: f32) -> tensor<9xf32> {
  %r = scf.if %c -> tensor<9xf32> {
    %y = iu.set %x[0], %v : tensor<9xf32>, f32
    scf.yield %y : tensor<9xf32>
  } else {
    %y = iu.add %x[1], %v : tensor<9xf32>, f32
    scf.yield %y : tensor<9xf32>
  }
  return %r : tensor<9xf32>
}
func.func @divergent(%x: tensor<8x9xf32>, %c: tensor<8xi1>, %v: f32) -> tensor<8x9xf32> {
  %r = iu.vmap @row(%x, %c, %v) batched [0, 1] : (tensor<8x9xf32>, tensor<8xi1>, f32) -> tensor<8x9xf32>
  return %r : tensor<8x9xf32>
}

// -----

// Only the shared argument that is differentiated is broadcast.

// CHECK:       func.func private @f$vmap8.0.1(%{{.*}}: tensor<8xf32>, %{{.*}}: tensor<8xf32>, %{{.*}}: f32)
// CHECK-NOT:   func.func private
// CHECK-LABEL: func.func @gradients(
// CHECK:         %[[W:.*]] = linalg.fill ins(%arg0 : f32)
// CHECK:         iu.vjp @f$vmap8.0.1(%[[W]], %arg1, %arg2) seed(%arg1) wrt [0]
func.func private @f(%w: f32, %x: f32, %c: f32) -> f32 {
  %y = math.fma %w, %x, %c : f32
  return %y : f32
}
func.func private @row(%w: f32, %x: f32, %c: f32) -> f32 {
  %y, %dw = iu.vjp @f(%w, %x, %c) seed(%x) wrt [0] : (f32, f32, f32) -> (f32, f32)
  return %dw : f32
}
func.func @gradients(%w: f32, %x: tensor<8xf32>, %c: f32) -> tensor<8xf32> {
  %r = iu.vmap @row(%w, %x, %c) batched [1] : (f32, tensor<8xf32>, f32) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

// CHECK-LABEL: func.func @nothing_unpacked(
// CHECK:         iu.at %arg0[:, 1] :
func.func private @row(%x: tensor<9xf32>, %none: tensor<0x2xi32>) -> f32 {
  %read = iu.at %x[*%none, 1] : tensor<9xf32>[tensor<0x2xi32>] -> f32
  return %read : f32
}
func.func @nothing_unpacked(%x: tensor<8x9xf32>, %none: tensor<8x0x2xi32>) -> tensor<8xf32> {
  %r = iu.vmap @row(%x, %none) batched [0, 1] : (tensor<8x9xf32>, tensor<8x0x2xi32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}
