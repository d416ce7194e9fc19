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

// Without `order-loops`, overlapping slices keep their temporary.
// RUN: iu-opt %s --iu-expand-dense-ops --iu-normalize --canonicalize --iu-fuse=order-loops=false \
// RUN:   | FileCheck %s --check-prefix=UNORDERED --implicit-check-not=ordered_loop
// UNORDERED-LABEL: func @overlap_runs_backward(
// UNORDERED:         linalg.generic
// UNORDERED:         iu.scatter
// UNORDERED-LABEL: func @stencil(

// A read that is ahead of the write needs the loop to run forward.
// CHECK-LABEL: func @overlap_runs_forward(
// CHECK-NOT:     linalg
// CHECK:         iu.scatter %arg0 {{.*}} ordered_loop 0
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index)
// CHECK:           iu.combine [%[[I]]]
func.func @overlap_runs_forward(%x: !x {iu.donate}) -> !x {
  %v = iu.at %x[2:] : !x -> !part
  %y = iu.set %x[:-2], %v : !x, !part
  return %y : !x
}

// A chain of elementwise ops becomes one op.
// CHECK-LABEL: func @elementwise_chain(
// CHECK:         linalg.generic
// CHECK-NOT:     linalg.generic
// CHECK:           arith.addf
// CHECK-NEXT:      math.exp
// CHECK-NOT:     linalg.generic
// CHECK:         return
func.func @elementwise_chain(%a: !x, %b: !x) -> !x {
  %sum = arith.addf %a, %b : !x
  %e = math.exp %sum : !x
  return %e : !x
}

// The terms of a reduction are computed in it.
// CHECK-LABEL: func @into_a_reduction(
// CHECK-NOT:     "parallel"
// CHECK:         linalg.generic {{.*}}["reduction"]
// CHECK:           arith.mulf
// CHECK:           arith.addf
func.func @into_a_reduction(%a: !x, %b: !x, %init: tensor<f32>) -> tensor<f32> {
  %products = arith.mulf %a, %b : !x
  %sum = linalg.reduce { arith.addf } ins(%products : !x) outs(%init : tensor<f32>) dimensions = [0]
  return %sum : tensor<f32>
}

// A mask is computed where it is counted, and again where it picks.
// CHECK-LABEL: func @into_a_compaction(
// CHECK-NOT:     linalg
// CHECK:         iu.reduce sum
// CHECK:           arith.cmpf
// CHECK:         iu.compact
// CHECK:           arith.cmpf
func.func @into_a_compaction(%x: !x, %limit: !x) -> tensor<?xf32> {
  %mask = arith.cmpf olt, %x, %limit : !x
  %r = iu.at %x[%mask] : !x[tensor<1000xi1>] -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// Of a tensor that is read at one position, only that element is computed.
// CHECK-LABEL: func @one_element(
// CHECK-NOT:     linalg
// CHECK:         %[[E:.*]] = math.exp %{{.*}} : f32
// CHECK:         return %[[E]]
func.func @one_element(%v: !x) -> f32 {
  %e = math.exp %v : !x
  %r = iu.at %e[3] : !x -> f32
  return %r : f32
}

// A tensor that is stored anyway is not computed again.
// CHECK-LABEL: func @also_returned(
// CHECK:         %[[SQUARE:.*]] = linalg.generic
// CHECK:         iu.scatter
// CHECK-NOT:       arith.mulf
// CHECK:           tensor.extract %[[SQUARE]]
func.func @also_returned(%x: !x, %v: !x) -> (!x, !x) {
  %square = arith.mulf %v, %v : !x
  %y = iu.add %x[::-1], %square : !x, !x
  return %y, %square : !x, !x
}

// Unlike a loop, a branch runs at most once, so a producer may move into it.
// CHECK-LABEL: func @into_a_branch(
// CHECK-NOT:     linalg
// CHECK:         scf.if
// CHECK:           iu.scatter
// CHECK:             arith.mulf
func.func @into_a_branch(%x: !x, %v: !x, %c: i1) -> !x {
  %square = arith.mulf %v, %v : !x
  %r = scf.if %c -> !x {
    %y = iu.add %x[::-1], %square : !x, !x
    scf.yield %y : !x
  } else {
    scf.yield %x : !x
  }
  return %r : !x
}

// The new element of an `add` needs the old one, so a function of it stays behind the update.
// CHECK-LABEL: func @map_of_a_sum_stays_behind(
// CHECK:         iu.scatter %arg0
// CHECK:         linalg.generic
// CHECK:           math.exp
func.func @map_of_a_sum_stays_behind(%x: !x, %ids: !ids, %v: f32) -> !x {
  %y = iu.add %x[%ids], %v : !x[!ids], f32
  %z = math.exp %y : !x
  return %z : !x
}

!large = tensor<999999xf32>

func.func private @observe(!large)

// A large result overwrites a temporary that it is the last to read.
// CHECK-LABEL: func @overwrites_its_input(
// CHECK:         %[[FIRST:.*]] = linalg.generic
// CHECK:         linalg.mul {{.*}} outs(%[[FIRST]] :
func.func @overwrites_its_input(%v: !large) -> !large {
  %first = math.exp %v : !large
  call @observe(%first) : (!large) -> ()
  %empty = tensor.empty() : !large
  %second = linalg.mul ins(%first, %v : !large, !large) outs(%empty : !large) -> !large
  return %second : !large
}
