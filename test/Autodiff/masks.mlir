// RUN: iu-opt %s --iu-autodiff | FileCheck %s

!x = tensor<4xf32>
!ids = tensor<2xi64>
!picked = tensor<2xf32>

func.func private @root_then_read(%x: !x, %ids: !ids) -> !picked {
  %roots = math.sqrt %x : !x
  %y = iu.at %roots[%ids] : !x[!ids] -> !picked
  return %y : !picked
}

// A mask goes back through the read, and guards the division.
// CHECK-LABEL: func @masked
// CHECK:         %[[MASK:.*]] = iu.set {{.*}}, %true{{.*}} : tensor<4xi1>
// CHECK:         linalg.generic {{.*}} ins({{.*}}%[[MASK]]
// CHECK:           %[[TERM:.*]] = arith.divf
// CHECK:           arith.select %{{.*}}, %[[TERM]]
// RUN: %run %s --entry masked --input '[0, 4, 0, 1]' --input '[1, 2]' --input '[1, 0]' \
// RUN: | FileCheck %s --check-prefix=MASKED
// MASKED: [0.0, 0.25, nan, 0.0]
func.func @masked(%x: !x, %ids: !ids, %seed: !picked) -> !x {
  %y, %dx = iu.vjp @root_then_read(%x, %ids) seed(%seed) wrt [0] : (!x, !ids) -> (!picked, !x)
  return %dx : !x
}

func.func private @read_then_root(%x: !x, %ids: !ids) -> !picked {
  %read = iu.at %x[%ids] : !x[!ids] -> !picked
  %y = math.sqrt %read : !picked
  return %y : !picked
}

// Nothing multiplies the zeros.
// CHECK-LABEL: func @harmless_zeros
// CHECK-NOT:     {{xi1|select}}
func.func @harmless_zeros(%x: !x, %ids: !ids, %seed: !picked) -> !x {
  %y, %dx = iu.vjp @read_then_root(%x, %ids) seed(%seed) wrt [0] : (!x, !ids) -> (!picked, !x)
  return %dx : !x
}

func.func private @roots_in_place(%x: !x, %count: index) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %count step %c1 iter_args(%v = %x) -> !x {
    %old = iu.at %v[%i] : !x[index] -> f32
    %new = math.sqrt %old : f32
    %next = iu.set %v[%i], %new : !x[index], f32
    scf.yield %next : !x
  }
  return %y : !x
}

// Each element that is overwritten has been read, so all reach the result.
// CHECK-LABEL: func @all_reached
// CHECK-NOT:     xi1
func.func @all_reached(%x: !x, %count: index, %seed: !x) -> !x {
  %y, %dx = iu.vjp @roots_in_place(%x, %count) seed(%seed) wrt [0] : (!x, index) -> (!x, !x)
  return %dx : !x
}

// Takes roots of all but the first element, which it overwrites, `depth` calls down.
func.func private @recursive(%x: !x, %depth: i64) -> !x {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %done = arith.cmpi eq, %depth, %zero : i64
  %y = scf.if %done -> !x {
    %constant = arith.constant 0.0 : f32
    %cleared = iu.set %x[0], %constant : !x, f32
    scf.yield %cleared : !x
  } else {
    %less = arith.subi %depth, %one : i64
    %before = math.sqrt %x : !x
    %inner = func.call @recursive(%before, %less) : (!x, i64) -> !x
    %after = math.sqrt %inner : !x
    scf.yield %after : !x
  }
  return %y : !x
}

// The derivatives of a recursive function return masks.
// CHECK:       func private @recursive$jvp{{.*}} -> (tensor<4xf32>, tensor<4xi1>)
// CHECK:       func private @recursive$vjp{{.*}} -> (tensor<4xf32>, tensor<4xi1>)
// CHECK-LABEL: func @calls
// RUN: %run %s --entry calls --input '[0, 1, 1, 1]' --input 2 | FileCheck %s --check-prefix=CALLS
// CALLS-COUNT-2: [0.0, 0.0625, 0.0625, 0.0625]
func.func @calls(%x: !x, %depth: i64) -> (!x, !x) {
  %ones = arith.constant dense<1.0> : !x
  %y, %tangent = iu.jvp @recursive(%x, %depth) tangent(%ones) wrt [0] : (!x, i64) -> (!x, !x)
  %z, %gradient = iu.vjp @recursive(%x, %depth) seed(%ones) wrt [0] : (!x, i64) -> (!x, !x)
  return %tangent, %gradient : !x, !x
}
