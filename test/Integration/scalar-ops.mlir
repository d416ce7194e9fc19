// Scalar ops that upstream lowers wrongly, or not at all.

// RUN: %run %s --entry classify --input '[0, 1e-40, 1, -inf, nan]' | FileCheck %s --check-prefix=CLASSES
// CLASSES:      [false, false, false, true, false]
// CLASSES-NEXT: [false, false, true, false, false]
func.func @classify(%x: tensor<?xf32>) -> (tensor<?xi1>, tensor<?xi1>) {
  %infinite = math.isinf %x : tensor<?xf32>
  %normal = math.isnormal %x : tensor<?xf32>
  return %infinite, %normal : tensor<?xi1>, tensor<?xi1>
}

// RUN: %run %s --entry switch --input 4294967297 | FileCheck %s -DCASE=2 --check-prefix=SWITCH
// RUN: %run %s --entry switch --input 8589934593 | FileCheck %s -DCASE=3 --check-prefix=SWITCH
// SWITCH: {{^}}[[CASE]]
func.func @switch(%i: index) -> i32 {
  %r = scf.index_switch %i -> i32
  case 1 {
    %one = arith.constant 1 : i32
    scf.yield %one : i32
  }
  case 4294967297 {
    %two = arith.constant 2 : i32
    scf.yield %two : i32
  }
  default {
    %three = arith.constant 3 : i32
    scf.yield %three : i32
  }
  return %r : i32
}

// 2^24 + 2^16 + 1 is a tie only after the first rounding.
// RUN: %run %s --entry round_twice --input '[16842753]' | FileCheck %s --check-prefix=TWICE
// TWICE: [16777216.0]
func.func @round_twice(%x: tensor<?xi32>) -> tensor<?xf64> {
  %single = arith.sitofp %x : tensor<?xi32> to tensor<?xf32>
  %half = arith.truncf %single : tensor<?xf32> to tensor<?xbf16>
  %double = arith.extf %half : tensor<?xbf16> to tensor<?xf64>
  return %double : tensor<?xf64>
}
