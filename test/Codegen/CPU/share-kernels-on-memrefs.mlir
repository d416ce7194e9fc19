// RUN: iu-opt %s --iu-share-kernels=min-copies=2 --split-input-file | FileCheck %s
// RUN: iu-opt %s --iu-share-kernels --split-input-file | FileCheck %s --check-prefix=FEW

// Two copies are too few by default.
// FEW-NOT: call

// Equal reductions share a function, even from different functions.
// CHECK-LABEL: func @first(
// CHECK-NEXT:    %[[SUM:.*]] = call @[[SHARED:[^(]*]](
// CHECK-NEXT:    return %[[SUM]]
// CHECK:       func @second(
// CHECK-NEXT:    call @[[SHARED]](
// CHECK:       func private @[[SHARED]](
// CHECK:         iu.reduce sum
func.func @first(%x: memref<?xindex>, %n: index) -> index {
  %sum = iu.reduce sum over(%n) {
  ^bb0(%i: index):
    %term = memref.load %x[%i] : memref<?xindex>
    iu.yield %term : index
  }
  return %sum : index
}

func.func @second(%n: index, %y: memref<?xindex>) -> index {
  %sum = iu.reduce sum over(%n) {
  ^bb0(%i: index):
    %term = memref.load %y[%i] : memref<?xindex>
    iu.yield %term : index
  }
  return %sum : index
}

// -----

#each = {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}

// A constant that all copies have goes into the function, and one that differs is an argument.
// CHECK-LABEL: func @constants(
// CHECK-DAG:     %[[TWO:.*]] = arith.constant 2 : i32
// CHECK-DAG:     %[[THREE:.*]] = arith.constant 3 : i32
// CHECK:         call @[[SHARED:[^(]*]](%arg0, %[[TWO]])
// CHECK:         call @[[SHARED]](%arg1, %[[THREE]])
// CHECK:       func private @[[SHARED]](
// CHECK:         arith.constant 7 : i32
func.func @constants(%x: memref<8xi32>, %y: memref<8xi32>) {
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %seven = arith.constant 7 : i32
  linalg.generic #each outs(%x : memref<8xi32>) {
  ^bb0(%old: i32):
    %product = arith.muli %old, %two : i32
    %sum = arith.addi %product, %seven : i32
    linalg.yield %sum : i32
  }
  linalg.generic #each outs(%y : memref<8xi32>) {
  ^bb0(%old: i32):
    %product = arith.muli %old, %three : i32
    %sum = arith.addi %product, %seven : i32
    linalg.yield %sum : i32
  }
  return
}

// -----

#each = {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}

// The same ops with their operands swapped are another kernel.
// CHECK-LABEL:   func @swapped_operands(
// CHECK-COUNT-2:   linalg.generic
// CHECK-NEXT:      ^bb0
func.func @swapped_operands(%x: memref<8xi32>, %v: i32) {
  linalg.generic #each outs(%x : memref<8xi32>) {
  ^bb0(%old: i32):
    %new = arith.subi %old, %v : i32
    linalg.yield %new : i32
  }
  linalg.generic #each outs(%x : memref<8xi32>) {
  ^bb0(%old: i32):
    %new = arith.subi %v, %old : i32
    linalg.yield %new : i32
  }
  return
}

// A kernel that can fail stays, so that the failure has its own location.
// CHECK-LABEL: func @can_fail(
// CHECK-NOT:     call
// CHECK:         return
func.func @can_fail(%x: memref<8xi1>) {
  linalg.generic #each outs(%x : memref<8xi1>) {
  ^bb0(%old: i1):
    cf.assert %old, "false"
    linalg.yield %old : i1
  }
  linalg.generic #each outs(%x : memref<8xi1>) {
  ^bb0(%old: i1):
    cf.assert %old, "false"
    linalg.yield %old : i1
  }
  return
}

// An update of one element is no more code than a call.
// CHECK-LABEL: func @no_loops(
// CHECK-NOT:     call
// CHECK:         return
func.func @no_loops(%x: memref<8xf32>, %i: index, %v: f32) {
  iu.scatter %x over() index_loops [] : memref<8xf32> {
    iu.combine [%i] {
    ^bb0(%old: f32):
      iu.yield %v : f32
    }
  }
  iu.scatter %x over() index_loops [] : memref<8xf32> {
    iu.combine [%i] {
    ^bb0(%old: f32):
      iu.yield %v : f32
    }
  }
  return
}
