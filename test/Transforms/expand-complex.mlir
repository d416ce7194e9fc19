// RUN: iu-opt %s --iu-expand-complex | FileCheck %s --implicit-check-not='{{complex.(add|sub|log|tan)}}'

!z = complex<f32>

// RUN: %run %s --entry absorbed --input 1 --input 1e30 | FileCheck %s --check-prefix=ABSORBED
// ABSORBED: {{^}}0.0

// CHECK-LABEL: func @absorbed
// CHECK:         arith.addf
// CHECK:         arith.subf
func.func @absorbed(%a: !z, %b: !z) -> f32 {
  %sum = complex.add %a, %b : !z
  %difference = complex.sub %sum, %b : !z
  %re = complex.re %difference : !z
  return %re : f32
}

// RUN: iu-run %s --entry branch_cut --input 7 | FileCheck %s --check-prefix=CUT
// CUT: {{^}}0.7168

// CHECK-LABEL: func @branch_cut
// CHECK:         math.atan2
func.func @branch_cut(%angle: f32) -> f32 {
  %a = complex.create %angle, %angle : !z
  %power = complex.exp %a : !z
  %log = complex.log %power : !z
  %im = complex.im %log : !z
  return %im : f32
}

// CHECK-LABEL: func @halves
// CHECK:         math.tan {{.*}} : f32
// CHECK:         complex.create {{.*}} : complex<f16>
func.func @halves(%a: complex<f16>) -> complex<f16> {
  %tan = complex.tan %a : complex<f16>
  return %tan : complex<f16>
}
