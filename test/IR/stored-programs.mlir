// What users have stored must open in every later release. The inputs are one
// program in each released format; they are never regenerated.

// RUN: iu-opt %S/Inputs/version-1.mlir -o %t.text
// RUN: iu-opt %S/Inputs/version-1.mlirbc -o %t.bytecode
// RUN: diff %t.text %t.bytecode
// RUN: FileCheck %s < %t.text

// CHECK: iu.at %arg0[*%arg3] : tensor<4x5x6xf32>[tensor<2x7xi32>] -> tensor<7x6xf32>
// CHECK: iu.apply %arg0[%arg1], %arg2 oob(wrap)
// CHECK: iu.add %arg0[0], %arg1 oob(clip) acc(f32) unique sorted unordered absolute inplace
