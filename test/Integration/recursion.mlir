// Recursion that would outgrow the stack fails the call.

// DEEP: error: calls nest too deeply for the thread's stack
// DEEP-NEXT: status 1

// RUN: %run %s --entry count --input -1 | FileCheck %s --check-prefix=DEEP
// RUN: %run %s --entry count --input 500 | FileCheck %s --check-prefix=COUNT
// COUNT: {{^}}500{{$}}
func.func @count(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %isDone = arith.cmpi eq, %n, %zero : i64
  %r = scf.if %isDone -> i64 {
    scf.yield %zero : i64
  } else {
    %less = arith.subi %n, %one : i64
    %rest = func.call @count(%less) : (i64) -> i64
    %sum = arith.addi %rest, %one : i64
    scf.yield %sum : i64
  }
  return %r : i64
}

// RUN: %run %s --entry forever --input '[1, 2]' | FileCheck %s --check-prefix=DEEP
func.func @forever(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = call @forever(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
