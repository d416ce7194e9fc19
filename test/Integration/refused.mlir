// RUN: split-file %s %t
// RUN: not iu-run %t/foreign.mlir --input 1 2>&1 | FileCheck %s --check-prefix=FOREIGN
// RUN: not iu-run %t/foreign.mlir --input 1 --reference 2>&1 | FileCheck %s --check-prefix=REFERENCE
// RUN: not iu-run %t/scalar.mlir --input 1 2>&1 | FileCheck %s --check-prefix=SCALAR
// RUN: not iu-run %t/undefined.mlir 2>&1 | FileCheck %s --check-prefix=UNDEFINED
// RUN: not iu-run %t/rounding.mlir --input 1 2>&1 | FileCheck %s --check-prefix=ROUNDING
// RUN: not iu-run %t/jumps.mlir --input 1 2>&1 | FileCheck %s --check-prefix=JUMPS

// FOREIGN:   foreign.mlir:2:8: error: op was not bufferized
// SCALAR:    scalar.mlir:2:8: error: 'spirv.FNegate' op cannot be compiled for the CPU
// REFERENCE: foreign.mlir:2:8: error: the reference evaluator does not support this 'tosa.abs'
// UNDEFINED: undefined.mlir:1:1: error: function 'nowhere' is called but not defined
// ROUNDING:  rounding.mlir:2:8: error: 'arith.truncf' op can be compiled only with 'to_nearest_even'
// JUMPS:     jumps.mlir:{{.*}} error: {{.*}}loops

//--- foreign.mlir
func.func @f(%x: tensor<f32>) -> tensor<f32> {
  %y = tosa.abs %x : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

//--- scalar.mlir
func.func @f(%x: f32) -> f32 {
  %y = spirv.FNegate %x : f32
  return %y : f32
}

//--- undefined.mlir
func.func private @nowhere()

func.func @f() {
  call @nowhere() : () -> ()
  return
}

//--- rounding.mlir
func.func @f(%x: f64) -> f32 {
  %y = arith.truncf %x upward : f64 to f32
  return %y : f32
}

//--- jumps.mlir
func.func @f(%n: i32) -> i32 {
  cf.br ^again(%n : i32)
^again(%i: i32):
  %j = arith.addi %i, %n : i32
  %more = arith.cmpi sgt, %j, %n : i32
  cf.cond_br %more, ^again(%j : i32), ^done
^done:
  return %j : i32
}
