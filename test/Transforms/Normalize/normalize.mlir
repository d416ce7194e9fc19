// RUN: iu-opt %s --iu-normalize --canonicalize --cse | iu-opt | FileCheck %s

// CHECK-LABEL: func @gather
// CHECK:         %[[LARGEST:.*]] = iu.reduce umax over(%c4)
// CHECK:         %[[FITS:.*]] = arith.cmpi ult, %[[LARGEST]], %c18
// CHECK:         %[[OK:.*]] = iu.check %[[FITS]], index "index {} is out of bounds for axis 0 with size {}"
// CHECK:         linalg.generic
// CHECK:           %[[ROW:.*]] = arith.select
// CHECK:           %[[SAFE:.*]] = iu.guard %[[ROW]] if %[[OK]]
// CHECK:           tensor.extract %arg0[%[[SAFE]], %{{.*}}]
func.func @gather(%x: tensor<9x8xf32>, %ids: tensor<4xi32>) -> tensor<4x8xf32> {
  %r = iu.at %x[%ids] : tensor<9x8xf32>[tensor<4xi32>] -> tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}

// CHECK-LABEL: func @static_facts_need_no_check
// CHECK-NOT:     iu.check
// CHECK:         tensor.extract %arg0[%c8, %c2]
func.func @static_facts_need_no_check(%x: tensor<9x8xf32>) -> f32 {
  %r = iu.at %x[-1, 2] : tensor<9x8xf32> -> f32
  return %r : f32
}

// CHECK-LABEL: func @scatter
// CHECK-NOT:     iu.reduce
// CHECK:         %[[OK:.*]] = iu.check %{{.*}}, value "value has size {} on axis 0, but the selection has {}"
// CHECK:         iu.scatter %arg0 over(%{{.*}}, %c8) index_loops [0] flags<sorted>
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index, %[[J:.*]]: index):
// CHECK:           %[[ROW:.*]] = arith.index_cast
// CHECK:           %[[INSIDE:.*]] = arith.cmpi ult, %[[ROW]], %c9
// CHECK:           %[[V:.*]] = tensor.extract %arg2[%[[I]], %c0]
// CHECK:           iu.combine [%[[ROW]], %[[J]]] if(%[[OK]], %[[INSIDE]])
// CHECK-NEXT:      ^bb0(%[[OLD:.*]]: f32):
// CHECK-NEXT:        arith.maximumf %[[OLD]], %[[V]]
func.func @scatter(%x: tensor<9x8xf32>, %ids: tensor<?xi64>, %v: tensor<?x1xf32>) -> tensor<9x8xf32> {
  %y = iu.max %x[%ids], %v oob(drop) absolute sorted : tensor<9x8xf32>[tensor<?xi64>], tensor<?x1xf32>
  return %y : tensor<9x8xf32>
}

// CHECK-LABEL: func @mask_with_broadcast_value
// CHECK-NOT:     iu.compact
// CHECK:         iu.scatter %arg0 over(%c9, %c8) index_loops []
// CHECK:           %[[BIT:.*]] = tensor.extract %arg1
// CHECK:           iu.combine {{.*}} if(%[[BIT]])
func.func @mask_with_broadcast_value(%x: tensor<9x8xf32>, %m: tensor<9xi1>, %v: tensor<8xf32>) -> tensor<9x8xf32> {
  %y = iu.set %x[%m], %v : tensor<9x8xf32>[tensor<9xi1>], tensor<8xf32>
  return %y : tensor<9x8xf32>
}

// CHECK-LABEL: func @mask_picks_elements
// CHECK:         %[[COUNT:.*]] = iu.reduce sum over(%c9)
// CHECK:         %[[R:.*]] = iu.compact %{{.*}} count(%[[COUNT]]) over(%c9) : tensor<?xf32>
// CHECK:         return %[[R]]
func.func @mask_picks_elements(%x: tensor<9xf32>, %m: tensor<9xi1>) -> tensor<?xf32> {
  %r = iu.at %x[%m] : tensor<9xf32>[tensor<9xi1>] -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func @mask_with_a_value_per_position
// CHECK:         iu.compact {{.*}} : tensor<?xindex>
// CHECK:         iu.scatter {{.*}} index_loops [0] flags<unique>
func.func @mask_with_a_value_per_position(%x: tensor<9xf32>, %m: tensor<9xi1>, %v: tensor<?xf32>) -> tensor<9xf32> {
  %y = iu.set %x[%m], %v : tensor<9xf32>[tensor<9xi1>], tensor<?xf32>
  return %y : tensor<9xf32>
}

// A window that wraps may repeat positions, and is not what `sorted` is about.
// CHECK-LABEL: func @wrapping_window
// CHECK:         iu.scatter %arg0 over(%c2, %c9) index_loops [0, 1] :
func.func @wrapping_window(%x: tensor<9x8xf32>, %ids: tensor<2xi8>, %v: f32) -> tensor<9x8xf32> {
  %y = iu.add %x[%ids, 0 +: 9], %v oob(wrap) sorted : tensor<9x8xf32>[tensor<2xi8>], f32
  return %y : tensor<9x8xf32>
}

// Every `i8` is in bounds, and an iota repeats no position.
// CHECK-LABEL: func @ranges_remove_checks
// CHECK-NOT:     iu.check
// CHECK:         iu.scatter {{.*}} index_loops [0] :
// CHECK:         iu.scatter {{.*}} flags<unique>
func.func @ranges_remove_checks(%x: tensor<128xf32>, %ids: tensor<?xi8>, %v: f32) -> tensor<128xf32> {
  %iota = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %y = iu.add %x[%ids], %v : tensor<128xf32>[tensor<?xi8>], f32
  %z = iu.add %y[%iota], %v : tensor<128xf32>[tensor<2x2xi64>], f32
  return %z : tensor<128xf32>
}

// CHECK-LABEL: func @range_is_too_wide
// CHECK:         iu.check
func.func @range_is_too_wide(%x: tensor<127xf32>, %ids: tensor<?xi8>, %v: f32) -> tensor<127xf32> {
  %y = iu.add %x[%ids], %v : tensor<127xf32>[tensor<?xi8>], f32
  return %y : tensor<127xf32>
}

// The counter goes 0, 90, -76.
// CHECK-LABEL: func @counter_wraps_around
// CHECK:         iu.check
func.func @counter_wraps_around(%x: tensor<100xf32>) {
  %begin = arith.constant 0 : i8
  %end = arith.constant 100 : i8
  %step = arith.constant 90 : i8
  scf.for %i = %begin to %end step %step : i8 {
    iu.at %x[%i] absolute : tensor<100xf32>[i8] -> f32
  }
  return
}

// `clip` clamps an index, and so needs no check.
// CHECK-LABEL: func @clip(
// CHECK-NOT:     iu.check
// CHECK-DAG:     arith.maxsi
// CHECK-DAG:     arith.minsi
// CHECK:         tensor.extract
func.func @clip(%x: tensor<9xf32>, %i: index) -> f32 {
  %r = iu.at %x[%i] oob(clip) : tensor<9xf32>[index] -> f32
  return %r : f32
}

// `wrap` takes a remainder, and fails only on an empty axis.
// CHECK-LABEL: func @wrap(
// CHECK:         iu.check %{{.*}}, index "cannot wrap an index into axis 0 with size 0"
// CHECK:         arith.remsi
// CHECK:         tensor.extract
func.func @wrap(%x: tensor<?xf32>, %i: index) -> f32 {
  %r = iu.at %x[%i] oob(wrap) : tensor<?xf32>[index] -> f32
  return %r : f32
}

// A read that is dropped gives zero, and does not touch the tensor.
// CHECK-LABEL: func @drop(
// CHECK:         %[[ZERO:.*]] = arith.constant 0.0
// CHECK-NOT:     iu.check
// CHECK:         scf.if
// CHECK-NEXT:      tensor.extract
// CHECK:         } else {
// CHECK-NEXT:      scf.yield %[[ZERO]]
func.func @drop(%x: tensor<9xf32>, %i: index) -> f32 {
  %r = iu.at %x[%i] oob(drop) : tensor<9xf32>[index] -> f32
  return %r : f32
}

// `unchecked` and `absolute` together leave a bare load.
// CHECK-LABEL: func @unchecked(
// CHECK-NEXT:    tensor.extract %arg0[%arg1]
func.func @unchecked(%x: tensor<9xf32>, %i: index) -> f32 {
  %r = iu.at %x[%i] oob(unchecked) absolute : tensor<9xf32>[index] -> f32
  return %r : f32
}

// The bounds of a slice are clamped, so only its step can fail.
// CHECK-LABEL: func @dynamic_slice(
// CHECK-NOT:     out of bounds
// CHECK:         iu.check %{{.*}}, value "slice step cannot be zero"
// CHECK-NOT:     iu.check
// CHECK:         linalg.generic
func.func @dynamic_slice(%x: tensor<?xf32>, %start: index, %step: index) -> tensor<?xf32> {
  %r = iu.at %x[%start::%step] : tensor<?xf32>[index, index] -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// A window is checked as a whole. With `clip` it is shifted, and need only fit.
// CHECK-LABEL: func @windows(
// CHECK:         iu.check %{{.*}}, index "window of length 3 at index {} is out of bounds for axis 0 with size {}"
// CHECK:         iu.check %{{.*}}, index "window of length 3 does not fit in axis 0 with size {}"
func.func @windows(%x: tensor<?xf32>, %i: index) -> (tensor<3xf32>, tensor<3xf32>) {
  %checked = iu.at %x[%i +: 3] : tensor<?xf32>[index] -> tensor<3xf32>
  %clipped = iu.at %x[%i +: 3] oob(clip) : tensor<?xf32>[index] -> tensor<3xf32>
  return %checked, %clipped : tensor<3xf32>, tensor<3xf32>
}

// A mask must have the extent of its axis.
// CHECK-LABEL: func @mask_of_unknown_size(
// CHECK:         %[[OK:.*]] = iu.check %{{.*}}, index "mask of size {} does not match axis 0 with size {}"
// CHECK:         iu.combine {{.*}} if(%[[OK]],
func.func @mask_of_unknown_size(%x: tensor<9xf32>, %m: tensor<?xi1>, %v: f32) -> tensor<9xf32> {
  %y = iu.set %x[%m], %v : tensor<9xf32>[tensor<?xi1>], f32
  return %y : tensor<9xf32>
}

// A mask that picks rows is first turned into their numbers.
// CHECK-LABEL: func @mask_picks_rows(
// CHECK:         %[[ROWS:.*]] = iu.compact {{.*}} : tensor<?xindex>
// CHECK:         linalg.generic
// CHECK:           tensor.extract %[[ROWS]]
func.func @mask_picks_rows(%x: tensor<9x8xf32>, %m: tensor<9xi1>) -> tensor<?x8xf32> {
  %r = iu.at %x[%m] : tensor<9x8xf32>[tensor<9xi1>] -> tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}

// Arrays of indices must broadcast, and the selection must have the result's static extents.
// CHECK-LABEL: func @extents_must_agree(
// CHECK:         iu.check %{{.*}}, index "index arrays of sizes {} and {} do not broadcast together"
// CHECK:         iu.check %{{.*}}, value "selection has size {} on axis 0, but the result type has 4"
func.func @extents_must_agree(%x: tensor<9x8xf32>, %i: tensor<?xi64>, %j: tensor<?xi64>) -> tensor<4xf32> {
  %r = iu.at %x[%i, %j] oob(clip) : tensor<9x8xf32>[tensor<?xi64>, tensor<?xi64>] -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// The body of `iu.apply` becomes the combiner, and a read inside it is normalized too.
// CHECK-LABEL: func @apply(
// CHECK-NOT:     iu.at
// CHECK:         iu.combine
// CHECK-NEXT:    ^bb0(%[[OLD:.*]]: f32):
// CHECK-NOT:       iu.at
// CHECK:           arith.subf %{{.*}}, %[[OLD]]
func.func @apply(%x: tensor<9xf32>, %table: tensor<4xf32>) -> tensor<9xf32> {
  %y = iu.apply %x[1:] : tensor<9xf32> {
  ^bb0(%old: f32):
    %v = iu.at %table[2] : tensor<4xf32> -> f32
    %new = arith.subf %v, %old : f32
    iu.yield %new : f32
  }
  return %y : tensor<9xf32>
}
