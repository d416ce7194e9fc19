// RUN: iu-opt %s --iu-expand-complex | FileCheck %s --implicit-check-not='{{complex.(abs|add|angle|div|exp|log|mul|pow|sub|tan)}}'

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

// RUN: %run %s --entry modulus --input -inf --input nan | FileCheck %s --check-prefix=MODULUS
// MODULUS: {{^}}inf

// CHECK-LABEL: func @modulus
// CHECK:         math.sqrt {{.*}} : f32
func.func @modulus(%x: f32, %y: f32) -> f32 {
  %a = complex.create %x, %y : !z
  %modulus = complex.abs %a : !z
  return %modulus : f32
}

// RUN: %run %s --entry whole_power --input 2 --input 5 | FileCheck %s --check-prefix=POWER
// POWER: {{^}}-128.0{{$}}

// CHECK-LABEL: func @whole_power
// CHECK-NOT:     f64
// CHECK:         return
func.func @whole_power(%x: f32, %n: !z) -> f32 {
  %a = complex.create %x, %x : !z
  %power = complex.pow %a, %n : !z
  %re = complex.re %power : !z
  return %re : f32
}

// RUN: %run %s --entry quotient --input 1 --input 0 | FileCheck %s --check-prefix=QUOTIENT
// QUOTIENT: {{^}}nan

// CHECK-LABEL: func @quotient
// CHECK:         arith.divf
func.func @quotient(%a: !z, %b: !z) -> f32 {
  %quotient = complex.div %a, %b : !z
  %im = complex.im %quotient : !z
  return %im : f32
}

// RUN: %run %s --entry origin | FileCheck %s --check-prefix=ORIGIN
// ORIGIN-COUNT-2: {{^}}3.14159

// CHECK-LABEL: func @origin
// CHECK:         %[[X:.*]] = arith.select
// CHECK:         math.atan2 %{{.*}}, %[[X]]
func.func @origin() -> (f32, f32) {
  %x = arith.constant -0.0 : f32
  %y = arith.constant 0.0 : f32
  %a = complex.create %x, %y : !z
  %angle = complex.angle %a : !z
  %atan2 = math.atan2 %y, %x : f32
  return %angle, %atan2 : f32, f32
}

// A product has NumPy's four multiplications, and no repair of infinities.
// CHECK-LABEL:   func @product(
// CHECK-COUNT-4:   arith.mulf
// CHECK-NOT:       {{arith.mulf|arith.select}}
// CHECK:           return
func.func @product(%a: !z, %b: !z) -> !z {
  %product = complex.mul %a, %b : !z
  return %product : !z
}

// The sine, cosine, root and hyperbolic tangent become real functions.
// CHECK-LABEL: func @functions(
// CHECK-NOT:     {{complex.(sin|cos|sqrt)}}
// CHECK:         return
func.func @functions(%a: !z) -> !z {
  %0 = complex.sin %a : !z
  %1 = complex.cos %0 : !z
  %2 = complex.sqrt %1 : !z
  %3 = complex.tanh %2 : !z
  return %3 : !z
}

// Ops that upstream gets right stay.
// CHECK-LABEL: func @left_alone(
// CHECK-NEXT:    complex.neg
// CHECK-NEXT:    complex.conj
// CHECK-NEXT:    return
func.func @left_alone(%a: !z) -> !z {
  %0 = complex.neg %a : !z
  %1 = complex.conj %0 : !z
  return %1 : !z
}
