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

// An unsigned division cannot overflow. It divides by 1 where it would trap, since it may be hoisted.
// CHECK-LABEL: func @unsigned(
// CHECK:         %[[DIVISOR:.*]] = arith.select %{{.*}}, %{{.*}}, %arg1
// CHECK:         iu.check %{{.*}}, value "integer division by zero"
// CHECK-NOT:     iu.check
// CHECK:         arith.ceildivui %arg0, %[[DIVISOR]]
func.func @unsigned(%a: index, %b: index) -> index {
  %q = arith.ceildivui %a, %b : index
  return %q : index
}

// A divisor of -1 can only overflow.
// CHECK-LABEL: func @minus_one(
// CHECK-NOT:     by zero
// CHECK:         iu.check %{{.*}}, value "integer overflow in the division
func.func @minus_one(%a: i32) -> i32 {
  %b = arith.constant -1 : i32
  %q = arith.divsi %a, %b : i32
  return %q : i32
}

// A dividend that is not the lowest value cannot overflow.
// CHECK-LABEL: func @constant_dividend(
// CHECK:         iu.check %{{.*}}, value "integer division by zero"
// CHECK-NOT:     iu.check
// CHECK:         return
func.func @constant_dividend(%b: i32) -> i32 {
  %a = arith.constant 7 : i32
  %q = arith.divsi %a, %b : i32
  return %q : i32
}

// A set bit, an unsigned maximum and a conjunction each rule out zero.
// CHECK-LABEL: func @never_zero(
// CHECK-NOT:     iu.check
// CHECK:         return
func.func @never_zero(%a: i32, %b: i32, %c: i1) -> (i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %odd = arith.ori %b, %one : i32
  %0 = arith.divui %a, %odd : i32
  %positive = arith.maxui %b, %one : i32
  %1 = arith.divui %a, %positive : i32
  %isPositive = arith.cmpi sgt, %b, %zero : i32
  %both = arith.andi %c, %isPositive : i1
  %2 = scf.if %both -> i32 {
    %q = arith.divsi %a, %b : i32
    scf.yield %q : i32
  } else {
    scf.yield %zero : i32
  }
  return %0, %1, %2 : i32, i32, i32
}

// A test for zero protects only the other branch.
// CHECK-LABEL: func @wrong_branch(
// CHECK:         scf.if
// CHECK:           iu.check %{{.*}}, value "integer division by zero"
// CHECK:           arith.divui
func.func @wrong_branch(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %isZero = arith.cmpi eq, %b, %zero : i32
  %r = scf.if %isZero -> i32 {
    %q = arith.divui %a, %b : i32
    scf.yield %q : i32
  } else {
    scf.yield %zero : i32
  }
  return %r : i32
}

// A power divides by its base, unless its exponent is known not to be negative.
// CHECK-LABEL: func @powers(
// CHECK:         iu.check %{{.*}}, value "integer division by zero"
// CHECK:         math.ipowi
// CHECK-NOT:     iu.check
// CHECK:         math.ipowi %arg0
func.func @powers(%a: i32, %n: i32) -> (i32, i32) {
  %three = arith.constant 3 : i32
  %any = math.ipowi %a, %n : i32
  %cube = math.ipowi %a, %three : i32
  return %any, %cube : i32, i32
}

// A vector fails if any lane does.
// CHECK-LABEL: func @lanes(
// CHECK:         vector.reduction <or>
// CHECK:         iu.check %{{.*}}, value "integer division by zero"
func.func @lanes(%a: vector<2x4xi32>, %b: vector<2x4xi32>) -> vector<2x4xi32> {
  %q = arith.divui %a, %b : vector<2x4xi32>
  return %q : vector<2x4xi32>
}

// A `tensor.generate` is checked in front, over its own extents.
// CHECK-LABEL: func @generate(
// CHECK:         iu.reduce umax over(%arg0)
// CHECK:         iu.check %{{.*}}, value "integer division by zero"
// CHECK:         tensor.generate
// CHECK-NOT:       iu.check
// CHECK:           tensor.yield
func.func @generate(%n: index) -> tensor<?xindex> {
  %r = tensor.generate %n {
  ^bb0(%i: index):
    %q = arith.divui %n, %i : index
    tensor.yield %q : index
  } : tensor<?xindex>
  return %r : tensor<?xindex>
}

// A divisor that is the running value of a reduction is known only in the body.
// CHECK-LABEL: func @running_value(
// CHECK-NOT:     iu.reduce
// CHECK:         linalg.generic
// CHECK:           iu.check %{{.*}}, value "integer division by zero"
// CHECK:           linalg.yield
func.func @running_value(%x: tensor<8xi32>, %init: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce ins(%x : tensor<8xi32>) outs(%init : tensor<i32>) dimensions = [0]
    (%in: i32, %running: i32) {
      %next = arith.remui %in, %running : i32
      linalg.yield %next : i32
    }
  return %r : tensor<i32>
}

func.func private @divide(%a: index, %b: index) -> index {
  %q = arith.divui %a, %b : index
  return %q : index
}

// A function that divides is inlined into a parallel body, so that it is checked in front.
// CHECK-LABEL: func @call_in_a_body(
// CHECK:         iu.check %{{.*}}, value "integer division by zero"
// CHECK:         tensor.generate
// CHECK-NOT:       call
// CHECK:           tensor.yield
// CHECK:         call @divide
func.func @call_in_a_body(%n: index) -> (tensor<8xindex>, index) {
  %r = tensor.generate {
  ^bb0(%i: index):
    %q = func.call @divide(%i, %n) : (index, index) -> index
    tensor.yield %q : index
  } : tensor<8xindex>
  %outside = call @divide(%n, %n) : (index, index) -> index
  return %r, %outside : tensor<8xindex>, index
}
