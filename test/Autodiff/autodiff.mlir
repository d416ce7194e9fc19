// RUN: iu-opt %s --iu-autodiff --split-input-file | FileCheck %s

!x = tensor<9x4xf32>
!ids = tensor<5xi64>
!rows = tensor<5x4xf32>

// CHECK-NOT: func.func private
func.func private @read_twice(%x: !x, %i: !ids, %j: !ids) -> (!rows, !rows) {
  %first = iu.at %x[%i] oob(clip) : !x[!ids] -> !rows
  %second = iu.at %x[%j] unique : !x[!ids] -> !rows
  return %first, %second : !rows, !rows
}

// Reads add into the caller's buffer, and results that nothing uses are not computed.
// CHECK-LABEL: func @reads
// CHECK-SAME:    (%{{.*}}: tensor<9x4xf32>, %[[I:.*]]: tensor<5xi64>, %[[J:.*]]: tensor<5xi64>, %[[SEED:.*]]: tensor<5x4xf32>, %[[SUM:.*]]: tensor<9x4xf32>)
// CHECK-NEXT:    %[[A:.*]] = iu.add %[[SUM]][%[[J]]], %[[SEED]] unique adjoint
// CHECK-NEXT:    %[[B:.*]] = iu.add %[[A]][%[[I]]], %[[SEED]] oob(clip) adjoint
// CHECK-NEXT:    return %[[B]]
func.func @reads(%x: !x, %i: !ids, %j: !ids, %seed: !rows, %sum: !x) -> !x {
  %r:3 = iu.vjp @read_twice(%x, %i, %j) seed(%seed, %seed) wrt [0 into %sum]
      : (!x, !ids, !ids) -> (!rows, !rows, !x)
  return %r#2 : !x
}

// -----

!x = tensor<100xf32>

func.func private @square_all(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %y = scf.for %i = %c0 to %c7 step %c1 iter_args(%v = %x) -> !x {
    %old = iu.at %v[%i] : !x[index] -> f32
    %new = arith.mulf %old, %old : f32
    %next = iu.set %v[%i], %new inplace : !x[index], f32
    scf.yield %next : !x
  }
  return %y : !x
}

// The loop saves one element a step, and the earlier call is its forward part.
// CHECK-LABEL: func @loop
// CHECK-NOT:     call
// CHECK:         %[[FORWARD:.*]]:2 = scf.for {{.*}} -> (tensor<100xf32>, tensor<7xf32>)
// CHECK-NOT:       inplace
// CHECK:         %[[SEED:.*]] = math.sin %[[FORWARD]]#0
// CHECK:         scf.for {{.*}} = %[[SEED]]) -> (tensor<100xf32>)
// CHECK:           iu.at %[[FORWARD]]#1
// CHECK-NOT:     scf.for
func.func @loop(%x: !x) -> !x {
  %y = call @square_all(%x) : (!x) -> !x
  %seed = math.sin %y : !x
  %again, %dx = iu.vjp @square_all(%x) seed(%seed) wrt [0] : (!x) -> (!x, !x)
  return %dx : !x
}

// -----

func.func private @log(f32)

func.func private @scaled(%x: f32) -> f32 {
  %fixed = iu.stop_gradient %x : f32
  call @log(%fixed) : (f32) -> ()
  %y = arith.mulf %x, %fixed : f32
  return %y : f32
}

// CHECK-LABEL: func @stopped
// CHECK-SAME:    (%[[X:.*]]: f32, %[[T:.*]]: f32)
// CHECK-NEXT:    %[[FIXED:.*]] = iu.stop_gradient %[[X]]
// CHECK-NEXT:    call @log(%[[FIXED]])
// CHECK-NEXT:    %[[TANGENT:.*]] = arith.mulf %[[T]], %[[FIXED]]
// CHECK-NEXT:    return %[[TANGENT]]
func.func @stopped(%x: f32, %t: f32) -> f32 {
  %y, %ty = iu.jvp @scaled(%x) tangent(%t) wrt [0] : (f32) -> (f32, f32)
  return %ty : f32
}

// -----

!x = tensor<100xf32>

func.func private @sometimes(%x: !x, %when: index) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %y = scf.for %i = %c0 to %c7 step %c1 iter_args(%v = %x) -> !x {
    %now = arith.cmpi eq, %i, %when : index
    %negated = arith.negf %v : !x
    %next = scf.if %now -> !x {
      %sines = math.sin %negated : !x
      scf.yield %sines : !x
    } else {
      scf.yield %negated : !x
    }
    scf.yield %next : !x
  }
  return %y : !x
}

// The branch adds to a tape of its own, and the loop saves only how long that was.
// CHECK-LABEL: func @rare_branch
// CHECK:         scf.for {{.*}} -> (tensor<100xf32>, index, tensor<?x100xf32>, tensor<7xi64>)
// CHECK:           scf.if
// CHECK:             iu.set {{.*}} : tensor<?x100xf32>[index], tensor<100xf32>
// CHECK:             math.sin
// CHECK:           } else {
// CHECK-NEXT:        scf.yield
func.func @rare_branch(%x: !x, %when: index, %seed: !x) -> !x {
  %y, %dx = iu.vjp @sometimes(%x, %when) seed(%seed) wrt [0] : (!x, index) -> (!x, !x)
  return %dx : !x
}
