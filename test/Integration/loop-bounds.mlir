// A loop that upstream would count wrongly fails the call.

// RUN: %run %s --entry step --input 0 | FileCheck %s --check-prefix=STEP
// STEP: error: loop step 0 is not positive
// RUN: %run %s --entry step --input 9223372036854775807 | FileCheck %s --check-prefix=ONCE
// ONCE: {{^}}1{{$}}
func.func @step(%step: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %ten = arith.constant 10 : i64
  %count = scf.for %i = %zero to %ten step %step iter_args(%n = %zero) -> i64 : i64 {
    %next = arith.addi %n, %one : i64
    scf.yield %next : i64
  }
  return %count : i64
}

// RUN: not iu-run %s --entry far 2>&1 | FileCheck %s --check-prefix=FAR
// FAR: error: loop bounds -9223372036854775808 and 4611686018427387904 lie 2^63 or more apart
func.func @far() -> index {
  %low = arith.constant -9223372036854775808 : index
  %high = arith.constant 4611686018427387904 : index
  %last = scf.for %i = %low to %high step %high iter_args(%n = %high) -> index {
    scf.yield %i : index
  }
  return %last : index
}
