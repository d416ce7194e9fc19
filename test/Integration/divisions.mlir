// An integer division that would trap fails the call, and only if it is reached.

// ZERO: error: integer division by zero
// ZERO-NEXT: status 1
// OVERFLOW: error: integer overflow in the division of the lowest value by -1
// OVERFLOW-NEXT: status 1

!v = tensor<?xi32>

// RUN: %run %s --entry divide --input 7 --input 0 | FileCheck %s --check-prefix=ZERO
// RUN: %run %s --entry divide --input -2147483648 --input -1 | FileCheck %s --check-prefix=OVERFLOW
func.func @divide(%a: i32, %b: i32) -> i32 {
  %q = arith.floordivsi %a, %b : i32
  return %q : i32
}

// RUN: %run %s --entry remainder --input 7 --input 0 | FileCheck %s --check-prefix=ZERO
// RUN: %run %s --entry remainder --input -2147483648 --input -1 | FileCheck %s --check-prefix=REMAINDER
// REMAINDER: {{^}}0{{$}}
func.func @remainder(%a: i32, %b: i32) -> i32 {
  %r = arith.remsi %a, %b : i32
  return %r : i32
}

// RUN: %run %s --entry power --input 0 --input -1 | FileCheck %s --check-prefix=ZERO
func.func @power(%a: i32, %b: i32) -> i32 {
  %p = math.ipowi %a, %b : i32
  return %p : i32
}

// RUN: %run %s --entry constant --input true | FileCheck %s --check-prefix=ZERO
// RUN: %run %s --entry constant --input false | FileCheck %s --check-prefix=UNREACHED
// UNREACHED: {{^}}7{{$}}
func.func @constant(%divides: i1) -> index {
  %c0 = arith.constant 0 : index
  %c7 = arith.constant 7 : index
  %r = scf.if %divides -> index {
    %q = arith.remui %c7, %c0 : index
    scf.yield %q : index
  } else {
    scf.yield %c7 : index
  }
  return %r : index
}

// RUN: %run %s --entry elementwise --input '[6 7 8]' --input '[1 0 2]' | FileCheck %s --check-prefix=ZERO
// RUN: %run %s --entry elementwise --input '[6 -2147483648]' --input '[1 -1]' | FileCheck %s --check-prefix=OVERFLOW
// RUN: %run %s --entry elementwise --input '[6 7 8]' --input '[1 -1 2]' | FileCheck %s --check-prefix=QUOTIENTS
// QUOTIENTS: [6, -7, 4]
func.func @elementwise(%a: !v, %b: !v) -> !v {
  %q = arith.divsi %a, %b : !v
  return %q : !v
}

// RUN: %run %s --entry named --input '[6 7 8]' --input '[1 0 2]' | FileCheck %s --check-prefix=ZERO
// RUN: %run %s --entry named --input '[6 7 8]' --input '[1 -1 2]' | FileCheck %s --check-prefix=QUOTIENTS
func.func @named(%a: !v, %b: !v) -> !v {
  %q = linalg.div ins(%a, %b : !v, !v) outs(%a : !v) -> !v
  return %q : !v
}

// The divisor is the running value.
// RUN: %run %s --entry running --input '[6 1 8]' --input 3 | FileCheck %s --check-prefix=ZERO
// RUN: %run %s --entry running --input '[6 8 28]' --input 3 | FileCheck %s --check-prefix=UNREACHED
func.func @running(%a: !v, %first: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce ins(%a : !v) outs(%first : tensor<i32>) dimensions = [0]
    (%x: i32, %old: i32) {
      %new = arith.divui %x, %old : i32
      linalg.yield %new : i32
    }
  return %r : tensor<i32>
}

// RUN: %run %s --entry update --input '[6 7 8]' --input '[1 2]' --input '[-1 0]' | FileCheck %s --check-prefix=ZERO
// RUN: %run %s --entry update --input '[6 7 8]' --input '[1 2]' --input '[-1 2]' | FileCheck %s --check-prefix=QUOTIENTS
func.func @update(%x: !v, %ids: !v, %b: !v) -> !v {
  %y = iu.apply %x[%ids], %b : !v[!v], !v {
  ^bb0(%old: i32, %value: i32):
    %new = func.call @divide(%old, %value) : (i32, i32) -> i32
    iu.yield %new : i32
  }
  return %y : !v
}
