// The reference evaluator loops over the rows, and the compiler does not.

// RUN: %run %s --entry lines --input '[[3, 1, 2], [0, 5, 4]]' --input '[[1, 4], [2, 3]]' --input '[2, 1]' | FileCheck %s --check-prefix=LINES
// LINES:      {{\[}}[1, 2, 3], [0, 4, 5]]
// LINES-NEXT: {{\[}}[0, 1], [1, 1]]
// LINES-NEXT: {{\[\[}}[1], [0]], {{\[}}[1], [0]]]
// LINES-NEXT: {{\[}}[3, 7, 16], [0, 5, 9]]
// LINES-NEXT: {{\[}}[3, 3, 3], [0, 5, 5]]
func.func private @line(%x: tensor<3xi32>, %edges: tensor<2x2xi32>, %factor: i32)
    -> (tensor<3xi32>, tensor<2xi64>, tensor<2x1xi64>, tensor<3xi32>, tensor<3xi32>) {
  %order = iu.argsort %x axis 0 : tensor<3xi32>
  %sorted = iu.at %x[%order] : tensor<3xi32>[tensor<3xi64>] -> tensor<3xi32>
  %first = iu.at %edges[:, 0] : tensor<2x2xi32> -> tensor<2xi32>
  %ranks = iu.searchsorted %sorted, %first : tensor<3xi32>, tensor<2xi32>
  %two = arith.constant dense<[[2], [1]]> : tensor<2x1xi32>
  %values = iu.max %two[0], %factor : tensor<2x1xi32>, i32
  %bins = iu.searchsorted %edges, %values : tensor<2x2xi32>, tensor<2x1xi32>
  %horner = iu.cumulate %x axis 0 : tensor<3xi32> {
  ^bb0(%previous: i32, %element: i32):
    %scaled = arith.muli %previous, %factor : i32
    %next = arith.addi %scaled, %element : i32
    iu.yield %next : i32
  }
  %peaks = iu.cumulate %x axis 0 : tensor<3xi32> {
  ^bb0(%previous: i32, %element: i32):
    %next = arith.maxsi %previous, %element : i32
    iu.yield %next : i32
  }
  return %sorted, %ranks, %bins, %horner, %peaks
      : tensor<3xi32>, tensor<2xi64>, tensor<2x1xi64>, tensor<3xi32>, tensor<3xi32>
}
func.func @lines(%x: tensor<?x3xi32>, %edges: tensor<2x2xi32>, %factors: tensor<?xi32>)
    -> (tensor<?x3xi32>, tensor<?x2xi64>, tensor<?x2x1xi64>, tensor<?x3xi32>, tensor<?x3xi32>) {
  %r:5 = iu.vmap @line(%x, %edges, %factors) batched [0, 2]
      : (tensor<?x3xi32>, tensor<2x2xi32>, tensor<?xi32>)
      -> (tensor<?x3xi32>, tensor<?x2xi64>, tensor<?x2x1xi64>, tensor<?x3xi32>, tensor<?x3xi32>)
  return %r#0, %r#1, %r#2, %r#3, %r#4
      : tensor<?x3xi32>, tensor<?x2xi64>, tensor<?x2x1xi64>, tensor<?x3xi32>, tensor<?x3xi32>
}

// RUN: %run %s --entry lines --input '[[3, 1, 2]]' --input '[[1, 4], [2, 3]]' --input '[2, 1]' | FileCheck %s --check-prefix=UNEVEN
// UNEVEN: error: the batch axes differ in extent

// Only a row that reaches an op can fail in it.
// RUN: %run %s --entry guarded --input '[[4, 8], [4, 8], [9, 6]]' --input '[2, 0, 1]' | FileCheck %s --check-prefix=GUARDED
// RUN: %run %s --entry guarded --input '[[4, 8], [4, 8], [9, 6]]' --input '[2, 0, -1]' | FileCheck %s --check-prefix=ASSERTED
// GUARDED:  {{\[}}[9, 7], [4, 8], [16, 19]]
// ASSERTED: error: the divisor is negative
func.func private @divide(%x: tensor<2xi32>, %n: i32) -> tensor<2xi32> {
  %zero = arith.constant 0 : i32
  %ten = arith.constant 10 : i32
  %goes = arith.cmpi ne, %n, %zero : i32
  %r = scf.if %goes -> tensor<2xi32> {
    %is_positive = arith.cmpi sgt, %n, %zero : i32
    cf.assert %is_positive, "the divisor is negative"
    %shift = arith.divsi %ten, %n : i32
    %flipped = tensor.generate {
    ^bb0(%i: index):
      %c1 = arith.constant 1 : index
      %j = arith.subi %c1, %i : index
      %element = tensor.extract %x[%j] : tensor<2xi32>
      %quotient = arith.divsi %element, %n : i32
      %sum = arith.addi %quotient, %shift : i32
      tensor.yield %sum : i32
    } : tensor<2xi32>
    scf.yield %flipped : tensor<2xi32>
  } else {
    scf.yield %x : tensor<2xi32>
  }
  return %r : tensor<2xi32>
}
func.func @guarded(%x: tensor<3x2xi32>, %n: tensor<3xi32>) -> tensor<3x2xi32> {
  %r = iu.vmap @divide(%x, %n) batched [0, 1] : (tensor<3x2xi32>, tensor<3xi32>) -> tensor<3x2xi32>
  return %r : tensor<3x2xi32>
}

// RUN: %run %s --entry loops --input '[0, 5, -100, 7]' --input '[4, 5, 37, 0]' --input '[1, 2, 90, 3]' | FileCheck %s --check-prefix=LOOPS
// LOOPS: [6, 0, -110, 0]
func.func private @add_up(%lower: i8, %upper: i8, %step: i8) -> i8 {
  %zero = arith.constant 0 : i8
  %first = scf.for %i = %lower to %upper step %step iter_args(%sum = %zero) -> i8 : i8 {
    %next = arith.addi %sum, %i : i8
    scf.yield %next : i8
  }
  return %first : i8
}
func.func @loops(%lower: tensor<4xi8>, %upper: tensor<4xi8>, %step: tensor<4xi8>) -> tensor<4xi8> {
  %r = iu.vmap @add_up(%lower, %upper, %step) batched [0, 1, 2]
      : (tensor<4xi8>, tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return %r : tensor<4xi8>
}

// Each row recurses to a depth of its own, also in its derivative.
// RUN: %run %s --entry powers --input '[2, 3, 5]' --input '[3, 0, 2]' | FileCheck %s --check-prefix=POWERS
// POWERS:      [8.0, 1.0, 25.0]
// POWERS-NEXT: [12.0, 0.0, 10.0]
// POWERS-NEXT: [12.0, 0.0, 10.0]
func.func private @power(%x: f64, %n: i64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %one = arith.constant 1.0 : f64
  %goes = arith.cmpi sgt, %n, %c0 : i64
  %r = scf.if %goes -> f64 {
    %less = arith.subi %n, %c1 : i64
    %rest = func.call @power(%x, %less) : (f64, i64) -> f64
    %product = arith.mulf %rest, %x : f64
    scf.yield %product : f64
  } else {
    scf.yield %one : f64
  }
  return %r : f64
}
func.func private @slope(%x: f64, %n: i64) -> f64 {
  %one = arith.constant 1.0 : f64
  %y, %dy = iu.jvp @power(%x, %n) tangent(%one) wrt [0] : (f64, i64) -> (f64, f64)
  return %dy : f64
}
func.func private @mapped(%x: tensor<3xf64>, %n: tensor<3xi64>) -> tensor<3xf64> {
  %y = iu.vmap @power(%x, %n) batched [0, 1] : (tensor<3xf64>, tensor<3xi64>) -> tensor<3xf64>
  return %y : tensor<3xf64>
}
func.func @powers(%x: tensor<3xf64>, %n: tensor<3xi64>) -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) {
  %ones = arith.constant dense<1.0> : tensor<3xf64>
  %y, %dx = iu.vjp @mapped(%x, %n) seed(%ones) wrt [0]
      : (tensor<3xf64>, tensor<3xi64>) -> (tensor<3xf64>, tensor<3xf64>)
  %slopes = iu.vmap @slope(%x, %n) batched [0, 1] : (tensor<3xf64>, tensor<3xi64>) -> tensor<3xf64>
  return %y, %dx, %slopes : tensor<3xf64>, tensor<3xf64>, tensor<3xf64>
}

// RUN: %run %s --entry tensors --input '[[1, 2, 3, 4], [5, 6, 7, 8]]' --input '[2, 0]' | FileCheck %s --check-prefix=TENSORS
// TENSORS:      {{\[\[}}[3, 3], [4, 3], [3, 1]], {{\[}}[5, 5], [6, 5], [5, 5]]]
// TENSORS-NEXT: {{\[}}[2, 4], [0, 4]]
// TENSORS-NEXT: {{\[}}[1, 2, 9, 13], [25, 31, 7, 8]]
func.func private @pieces(%x: tensor<?xi32>, %i: index) -> (tensor<3x2xi32>, tensor<2xindex>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %element = tensor.extract %x[%i] : tensor<?xi32>
  %pair = tensor.extract_slice %x[%i] [2] [1] : tensor<?xi32> to tensor<2xi32>
  %padded = tensor.pad %pair low[1] high[1] {
  ^bb0(%j: index):
    tensor.yield %element : i32
  } : tensor<2xi32> to tensor<4xi32>
  %first = tensor.extract %x[%c0] : tensor<?xi32>
  %ends = tensor.from_elements %element, %first : tensor<2xi32>
  %all = tensor.concat dim(0) %padded, %ends : (tensor<4xi32>, tensor<2xi32>) -> tensor<6xi32>
  %shape = arith.constant dense<[3, 2]> : tensor<2xi32>
  %matrix = tensor.reshape %all(%shape) : (tensor<6xi32>, tensor<2xi32>) -> tensor<3x2xi32>
  %size = tensor.dim %x, %c0 : tensor<?xi32>
  %indices = tensor.from_elements %i, %size : tensor<2xindex>
  %applied = iu.apply %x[%i +: 2], %pair : tensor<?xi32>[index], tensor<2xi32> {
  ^bb0(%old: i32, %value: i32):
    %second = tensor.extract %pair[%c0] : tensor<2xi32>
    %product = arith.muli %value, %element : i32
    %less = arith.subi %product, %second : i32
    %sum = arith.addi %less, %old : i32
    iu.yield %sum : i32
  }
  return %matrix, %indices, %applied : tensor<3x2xi32>, tensor<2xindex>, tensor<?xi32>
}
func.func @tensors(%x: tensor<2x?xi32>, %i: tensor<2xindex>)
    -> (tensor<2x3x2xi32>, tensor<2x2xindex>, tensor<2x?xi32>) {
  %r:3 = iu.vmap @pieces(%x, %i) batched [0, 1]
      : (tensor<2x?xi32>, tensor<2xindex>) -> (tensor<2x3x2xi32>, tensor<2x2xindex>, tensor<2x?xi32>)
  return %r#0, %r#1, %r#2 : tensor<2x3x2xi32>, tensor<2x2xindex>, tensor<2x?xi32>
}
