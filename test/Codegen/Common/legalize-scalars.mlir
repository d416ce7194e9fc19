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

// CHECK-LABEL: func @libm
// CHECK:         call @log1pf
// CHECK:         math.sqrt
func.func @libm(%x: f16) -> f16 {
  %log = math.log1p %x : f16
  %root = math.sqrt %log : f16
  return %root : f16
}
