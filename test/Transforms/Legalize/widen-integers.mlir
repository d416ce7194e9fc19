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

// An unsigned cast, and a cast of a tensor, go through `i64` too.
// CHECK-LABEL: func @other_casts(
// CHECK:         %[[WIDE:.*]] = arith.index_castui %arg0 : index to i64
// CHECK:         arith.trunci %[[WIDE]] : i64 to i8
// CHECK:         %[[ALL:.*]] = arith.index_cast %{{.*}} : tensor<1xindex> to tensor<1xi64>
// CHECK:         arith.trunci %[[ALL]] : tensor<1xi64> to tensor<1xi32>
func.func @other_casts(%i: index) -> (i8, tensor<1xi32>) {
  %byte = arith.index_castui %i : index to i8
  %all = tensor.from_elements %i : tensor<1xindex>
  %words = arith.index_cast %all : tensor<1xindex> to tensor<1xi32>
  return %byte, %words : i8, tensor<1xi32>
}

// Casts that lose no bits stay.
// CHECK-LABEL: func @lossless(
// CHECK-NEXT:    arith.index_cast %arg0 : i32 to index
// CHECK-NEXT:    arith.index_cast %{{.*}} : index to i64
// CHECK-NEXT:    return
func.func @lossless(%word: i32) -> i64 {
  %i = arith.index_cast %word : i32 to index
  %wide = arith.index_cast %i : index to i64
  return %wide : i64
}

// The body still sees a counter of its own type.
// CHECK-LABEL: func @counter_in_the_body(
// CHECK:         %[[END:.*]] = arith.extsi %arg1 : i32 to i64
// CHECK:         scf.for %[[I:[^ ]*]] = %{{.*}} to %[[END]]
// CHECK:           %[[NARROW:.*]] = arith.trunci %[[I]] : i64 to i32
// CHECK:           arith.addi %{{.*}}, %[[NARROW]]
func.func @counter_in_the_body(%begin: i32, %end: i32, %step: i32) -> i32 {
  %r = scf.for %i = %begin to %end step %step iter_args(%sum = %begin) -> i32 : i32 {
    %next = arith.addi %sum, %i : i32
    scf.yield %next : i32
  }
  return %r : i32
}
