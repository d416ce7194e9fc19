// RUN: iu-opt %s --iu-strip-mine --canonicalize | FileCheck %s

!rows = memref<9000x256xi32>
!sums = memref<9000xi32>

// A buffer that only the group uses shrinks to one strip.
// CHECK-LABEL: func @temporary
// CHECK-SAME:    (%[[X:.*]]: memref<9000x256xi32>, %[[SUMS:.*]]: memref<9000xi32>, %[[OUT:.*]]: memref<9000xi32>)
// CHECK-NOT:     memref.alloc
// CHECK:         iu.parallel
// CHECK:           %[[STRIP:.*]] = memref.alloc() : memref<336x256xi32>
// CHECK:           scf.for %[[FIRST:.*]] = %{{.*}} step %c336
// CHECK:             %[[LENGTH:.*]] = affine.min
// CHECK:             iu.scatter %[[STRIP]] over(%[[LENGTH]], %c256)
// CHECK-NEXT:        ^bb0(%[[I:.*]]: index, %[[J:.*]]: index):
// CHECK-NEXT:          %[[ROW:.*]] = arith.addi %[[I]], %[[FIRST]]
// CHECK-NEXT:          memref.load %[[X]][%[[ROW]], %[[J]]]
// CHECK:               iu.combine [%[[I]], %[[J]]]
// CHECK:             %[[PART:.*]] = memref.subview %[[OUT]][%[[FIRST]]] [%[[LENGTH]]]
// CHECK:             iu.fold %[[PART]] over(%[[LENGTH]], %c256)
// CHECK-NEXT:        ^bb0(%[[I:.*]]: index, %[[J:.*]]: index):
// CHECK-NEXT:          memref.load %[[STRIP]][%[[I]], %[[J]]]
func.func @temporary(%x: !rows, %sums: !sums, %out: !sums) {
  %m = arith.constant 9000 : index
  %n = arith.constant 256 : index
  %y = memref.alloc() : !rows
  iu.scatter %y over(%m, %n) index_loops [] : !rows {
  ^bb0(%i: index, %j: index):
    %element = memref.load %x[%i, %j] : !rows
    %sum = memref.load %sums[%i] : !sums
    %rest = arith.subi %sum, %element : i32
    iu.combine [%i, %j] {
    ^bb0(%old: i32):
      iu.yield %rest : i32
    }
  }
  iu.fold %out over(%m, %n) along [1] : !sums {
  ^bb0(%i: index, %j: index):
    %term = memref.load %y[%i, %j] : !rows
    iu.accumulate %term : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      iu.yield %sum : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  memref.dealloc %y : !rows
  return
}

// The group passes a check, and a buffer that it reads is freed after it.
// CHECK-LABEL: func @in_between
// CHECK:         iu.check
// CHECK:         iu.parallel
// CHECK:           iu.fold
// CHECK:           iu.scatter
// CHECK:         memref.dealloc
func.func @in_between(%x: !rows, %sums: !sums, %y: !rows, %z: !rows, %ok: i1) {
  %m = arith.constant 9000 : index
  %n = arith.constant 256 : index
  iu.fold %sums over(%m, %n) along [1] : !sums {
  ^bb0(%i: index, %j: index):
    %term = memref.load %x[%i, %j] : !rows
    iu.accumulate %term : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      iu.yield %sum : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  memref.dealloc %z : !rows
  %witness = iu.check %ok, value "no"
  iu.scatter %y over(%m, %n) index_loops [] : !rows {
  ^bb0(%i: index, %j: index):
    %element = memref.load %x[%i, %j] : !rows
    %sum = memref.load %sums[%i] : !sums
    %rest = arith.subi %sum, %element : i32
    iu.combine [%i, %j] {
    ^bb0(%old: i32):
      iu.yield %rest : i32
    }
  }
  return
}

// CHECK-LABEL: func @dynamic_rows
// CHECK:         iu.parallel
// CHECK:           iu.fold
// CHECK:           iu.scatter
func.func @dynamic_rows(%x: memref<?x256xi32>, %sums: memref<?xi32>,
                        %y: memref<?x256xi32>, %m: index) {
  %n = arith.constant 256 : index
  iu.fold %sums over(%m, %n) along [1] : memref<?xi32> {
  ^bb0(%i: index, %j: index):
    %term = memref.load %x[%i, %j] : memref<?x256xi32>
    iu.accumulate %term : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      iu.yield %sum : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  iu.scatter %y over(%m, %n) index_loops [] : memref<?x256xi32> {
  ^bb0(%i: index, %j: index):
    %element = memref.load %x[%i, %j] : memref<?x256xi32>
    %sum = memref.load %sums[%i] : memref<?xi32>
    %rest = arith.subi %sum, %element : i32
    iu.combine [%i, %j] {
    ^bb0(%old: i32):
      iu.yield %rest : i32
    }
  }
  return
}

// CHECK-LABEL: func @reads_another_row
// CHECK-NOT:     iu.parallel
func.func @reads_another_row(%x: !rows, %sums: !sums, %y: !rows) {
  %m = arith.constant 9000 : index
  %n = arith.constant 256 : index
  iu.fold %sums over(%m, %n) along [1] : !sums {
  ^bb0(%i: index, %j: index):
    %term = memref.load %x[%i, %j] : !rows
    iu.accumulate %term : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      iu.yield %sum : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  iu.scatter %y over(%m, %n) index_loops [] : !rows {
  ^bb0(%i: index, %j: index):
    %element = memref.load %x[%i, %j] : !rows
    %sum = memref.load %sums[%j] : !sums
    %rest = arith.subi %sum, %element : i32
    iu.combine [%i, %j] {
    ^bb0(%old: i32):
      iu.yield %rest : i32
    }
  }
  return
}

// CHECK-LABEL: func @result_is_read_in_between
// CHECK-NOT:     iu.parallel
func.func @result_is_read_in_between(%x: !rows, %sums: !sums, %y: !rows) -> i32 {
  %m = arith.constant 9000 : index
  %n = arith.constant 256 : index
  iu.fold %sums over(%m, %n) along [1] : !sums {
  ^bb0(%i: index, %j: index):
    %term = memref.load %x[%i, %j] : !rows
    iu.accumulate %term : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      iu.yield %sum : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  %some = memref.load %sums[%n] : !sums
  iu.scatter %y over(%m, %n) index_loops [] : !rows {
  ^bb0(%i: index, %j: index):
    %element = memref.load %x[%i, %j] : !rows
    %sum = memref.load %sums[%i] : !sums
    %rest = arith.subi %sum, %element : i32
    iu.combine [%i, %j] {
    ^bb0(%old: i32):
      iu.yield %rest : i32
    }
  }
  return %some : i32
}

// CHECK-LABEL: func @may_overwrite_what_was_read
// CHECK-NOT:     iu.parallel
func.func @may_overwrite_what_was_read(%x: !rows, %sums: !sums, %z: !rows, %c: i1) {
  %m = arith.constant 9000 : index
  %n = arith.constant 256 : index
  %y = arith.select %c, %x, %z : !rows
  iu.fold %sums over(%m, %n) along [1] : !sums {
  ^bb0(%i: index, %j: index):
    %term = memref.load %x[%i, %j] : !rows
    iu.accumulate %term : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      iu.yield %sum : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  iu.scatter %y over(%m, %n) index_loops [] : !rows {
  ^bb0(%i: index, %j: index):
    %element = memref.load %x[%i, %j] : !rows
    %sum = memref.load %sums[%i] : !sums
    %rest = arith.subi %sum, %element : i32
    iu.combine [%i, %j] {
    ^bb0(%old: i32):
      iu.yield %rest : i32
    }
  }
  return
}
