// RUN: iu-opt %s --iu-autodiff | FileCheck %s

!x = tensor<9xf16>
!ids = tensor<5xi64>
!picked = tensor<5xf16>

func.func private @read_twice(%x: !x, %i: !ids, %j: !ids) -> (!picked, !picked) {
  %first = iu.at %x[%i] : !x[!ids] -> !picked
  %second = iu.at %x[%j] : !x[!ids] -> !picked
  return %first, %second : !picked, !picked
}

// One update rounds each position once, and needs no wider tensor.
// CHECK-LABEL: func @one_read
// CHECK-NEXT:    %[[SUM:.*]] = iu.add {{.*}} acc(f32) adjoint : tensor<9xf16>
// CHECK-NEXT:    return %[[SUM]]
func.func @one_read(%x: !x, %i: !ids, %seed: !picked, %sum: !x) -> !x {
  %r:3 = iu.vjp @read_twice(%x, %i, %i) seed(%seed) wrt [0 into %sum]
      : (!x, !ids, !ids) -> (!picked, !picked, !x)
  return %r#2 : !x
}

// CHECK-LABEL: func @two_reads
// CHECK:         %[[A:.*]] = iu.add {{.*}} adjoint : tensor<9xf32>
// CHECK:         %[[B:.*]] = iu.add %[[A]]{{.*}} adjoint : tensor<9xf32>
// CHECK:         linalg.generic {{.*}} ins(%[[B]] :
// CHECK:           arith.truncf
func.func @two_reads(%x: !x, %i: !ids, %j: !ids, %seed: !picked) -> !x {
  %r:3 = iu.vjp @read_twice(%x, %i, %j) seed(%seed, %seed) wrt [0]
      : (!x, !ids, !ids) -> (!picked, !picked, !x)
  return %r#2 : !x
}

func.func private @multiple(%x: bf16, %count: index) -> bf16 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %x) -> bf16 {
    %next = arith.addf %sum, %x : bf16
    scf.yield %next : bf16
  }
  return %y : bf16
}

// CHECK-LABEL: func @loops
// CHECK:         scf.for {{.*}} -> (f32)
// CHECK:         arith.truncf
// CHECK:         scf.for {{.*}} -> (f32, f32)
// CHECK:         arith.truncf
func.func @loops(%x: bf16, %count: index) -> (bf16, bf16) {
  %y, %tangent = iu.jvp @multiple(%x, %count) tangent(%x) wrt [0] : (bf16, index) -> (bf16, bf16)
  %z, %gradient = iu.vjp @multiple(%x, %count) seed(%x) wrt [0] : (bf16, index) -> (bf16, bf16)
  return %tangent, %gradient : bf16, bf16
}
