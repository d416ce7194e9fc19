// RUN: iu-opt %s --iu-expand-dense-ops --iu-normalize --canonicalize --iu-fuse | FileCheck %s

!x = tensor<1000xf32>
!part = tensor<998xf32>
!ids = tensor<1000xi32>

// CHECK-LABEL: func @index_and_value
// CHECK-NOT:     linalg
// CHECK:         iu.reduce
// CHECK:           arith.fptosi
// CHECK:         iu.scatter
// CHECK-DAG:       arith.fptosi
// CHECK-DAG:       math.exp
func.func @index_and_value(%x: !x, %u: !x, %v: !x) -> !x {
  %ids = arith.fptosi %u : !x to !ids
  %e = math.exp %v : !x
  %y = iu.add %x[%ids], %e : !x[!ids], !x
  return %y : !x
}

// CHECK-LABEL: func @costly_and_read_twice
// CHECK:         linalg.generic
// CHECK:           math.exp
// CHECK-NOT:     math.exp
func.func @costly_and_read_twice(%x: !x, %ids: !ids, %v: !x) -> !x {
  %e = math.exp %v : !x
  %y = iu.add %x[%ids], %e : !x[!ids], !x
  %z = iu.mul %y[::-1], %e : !x, !x
  return %z : !x
}

// CHECK-LABEL: func @costly_and_broadcast
// CHECK:         math.exp
// CHECK:         iu.scatter
// CHECK-NOT:     math.exp
func.func @costly_and_broadcast(%m: tensor<9x1000xf32>, %v: !x) -> tensor<9x1000xf32> {
  %e = math.exp %v : !x
  %y = iu.add %m[1:], %e : tensor<9x1000xf32>, !x
  return %y : tensor<9x1000xf32>
}

// CHECK-LABEL: func @not_into_a_loop
// CHECK:         arith.mulf
// CHECK:         scf.for
// CHECK-NOT:     arith.mulf
func.func @not_into_a_loop(%x: !x, %v: !x, %lo: index, %n: index) -> !x {
  %square = arith.mulf %v, %v : !x
  %r = scf.for %i = %lo to %n step %n iter_args(%t = %x) -> !x {
    %y = iu.add %t[::-1], %square : !x, !x
    scf.yield %y : !x
  }
  return %r : !x
}

// CHECK-LABEL: func @mask_of_the_destination
// CHECK-NOT:     linalg
// CHECK:         iu.scatter %arg0
// CHECK:           tensor.extract %arg0
// CHECK:           arith.cmpf
func.func @mask_of_the_destination(%x: !x {iu.donate}, %limit: !x, %v: f32) -> !x {
  %mask = arith.cmpf olt, %x, %limit : !x
  %y = iu.set %x[%mask], %v : !x[tensor<1000xi1>], f32
  return %y : !x
}

// CHECK-LABEL: func @overlap_runs_backward
// CHECK-NOT:     linalg
// CHECK:         iu.scatter %arg0 {{.*}} ordered_loop 0
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index)
// CHECK-NEXT:      arith.subi %c997, %[[I]]
func.func @overlap_runs_backward(%x: !x {iu.donate}) -> !x {
  %v = iu.at %x[:-2] : !x -> !part
  %y = iu.set %x[2:], %v : !x, !part
  return %y : !x
}

// No direction is safe, so one temporary holds the whole expression.
// CHECK-LABEL: func @stencil
// CHECK:         linalg.generic
// CHECK:           arith.addf
// CHECK-NOT:     linalg.generic
// CHECK:         iu.scatter %arg0 over(%c998) index_loops [] :
func.func @stencil(%x: !x {iu.donate}) -> !x {
  %left = iu.at %x[:-2] : !x -> !part
  %right = iu.at %x[2:] : !x -> !part
  %sum = arith.addf %left, %right : !part
  %y = iu.set %x[1:-1], %sum : !x, !part
  return %y : !x
}

// CHECK-LABEL: func @repeats_must_see_the_old_element
// CHECK:         linalg.generic
// CHECK:         iu.scatter
func.func @repeats_must_see_the_old_element(%x: !x {iu.donate}, %ids: !ids) -> !x {
  %v = iu.at %x[%ids] : !x[!ids] -> !x
  %y = iu.add %x[%ids], %v : !x[!ids], !x
  return %y : !x
}

// CHECK-LABEL: func @not_past_an_update
// CHECK:         linalg.generic
// CHECK-COUNT-2: iu.scatter
func.func @not_past_an_update(%x: !x {iu.donate}, %z: !x, %v: f32) -> (!x, !x) {
  %old = iu.at %x[2:] : !x -> !part
  %y = iu.set %x[5], %v : !x, f32
  %w = iu.set %z[2:], %old : !x, !part
  return %y, %w : !x, !x
}

// Gathering the sum misses the cache once, and gathering its terms twice.
// CHECK-LABEL: func @not_into_a_large_gather
// CHECK:         arith.addf
// CHECK:         linalg.generic
// CHECK-NOT:     arith.addf
func.func @not_into_a_large_gather(%a: tensor<99999xf32>, %b: tensor<99999xf32>, %ids: tensor<99999xi32>) -> tensor<99999xf32> {
  %sum = arith.addf %a, %b : tensor<99999xf32>
  %r = iu.at %sum[%ids] : tensor<99999xf32>[tensor<99999xi32>] -> tensor<99999xf32>
  return %r : tensor<99999xf32>
}

// CHECK-LABEL: func @indices_are_scanned_once
// CHECK:         iu.reduce
// CHECK-NOT:     iu.reduce
func.func @indices_are_scanned_once(%x: !x, %y: !x, %ids: !ids) -> !x {
  %v = iu.at %y[%ids] : !x[!ids] -> !x
  %r = iu.add %x[%ids], %v : !x[!ids], !x
  return %r : !x
}

// CHECK-LABEL: func @map_replaces_the_copy
// CHECK:         %[[MAPPED:.*]] = linalg.generic {{.*}} ins(%arg0 :
// CHECK:           math.exp
// CHECK:         %[[Y:.*]] = iu.scatter %[[MAPPED]]
// CHECK:           math.exp
// CHECK:         return %[[Y]]
func.func @map_replaces_the_copy(%x: tensor<9xf32>, %ids: tensor<4xi64>, %v: tensor<4xf32>) -> tensor<9xf32> {
  %y = iu.set %x[%ids], %v : tensor<9xf32>[tensor<4xi64>], tensor<4xf32>
  %empty = tensor.empty() : tensor<9xf32>
  %z = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%y : tensor<9xf32>) outs(%empty : tensor<9xf32>) {
  ^bb0(%in: f32, %out: f32):
    %exp = math.exp %in : f32
    linalg.yield %exp : f32
  } -> tensor<9xf32>
  return %z : tensor<9xf32>
}

// The update may be what removes the zeros.
// CHECK-LABEL: func @map_that_may_trap_stays_behind
// CHECK:         iu.scatter %arg0
// CHECK:         arith.remsi
func.func @map_that_may_trap_stays_behind(%x: tensor<9xi32>, %ids: tensor<4xi64>, %v: i32) -> tensor<9xi32> {
  %c7 = arith.constant 7 : i32
  %y = iu.set %x[%ids], %v : tensor<9xi32>[tensor<4xi64>], i32
  %empty = tensor.empty() : tensor<9xi32>
  %z = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%y : tensor<9xi32>) outs(%empty : tensor<9xi32>) {
  ^bb0(%in: i32, %out: i32):
    %rest = arith.remsi %c7, %in : i32
    linalg.yield %rest : i32
  } -> tensor<9xi32>
  return %z : tensor<9xi32>
}
