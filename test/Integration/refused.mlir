// RUN: split-file %s %t
// RUN: not iu-run %t/foreign.mlir --input 1 2>&1 | FileCheck %s --check-prefix=FOREIGN
// RUN: not iu-run %t/foreign.mlir --input 1 --reference 2>&1 | FileCheck %s --check-prefix=REFERENCE
// RUN: not iu-run %t/scalar.mlir --input 1 2>&1 | FileCheck %s --check-prefix=SCALAR
// RUN: not iu-run %t/undefined.mlir 2>&1 | FileCheck %s --check-prefix=UNDEFINED

// FOREIGN:   foreign.mlir:2:8: error: op was not bufferized
// SCALAR:    scalar.mlir:2:8: error: 'spirv.FNegate' op cannot be compiled for the CPU
// REFERENCE: foreign.mlir:2:8: error: the reference evaluator does not support this 'tosa.abs'
// UNDEFINED: undefined.mlir:1:1: error: function 'nowhere' is called but not defined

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
