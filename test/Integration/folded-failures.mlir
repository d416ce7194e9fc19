// Each case is wrong in a way that only folding shows. It still compiles, and
// fails if it is reached; a `?` that turns out to be 1 does not broadcast.

// RUN: %run %s --input '[1, 2]' --input 9 | FileCheck %s --check-prefix=UNREACHED
// UNREACHED: [1, 2]
// RUN: %run %s --input '[1, 2]' --input 0 | FileCheck %s --check-prefix=POSITION
// POSITION: index 3 is out of bounds for axis 0 with size 2
// RUN: %run %s --input '[1, 2]' --input 1 | FileCheck %s --check-prefix=STEP
// STEP: slice step cannot be zero
// RUN: %run %s --input '[1, 2]' --input 2 | FileCheck %s --check-prefix=WINDOW
// WINDOW: window of length 3 does not fit in axis 0 with size 2
// RUN: %run %s --input '[1, 2]' --input 3 | FileCheck %s --check-prefix=VALUE
// VALUE: value has size 1 on axis 0, but the selection has 2
// RUN: %run %s --input '[1, 2]' --input 4 | FileCheck %s --check-prefix=SLICE
// SLICE: value has size 2 on axis 0, but the selection has 1
// RUN: %run %s --input '[1, 2]' --input 5 | FileCheck %s --check-prefix=MASK
// MASK: mask of size 1 does not match axis 0 with size 2
// RUN: %run %s --input '[1, 2]' --input 6 | FileCheck %s --check-prefix=ARRAYS
// ARRAYS: index arrays of sizes 2 and 1 do not broadcast together

!v = tensor<?xi32>

func.func @f(%static: tensor<2xi32>, %case: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  %x = tensor.cast %static : tensor<2xi32> to !v
  %one = tensor.splat %zero[%c1] : !v
  %r = scf.index_switch %case -> !v
  case 0 {
    %y = iu.set %x[%c3], %zero : !v[index], i32
    scf.yield %y : !v
  }
  case 1 {
    %y = iu.at %x[::%c0] : !v[index] -> !v
    scf.yield %y : !v
  }
  case 2 {
    %y = iu.add %x[%c0 +: 3], %zero oob(clip) : !v[index], i32
    scf.yield %y : !v
  }
  case 3 {
    %y = iu.set %x[:], %one : !v, !v
    scf.yield %y : !v
  }
  case 4 {
    %y = iu.add %x[%c1:], %x : !v[index], !v
    scf.yield %y : !v
  }
  case 5 {
    %mask = tensor.splat %true[%c1] : tensor<?xi1>
    %y = iu.set %x[%mask], %zero : !v[tensor<?xi1>], i32
    scf.yield %y : !v
  }
  case 6 {
    %rows = iu.at %x[:, new] : !v -> tensor<?x1xi32>
    %y = iu.at %rows[%x, %one] oob(clip) : tensor<?x1xi32>[!v, !v] -> !v
    scf.yield %y : !v
  }
  default {
    scf.yield %x : !v
  }
  return %r : !v
}
