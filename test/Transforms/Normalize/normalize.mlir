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
