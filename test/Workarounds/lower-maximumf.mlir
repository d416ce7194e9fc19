// `--arith-expand` expands `maximumf` to a comparison, which cannot tell -0 from +0.
// Once this fails, `--iu-legalize-scalars` may use all of that pass's patterns.

// RUN: %mlir-opt %s --arith-expand | FileCheck %s

// CHECK:      arith.cmpf ugt, %arg0, %arg1
// CHECK-NEXT: arith.select
// CHECK-NEXT: arith.cmpf uno
// CHECK-NEXT: arith.select
// CHECK-NEXT: return
func.func @f(%x: f32, %y: f32) -> f32 {
  %r = arith.maximumf %x, %y : f32
  return %r : f32
}
