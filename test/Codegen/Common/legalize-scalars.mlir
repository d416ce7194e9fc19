// RUN: iu-opt %s --iu-legalize-scalars | FileCheck %s --implicit-check-not=contract

// CHECK-LABEL: func @bf16_rounds_after_each_op
// CHECK:         arith.addf {{.*}} : f32
// CHECK:         arith.bitcast {{.*}} : i16 to bf16
// CHECK:         arith.maximumf {{.*}} : f32
// CHECK:         arith.bitcast {{.*}} : i16 to bf16
func.func @bf16_rounds_after_each_op(%x: bf16, %y: bf16) -> bf16 {
  %sum = arith.addf %x, %y : bf16
  %max = arith.maximumf %sum, %y : bf16
  return %max : bf16
}

// CHECK-LABEL: func @booleans
// CHECK:         memref.load {{.*}} : memref<4xi8>
// CHECK:         memref.store {{.*}} : memref<4xi8>
func.func @booleans(%x: memref<4xi1>, %i: index, %j: index) {
  %bit = memref.load %x[%i] : memref<4xi1>
  memref.store %bit, %x[%j] : memref<4xi1>
  return
}

// CHECK-LABEL: func @rounds_each_function
// CHECK:         math.log1p {{.*}} : f32
// CHECK-NEXT:    arith.truncf
// CHECK:         math.sqrt
func.func @rounds_each_function(%x: f16) -> f16 {
  %log = math.log1p %x : f16
  %root = math.sqrt %log : f16
  return %root : f16
}

// Arithmetic on `f16` stays, and a math function of it is computed in `f32`.
// CHECK-LABEL: func @f16_math(
// CHECK:         arith.addf {{.*}} : f16
// CHECK:         %[[WIDE:.*]] = math.sin {{.*}} : f32
// CHECK:         arith.truncf %[[WIDE]] : f32 to f16
func.func @f16_math(%x: f16) -> f16 {
  %sum = arith.addf %x, %x : f16
  %sine = math.sin %sum : f16
  return %sine : f16
}

// A choice between two `bf16` computes nothing, and is not widened.
// CHECK-LABEL: func @bf16_select(
// CHECK-NEXT:    arith.select %arg0, %arg1, %arg2 : bf16
func.func @bf16_select(%c: i1, %x: bf16, %y: bf16) -> bf16 {
  %chosen = arith.select %c, %x, %y : bf16
  return %chosen : bf16
}

// On its way to `bf16`, an `f64` is rounded to odd: the last bit says if any were lost.
// CHECK-LABEL: func @f64_to_bf16(
// CHECK:         arith.truncf %arg0 : f64 to f32
// CHECK:         arith.cmpf one
// CHECK:         arith.ori
// CHECK:         arith.bitcast {{.*}} : i16 to bf16
func.func @f64_to_bf16(%x: f64) -> bf16 {
  %y = arith.truncf %x : f64 to bf16
  return %y : bf16
}

// An integer that `f32` cannot hold goes through `f64`, and one that it can does not.
// CHECK-LABEL: func @integers_to_bf16(
// CHECK:         arith.sitofp %arg0 : i32 to f64
// CHECK:         arith.uitofp %arg1 : i16 to f32
func.func @integers_to_bf16(%wide: i32, %narrow: i16) -> (bf16, bf16) {
  %x = arith.sitofp %wide : i32 to bf16
  %y = arith.uitofp %narrow : i16 to bf16
  return %x, %y : bf16, bf16
}

// `math.isinf` is one comparison of the magnitude, and `math.isnormal` two.
// CHECK-LABEL: func @classes(
// CHECK:         %[[IS_INF:.*]] = arith.cmpf ogt
// CHECK-DAG:     arith.cmpf ole
// CHECK-DAG:     arith.cmpf oge
// CHECK:         %[[IS_NORMAL:.*]] = arith.andi
// CHECK:         return %[[IS_INF]], %[[IS_NORMAL]]
func.func @classes(%x: f32) -> (i1, i1) {
  %isInf = math.isinf %x : f32
  %isNormal = math.isnormal %x : f32
  return %isInf, %isNormal : i1, i1
}

// A case is compared in 64 bits, and the switch sees only its number.
// CHECK-LABEL: func @switch(
// CHECK:         %[[CASE:.*]] = arith.constant 4294967296 : index
// CHECK:         arith.cmpi eq, %arg0, %[[CASE]]
// CHECK:         scf.index_switch
// CHECK-NEXT:    case 0
func.func @switch(%i: index, %x: f32, %y: f32) -> f32 {
  %r = scf.index_switch %i -> f32
  case 4294967296 {
    scf.yield %x : f32
  }
  default {
    scf.yield %y : f32
  }
  return %r : f32
}

// Rounding to nearest is the default, so the attribute is dropped.
// CHECK-LABEL: func @nearest(
// CHECK-NEXT:    arith.truncf %arg0 : f64 to f32
func.func @nearest(%x: f64) -> f32 {
  %y = arith.truncf %x to_nearest_even : f64 to f32
  return %y : f32
}

// Clamps and rounding divisions are expanded.
// CHECK-LABEL: func @expanded(
// CHECK-NOT:     {{math.clampf|arith.floordivsi|arith.ceildivsi}}
// CHECK:         return
func.func @expanded(%x: f32, %low: f32, %high: f32, %a: i32, %b: i32) -> (f32, i32, i32) {
  %clamped = math.clampf %x to [%low, %high] : f32
  %floor = arith.floordivsi %a, %b : i32
  %ceiling = arith.ceildivsi %a, %b : i32
  return %clamped, %floor, %ceiling : f32, i32, i32
}
