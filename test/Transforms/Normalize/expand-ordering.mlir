// RUN: iu-opt %s --iu-expand-ordering | FileCheck %s
// RUN: iu-opt %s --iu-expand-ordering=use-library=false | FileCheck %s --check-prefix=MERGE --implicit-check-not=iu.order

!v = tensor<?xi64>
!f = tensor<?xf32>

// The sorted axis becomes the last, and a narrow key 32 bits wide.
// CHECK-LABEL: func @columns
// CHECK:         %[[ORDER:.*]] = iu.order %{{.*}} over(%c3, %c9) : tensor<3x9xi64>
// CHECK:         ^bb0(%[[LINE:.*]]: index, %[[I:.*]]: index):
// CHECK:           %[[X:.*]] = tensor.extract %arg0[%[[I]], %[[LINE]]]
// CHECK:           %[[FLIPPED:.*]] = arith.xori %[[X]], %c127_i8
// CHECK:           arith.extui %[[FLIPPED]] : i8 to i32
// CHECK:         linalg.generic
// CHECK:           tensor.extract %[[ORDER]]
// MERGE-LABEL: func @columns
// MERGE:         scf.for %{{.*}} = %{{.*}} to %c4{{.*}} iter_args
// MERGE:           iu.scatter {{.*}} index_loops [1] flags<unique>
func.func @columns(%x: tensor<9x3xi8>) -> tensor<9x3xi64> {
  %order = iu.argsort %x axis 0 descending : tensor<9x3xi8>
  return %order : tensor<9x3xi64>
}

// CHECK-LABEL: func @start
// CHECK:         iu.order {{.*}} keep 7 :
func.func @start(%x: !f) -> (!v, i64) {
  %order = iu.argsort %x axis 0 : !f
  %some = iu.at %order[1:5] : !v -> !v
  %one = iu.at %order[6] : !v -> i64
  return %some, %one : !v, i64
}

// CHECK-LABEL: func @end
// CHECK:         iu.order {{.*}} keep 3 :
func.func @end(%x: !f) -> !v {
  %order = iu.argsort %x axis 0 : !f
  %reversed = iu.at %order[::-1] : !v -> !v
  %best = iu.at %reversed[:3] : !v -> !v
  return %best : !v
}

// CHECK-LABEL: func @both_ends
// CHECK:         iu.order %{{.*}} over(%{{[^)]*}}) :
func.func @both_ends(%x: !f) -> (i64, i64) {
  %order = iu.argsort %x axis 0 : !f
  %least = iu.at %order[0] : !v -> i64
  %greatest = iu.at %order[-1] : !v -> i64
  return %least, %greatest : i64, i64
}

// CHECK-LABEL: func @start_of_a_gather
// CHECK:         iu.order {{.*}} keep 4 :
func.func @start_of_a_gather(%x: !f) -> !f {
  %order = iu.argsort %x axis 0 : !f
  %sorted = iu.at %x[%order] : !f[!v] -> !f
  %least = iu.at %sorted[:4] : !f -> !f
  return %least : !f
}

// Three keys take two steps.
// CHECK-LABEL: func @search
// CHECK:         scf.for %{{.*}} = %{{.*}} to %c2
// CHECK:           tensor.extract %arg0
// CHECK:         scf.for
// CHECK:           tensor.extract %arg1
func.func @search(%few: tensor<3xi64>, %many: !v, %values: !v) -> (!v, !v) {
  %0 = iu.searchsorted %few, %values : tensor<3xi64>, !v
  %1 = iu.searchsorted %many, %values right : !v, !v
  return %0, %1 : !v, !v
}

// A sort that may be long gives the keys too, so that they need no gather.
// CHECK-LABEL: func @facts_of_a_sort
// CHECK:         iu.order %{{.*}} with_keys : tensor<2x?xi64>
// CHECK-NOT:     iu.at
// CHECK:         iu.set %arg0[%{{.*}}], %arg2 oob(unchecked) unique absolute :
// CHECK:         iu.add %arg1[%{{.*}}], %arg2 unique absolute :
// CHECK:         iu.add %arg1[%{{.*}}], %arg2 sorted absolute :
// CHECK:         iu.add %arg1[%{{.*}}], %arg2 :
func.func @facts_of_a_sort(%keys: !v, %other: !v, %one: i64) -> (!v, !v, !v, !v) {
  %order = iu.argsort %keys axis 0 : !v
  %sorted = iu.at %keys[%order] : !v[!v] -> !v
  %0 = iu.set %keys[%order], %one : !v[!v], i64
  %1 = iu.add %other[%order], %one : !v[!v], i64
  %2 = iu.add %other[%sorted], %one absolute : !v[!v], i64
  // A negative key would count from the end.
  %3 = iu.add %other[%sorted], %one : !v[!v], i64
  return %0, %1, %2, %3 : !v, !v, !v, !v
}

// CHECK-LABEL: func @facts_of_groups
// CHECK:         iu.add %{{.*}}[%{{.*}}], %arg2 oob(unchecked) absolute :
// CHECK:         iu.mul %arg1[%{{.*}}], %arg2 unique sorted absolute :
// CHECK:         iu.mul %arg1[%{{.*}}], %arg2 oob(clip) absolute :
// CHECK:         iu.sub %arg0[%{{.*}}], %arg2 oob(unchecked) sorted absolute :
func.func @facts_of_groups(%keys: !v, %table: !v, %one: i64) -> (!v, !v, !v, !v) {
  %first, %groups, %counts = iu.unique %keys : !v
  %distinct = iu.at %keys[%first] : !v[!v] -> !v
  %0 = iu.add %distinct[%groups], %one : !v[!v], i64
  %1 = iu.mul %table[%distinct], %one absolute : !v[!v], i64
  %2 = iu.mul %table[%distinct], %one oob(clip) absolute : !v[!v], i64
  %runs = iu.repeat %keys : !v
  %3 = iu.sub %keys[%runs], %one : !v[!v], i64
  return %0, %1, %2, %3 : !v, !v, !v, !v
}

// Each line of an order has no repeats, but different lines share positions.
// CHECK-LABEL: func @lines
// CHECK:         iu.add %arg0[%{{.*}}, %{{.*}}], %arg1 oob(unchecked) unique absolute :
// CHECK:         iu.add %arg0[0, %{{.*}}], %arg1 oob(unchecked) :
func.func @lines(%x: tensor<2x5xf32>, %one: f32) -> (tensor<2x5xf32>, tensor<2x5xf32>) {
  %rows = arith.constant dense<[[0], [1]]> : tensor<2x1xi64>
  %order = iu.argsort %x axis 1 : tensor<2x5xf32>
  %0 = iu.add %x[%rows, %order], %one : tensor<2x5xf32>[tensor<2x1xi64>, tensor<2x5xi64>], f32
  %1 = iu.add %x[0, %order], %one : tensor<2x5xf32>[tensor<2x5xi64>], f32
  return %0, %1 : tensor<2x5xf32>, tensor<2x5xf32>
}
