// Reads and updates among upstream's ops on tensors.

!v = tensor<?xf32>
!m = tensor<?x?xf32>

// RUN: %run %s --entry relu --input '[[-1, 2], [3, -4]]' | FileCheck %s --check-prefix=RELU
// RELU:      {{\[}}[0.0, 2.0], [3.0, 0.0]]
// RELU-NEXT: [-1.0, -4.0]
func.func @relu(%x: tensor<2x2xf32> {iu.donate}) -> (tensor<2x2xf32>, !v) {
  %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
  %zero = arith.constant 0.0 : f32
  %mask = arith.cmpf olt, %x, %zeros : tensor<2x2xf32>
  %picked = iu.at %x[%mask] : tensor<2x2xf32>[tensor<2x2xi1>] -> !v
  %y = iu.set %x[%mask], %zero : tensor<2x2xf32>[tensor<2x2xi1>], f32
  return %y, %picked : tensor<2x2xf32>, !v
}

// Unsigned indices, a fill as the destination, and a reduction.
// RUN: %run %s --entry histogram --input '[-1, 3, -1]' | FileCheck %s --check-prefix=COUNTS
// COUNTS:      [0, 2]
// COUNTS-NEXT: 3
// The widened indices are never stored.
// RUN: iu-opt %s --iu-bufferize | FileCheck %s --check-prefix=FUSED
// FUSED-LABEL: func @histogram
// FUSED-NOT:     xi64>
// FUSED:         return
func.func @histogram(%bytes: tensor<?xi8>) -> (tensor<2xi32>, tensor<i32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ids = arith.extui %bytes : tensor<?xi8> to tensor<?xi64>
  %empty = tensor.empty() : tensor<300xi32>
  %zeros = linalg.fill ins(%zero : i32) outs(%empty : tensor<300xi32>) -> tensor<300xi32>
  %bins = iu.add %zeros[%ids], %one : tensor<300xi32>[tensor<?xi64>], i32
  %some = iu.at %bins[254:256] : tensor<300xi32> -> tensor<2xi32>
  %init = tensor.from_elements %zero : tensor<i32>
  %total = linalg.reduce { arith.addi } ins(%bins : tensor<300xi32>) outs(%init : tensor<i32>) dimensions = [0]
  return %some, %total : tensor<2xi32>, tensor<i32>
}

// A constant is never written, even through a view.
// RUN: %run %s --entry views --input 9 | FileCheck %s --check-prefix=VIEWS
// VIEWS:      [9.0, 3.0, 9.0, 6.0]
// VIEWS-NEXT: {{\[}}[1.0, 9.0, 3.0], [4.0, 9.0, 6.0]]
// VIEWS-NEXT: {{\[}}[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]
// VIEWS-NEXT: [0.0, 9.0, 3.0, 9.0, 6.0, 9.0, 3.0, 9.0, 6.0]
func.func @views(%v: f32) -> (tensor<4xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<9xf32>) {
  %x = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %zero = arith.constant 0.0 : f32
  %view = tensor.extract_slice %x[0, 1] [2, 2] [1, 1] : tensor<2x3xf32> to tensor<2x2xf32>
  %y = iu.set %view[:, 0], %v : tensor<2x2xf32>, f32
  %flat = tensor.collapse_shape %y [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  %back = tensor.insert_slice %y into %x[0, 1] [2, 2] [1, 1] : tensor<2x2xf32> into tensor<2x3xf32>
  %twice = tensor.concat dim(0) %flat, %flat : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  %padded = tensor.pad %twice low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<8xf32> to tensor<9xf32>
  return %flat, %back, %x, %padded : tensor<4xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<9xf32>
}

// RUN: %run %s --entry product --input '[[1, 2], [3, 4]]' --input '[[1], [10]]' | FileCheck %s --check-prefix=PRODUCT
// RUN: %run %s --entry product --input '[[1, 2], [3, 4]]' --input '[[1]]' | FileCheck %s --check-prefix=INNER
// PRODUCT: {{\[}}[44.0], [31.0]]
// INNER:   error: operands of sizes {{[12]}} and {{[12]}} do not match
func.func @product(%a: !m, %b: !m) -> !m {
  %flipped = iu.at %a[::-1] : !m -> !m
  %init = iu.at %b[0 +: 2] oob(wrap) : !m -> !m
  %r = linalg.matmul ins(%flipped, %b : !m, !m) outs(%init : !m) -> !m
  return %r : !m
}

// RUN: %run %s --entry iota --input 3 | FileCheck %s --check-prefix=IOTA
// IOTA: [0, 1, 2]
func.func @iota(%n: index) -> tensor<?xindex> {
  %r = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  return %r : tensor<?xindex>
}

// Shapes that folding shows to disagree still fail only if the code runs.
// RUN: %run %s --entry folded --input '[1, 2, 3]' --input 0 | FileCheck %s --check-prefix=VALUE
// RUN: %run %s --entry folded --input '[1, 2, 3]' --input 1 | FileCheck %s --check-prefix=OPERANDS
// RUN: %run %s --entry folded --input '[1, 2, 3]' --input 2 | FileCheck %s --check-prefix=INDEX
// RUN: %run %s --entry folded --input '[1, 2, 3]' --input 3 | FileCheck %s --check-prefix=FINE
// VALUE:    error: value has size 1 on axis 0, but the selection has 3
// OPERANDS: error: operands of sizes {{[13]}} and {{[13]}} do not match
// INDEX:    error: index 1 is out of bounds for axis 0 with size 1
// FINE:     [1.0]
func.func @folded(%x: tensor<3xf32>, %case: index) -> !v {
  %c1 = arith.constant 1 : index
  %long = tensor.cast %x : tensor<3xf32> to !v
  %short = iu.at %long[:%c1] : !v[index] -> !v
  %r = scf.index_switch %case -> !v
  case 0 {
    %y = iu.set %long[:], %short : !v, !v
    scf.yield %y : !v
  }
  case 1 {
    %y = arith.addf %long, %short : !v
    scf.yield %y : !v
  }
  case 2 {
    %y = iu.at %short[1, new] : !v -> !v
    scf.yield %y : !v
  }
  default {
    scf.yield %short : !v
  }
  return %r : !v
}

// RUN: %run %s --entry element --input '[1, 2]' --input 2 | FileCheck %s --check-prefix=ELEMENT
// ELEMENT: error: index 2 is out of bounds for axis 0 with size 2
func.func @element(%x: !v, %i: index) -> f32 {
  %r = tensor.extract %x[%i] : !v
  return %r : f32
}

// RUN: %run %s --entry slice --input '[1, 2, 3]' --input 1 | FileCheck %s --check-prefix=SLICE
// RUN: not iu-run %s --entry slice --input '[1, 2, 3]' --input 2 2>&1 | FileCheck %s --check-prefix=BEYOND
// SLICE:  [2.0, 3.0]
// BEYOND: error: slice of length 2 at index 2 is out of bounds for axis 0 with size 3
func.func @slice(%x: !v, %i: index) -> tensor<2xf32> {
  %r = tensor.extract_slice %x[%i] [2] [1] : !v to tensor<2xf32>
  return %r : tensor<2xf32>
}

// RUN: not iu-run %s --entry cast --input '[1, 2, 3]' 2>&1 | FileCheck %s --check-prefix=CAST
// CAST: error: cannot cast size 3 on axis 0 to 2
func.func @cast(%x: !v) -> tensor<2xf32> {
  %r = tensor.cast %x : !v to tensor<2xf32>
  return %r : tensor<2xf32>
}
