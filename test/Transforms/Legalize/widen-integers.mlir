// RUN: iu-opt %s --iu-widen-integers | FileCheck %s

!v = tensor<?xi32>

// The check and the write must see one index, whichever bits the cast drops.
// RUN: %run %s --entry cast --input '[1, 2]' --input 4294967297 | FileCheck %s --check-prefix=CAST
// CAST: [1, 7]

// CHECK-LABEL: func @cast
// CHECK:         %[[WIDE:.*]] = arith.index_cast %arg1 : index to i64
// CHECK:         arith.trunci %[[WIDE]] : i64 to i32
func.func @cast(%x: !v, %i: index) -> !v {
  %seven = arith.constant 7 : i32
  %narrow = arith.index_cast %i : index to i32
  %y = iu.set %x[%narrow], %seven : !v[i32], i32
  return %y : !v
}

// RUN: %run %s --entry count --input '[0]' | FileCheck %s --check-prefix=COUNT
// COUNT: [200]

// CHECK-LABEL: func @count
// CHECK:         scf.for {{.*}} : i64 {
func.func @count(%x: !v) -> !v {
  %begin = arith.constant -100 : i8
  %end = arith.constant 100 : i8
  %step = arith.constant 1 : i8
  %one = arith.constant 1 : i32
  %r = scf.for %i = %begin to %end step %step iter_args(%t = %x) -> !v : i8 {
    %u = iu.add %t[0], %one : !v, i32
    scf.yield %u : !v
  }
  return %r : !v
}

// RUN: %run %s --entry unsigned --input 0 --input -56 | FileCheck %s --check-prefix=UNSIGNED
// UNSIGNED: 200

// CHECK-LABEL: func @unsigned
// CHECK:         arith.extui %arg1 : i8 to i64
func.func @unsigned(%begin: i8, %end: i8) -> i32 {
  %step = arith.constant 1 : i8
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r = scf.for unsigned %i = %begin to %end step %step iter_args(%n = %zero) -> i32 : i8 {
    %m = arith.addi %n, %one : i32
    scf.yield %m : i32
  }
  return %r : i32
}
