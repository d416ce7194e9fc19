// What upstream leaves undefined fails the call, and only if it is reached.

// RUN: iu-opt %s --iu-bufferize -o /dev/null
// RUN: iu-opt %s --iu-lower-to-upstream | FileCheck %s --check-prefix=UPSTREAM
// UPSTREAM: cf.assert {{.*}}operands of sizes ? and ? do not match

!v = tensor<?xi32>
!m = tensor<?x?xi32>

// RUN: not iu-run %s --entry concat --input '[[1]]' --input '[[2, 3]]' 2>&1 | FileCheck %s --check-prefix=CONCAT
// CONCAT: operands of sizes 1 and 2 do not match
func.func @concat(%a: !m, %b: !m) -> !m {
  %r = tensor.concat dim(0) %a, %b : (!m, !m) -> !m
  return %r : !m
}

// RUN: not iu-run %s --entry pad --input '[1, 2]' --input -1 2>&1 | FileCheck %s --check-prefix=PAD
// PAD: padding of -1 is negative
// RUN: not iu-run %s --entry pad --input '[1, 2]' --input -1 --reference 2>&1 | FileCheck %s --check-prefix=PAD
// RUN: not iu-run %s --entry pad --input '[1, 2]' --input 9223372036854775807 2>&1 | FileCheck %s --check-prefix=HUGE
// HUGE: cannot allocate
func.func @pad(%x: !v, %low: index) -> !v {
  %zero = arith.constant 0 : i32
  %r = tensor.pad %x low[%low] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : i32
  } : !v to !v
  return %r : !v
}

// RUN: not iu-run %s --entry reshape --input '[1]' --input '[2, 3]' 2>&1 | FileCheck %s --check-prefix=RESHAPE
// RUN: not iu-run %s --entry reshape --input '[1]' --input '[9223372036854775807, 9223372036854775807]' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=RESHAPE
// RESHAPE: cannot reshape 1 elements into {{[0-9]+x[0-9]+}}
func.func @reshape(%x: !v, %shape: tensor<2xi64>) -> !m {
  %r = tensor.reshape %x(%shape) : (!v, tensor<2xi64>) -> !m
  return %r : !m
}

// RUN: iu-run %s --entry convolve --input '[1, 2, 3]' --input '[1, 1]' --input '[0, 0]' \
// RUN:   | FileCheck %s --check-prefix=FITS
// FITS: [3, 5]
// RUN: not iu-run %s --entry convolve --input '[1, 2, 3]' --input '[1, 1]' --input '[0, 0, 0]' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WINDOW
// WINDOW: an operand of size 3 has no index 3
func.func @convolve(%x: !v, %filter: !v, %init: !v) -> !v {
  %r = linalg.conv_1d ins(%x, %filter : !v, !v) outs(%init : !v) -> !v
  return %r : !v
}

// RUN: %run %s --entry narrow_shape --input '[1, 2, 3, 4, 5, 6]' --input '[2, 3]' | FileCheck %s --check-prefix=NARROW
// NARROW: {{\[}}[1, 2, 3], [4, 5, 6]]
func.func @narrow_shape(%x: !v, %shape: tensor<2xi32>) -> !m {
  %r = tensor.reshape %x(%shape) : (!v, tensor<2xi32>) -> !m
  return %r : !m
}

// The first and the last point are in bounds.
// RUN: not iu-run %s --entry remainder --input '[1, 2]' --input '[0, 0, 0, 0, 0]' 2>&1 | FileCheck %s --check-prefix=MIDDLE
// MIDDLE: an operand of size 2 has no index 3
func.func @remainder(%x: !v, %init: !v) -> !v {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i mod 4)>, affine_map<(i) -> (i)>],
                       iterator_types = ["parallel"]} ins(%x : !v) outs(%init : !v) {
  ^bb0(%a: i32, %b: i32):
    linalg.yield %a : i32
  } -> !v
  return %r : !v
}

// The last index is 2^64.
// RUN: not iu-run %s --entry stride --input '[1, 2]' --input 4611686018427387904 2>&1 | FileCheck %s --check-prefix=STRIDE
// STRIDE: slice of length 5 at index 0 is out of bounds
func.func @stride(%x: !v, %stride: index) -> tensor<5xi32> {
  %r = tensor.extract_slice %x[0][5][%stride] : !v to tensor<5xi32>
  return %r : tensor<5xi32>
}

// RUN: iu-run %s --entry forall --input '[1, 2]' --input 2 | FileCheck %s --check-prefix=FILLED
// FILLED: [7, 7]
// RUN: not iu-run %s --entry forall --input '[1, 2]' --input 3 2>&1 | FileCheck %s --check-prefix=FORALL
// FORALL: slice of length 1 at index 2 is out of bounds
func.func @forall(%x: !v, %n: index) -> !v {
  %seven = arith.constant dense<7> : tensor<1xi32>
  %r = scf.forall (%i) in (%n) shared_outs(%t = %x) -> !v {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %seven into %t[%i][1][1] : tensor<1xi32> into !v
    }
  }
  return %r : !v
}

// RUN: %run %s --entry axis --input '[[1, 2]]' --input 1 | FileCheck %s --check-prefix=WIDTH
// WIDTH: {{^}}2{{$}}
// RUN: not iu-run %s --entry axis --input '[[1, 2]]' --input 2 2>&1 | FileCheck %s --check-prefix=AXIS
// RUN: not iu-run %s --entry constant_axis --input '[[1, 2]]' 2>&1 | FileCheck %s --check-prefix=AXIS
// AXIS: a tensor of rank 2 has no axis {{-?}}2
func.func @axis(%x: !m, %axis: index) -> index {
  %r = tensor.dim %x, %axis : !m
  return %r : index
}
func.func @constant_axis(%x: !m) -> index {
  %axis = arith.constant -2 : index
  %r = tensor.dim %x, %axis : !m
  return %r : index
}

// Each case is wrong in a way that folding could make static.
// RUN: iu-run %s --entry folded --input '[1, 2]' --input 9 | FileCheck %s --check-prefix=UNREACHED
// UNREACHED: [1, 2]
// RUN: not iu-run %s --entry folded --input '[1, 2]' --input 0 2>&1 | FileCheck %s --check-prefix=CAST
// CAST: cannot cast size 2 on axis 0 to 3
// RUN: not iu-run %s --entry folded --input '[1, 2]' --input 1 2>&1 | FileCheck %s --check-prefix=SLICE
// SLICE: slice of length 3 at index 0 is out of bounds
// RUN: not iu-run %s --entry folded --input '[1, 2]' --input 2 2>&1 | FileCheck %s --check-prefix=INSERT
// INSERT: cannot insert size 2 into a slice of length 1
// RUN: not iu-run %s --entry folded --input '[1, 2]' --input 3 2>&1 | FileCheck %s --check-prefix=EXPAND
// EXPAND: cannot reshape 2 elements into 1x3
func.func @folded(%static: tensor<2xi32>, %case: index) -> !v {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %x = tensor.cast %static : tensor<2xi32> to !v
  %r = scf.index_switch %case -> !v
  case 0 {
    %three = tensor.cast %x : !v to tensor<3xi32>
    %y = iu.at %three[%c1:] : tensor<3xi32>[index] -> !v
    scf.yield %y : !v
  }
  case 1 {
    %y = tensor.extract_slice %x[0][%c3][1] : !v to !v
    scf.yield %y : !v
  }
  case 2 {
    %y = tensor.insert_slice %x into %x[0][%c1][1] : !v into !v
    scf.yield %y : !v
  }
  case 3 {
    %rows = tensor.expand_shape %x [[0, 1]] output_shape [%c1, 3] : !v into tensor<?x3xi32>
    %y = iu.at %rows[:, 0] : tensor<?x3xi32> -> !v
    scf.yield %y : !v
  }
  default {
    scf.yield %x : !v
  }
  return %r : !v
}
