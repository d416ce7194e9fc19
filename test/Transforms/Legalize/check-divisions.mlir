// RUN: iu-opt %s --iu-check-divisions | FileCheck %s

// CHECK-LABEL: func @signed
// CHECK:         iu.check %{{.*}}, value "integer division by zero"
// CHECK:         iu.check %{{.*}}, value "integer overflow in the division
// CHECK:         arith.divsi
func.func @signed(%a: i32, %b: i32) -> i32 {
  %q = arith.divsi %a, %b : i32
  return %q : i32
}

// CHECK-LABEL: func @remainder
// CHECK:         iu.check %{{.*}}, value "integer division by zero"
// CHECK-NOT:     iu.check
// CHECK:         arith.remsi
func.func @remainder(%a: i32, %b: i32) -> i32 {
  %r = arith.remsi %a, %b : i32
  return %r : i32
}

// CHECK-LABEL: func @guarded
// CHECK-NOT:     iu.check
// CHECK:         return
func.func @guarded(%a: i32, %b: i32) -> (i32, i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %0 = arith.divsi %a, %seven : i32
  %positive = arith.maxsi %b, %seven : i32
  %1 = arith.floordivsi %a, %positive : i32
  %isZero = arith.cmpi eq, %b, %zero : i32
  %chosen = arith.select %isZero, %seven, %b : i32
  %2 = arith.divui %a, %chosen : i32
  %3 = scf.if %isZero -> i32 {
    scf.yield %zero : i32
  } else {
    %r = arith.remui %a, %b : i32
    scf.yield %r : i32
  }
  return %0, %1, %2, %3 : i32, i32, i32, i32
}

// CHECK-LABEL: func @dense
// CHECK:         iu.reduce
// CHECK:         iu.check %{{.*}}, value "integer division by zero"
// CHECK:         linalg.generic
// CHECK-NOT:     iu.check
// CHECK:         arith.divui
func.func @dense(%a: tensor<8xi32>, %b: tensor<8xi32>) -> tensor<8xi32> {
  %q = linalg.div_unsigned ins(%a, %b : tensor<8xi32>, tensor<8xi32>)
      outs(%a : tensor<8xi32>) -> tensor<8xi32>
  return %q : tensor<8xi32>
}
