// RUN: iu-opt %s --iu-one-shot-bufferize | FileCheck %s

// A kernel that reads its destination needs no copy if its ordered loop reads
// each element before writing it. The analysis derives that from the body.

!x = tensor<100xf32>

// x[i] = x[i + 2], forward.
// CHECK-LABEL: func @ahead
// CHECK-NOT:     memref.copy
// CHECK:         iu.scatter
func.func @ahead(%x: !x {iu.donate}, %n: index) -> !x {
  %c2 = arith.constant 2 : index
  %y = iu.scatter %x over(%n) index_loops [] ordered_loop 0 : !x -> !x {
  ^bb0(%i: index):
    %from = arith.addi %i, %c2 : index
    %v = tensor.extract %x[%from] : !x
    iu.combine [%i] {
    ^bb0(%old: f32):
      iu.yield %v : f32
    }
  }
  return %y : !x
}

// The same, in any order.
// CHECK-LABEL: func @unordered
// CHECK:         memref.copy
// CHECK:         iu.scatter
func.func @unordered(%x: !x {iu.donate}, %n: index) -> !x {
  %c2 = arith.constant 2 : index
  %y = iu.scatter %x over(%n) index_loops [] : !x -> !x {
  ^bb0(%i: index):
    %from = arith.addi %i, %c2 : index
    %v = tensor.extract %x[%from] : !x
    iu.combine [%i] {
    ^bb0(%old: f32):
      iu.yield %v : f32
    }
  }
  return %y : !x
}

// The same, backward.
// CHECK-LABEL: func @behind
// CHECK:         memref.copy
// CHECK:         iu.scatter
func.func @behind(%x: !x {iu.donate}, %n: index) -> !x {
  %c2 = arith.constant 2 : index
  %y = iu.scatter %x over(%n) index_loops [] ordered_loop 0 : !x -> !x {
  ^bb0(%i: index):
    %j = arith.subi %n, %i : index
    %from = arith.addi %j, %c2 : index
    %v = tensor.extract %x[%from] : !x
    iu.combine [%j] {
    ^bb0(%old: f32):
      iu.yield %v : f32
    }
  }
  return %y : !x
}

// x[j] = x[j + d], backward if d < 0.
// CHECK-LABEL: func @chosen_at_run_time
// CHECK-NOT:     memref.copy
// CHECK:         iu.scatter
func.func @chosen_at_run_time(%x: !x {iu.donate}, %n: index, %d: index) -> !x {
  %c0 = arith.constant 0 : index
  %backward = arith.cmpi slt, %d, %c0 : index
  %y = iu.scatter %x over(%n) index_loops [] ordered_loop 0 : !x -> !x {
  ^bb0(%i: index):
    %reversed = arith.subi %n, %i : index
    %j = arith.select %backward, %reversed, %i : index
    %from = arith.addi %j, %d : index
    %v = tensor.extract %x[%from] : !x
    iu.combine [%j] {
    ^bb0(%old: f32):
      iu.yield %v : f32
    }
  }
  return %y : !x
}

// The same, backward if d > 0.
// CHECK-LABEL: func @chosen_wrongly
// CHECK:         memref.copy
// CHECK:         iu.scatter
func.func @chosen_wrongly(%x: !x {iu.donate}, %n: index, %d: index) -> !x {
  %c0 = arith.constant 0 : index
  %backward = arith.cmpi sgt, %d, %c0 : index
  %y = iu.scatter %x over(%n) index_loops [] ordered_loop 0 : !x -> !x {
  ^bb0(%i: index):
    %reversed = arith.subi %n, %i : index
    %j = arith.select %backward, %reversed, %i : index
    %from = arith.addi %j, %d : index
    %v = tensor.extract %x[%from] : !x
    iu.combine [%j] {
    ^bb0(%old: f32):
      iu.yield %v : f32
    }
  }
  return %y : !x
}
