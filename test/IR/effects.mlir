// RUN: iu-opt %s --inline --canonicalize --cse --loop-invariant-code-motion | FileCheck %s

// A read that can fail stays inside a loop that might not run.
// CHECK-LABEL: func @not_speculated
// CHECK:         scf.for
// CHECK:           iu.at
// CHECK:           iu.set
func.func @not_speculated(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> tensor<?xf32> {
    %v = iu.at %x[5] : tensor<?xf32> -> f32
    %y = iu.set %x[7], %v : tensor<?xf32>, f32
    %next = arith.addf %sum, %y : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

func.func private @first(%x: tensor<?xf32>) -> f32 {
  %v = iu.at %x[0] : tensor<?xf32> -> f32
  return %v : f32
}

// CHECK-LABEL: func @inlined_merged_and_erased
// CHECK-NEXT:    %[[V:.*]] = iu.at %arg0[0]
// CHECK-NEXT:    return %[[V]], %[[V]]
func.func @inlined_merged_and_erased(%x: tensor<?xf32>) -> (f32, f32) {
  %a = iu.at %x[0] : tensor<?xf32> -> f32
  %b = call @first(%x) : (tensor<?xf32>) -> f32
  %unused = iu.set %x[1], %a : tensor<?xf32>, f32
  return %a, %b : f32, f32
}

// Folding the cast in would turn a run-time failure into a compile error.
// CHECK-LABEL: func @casts_stay
// CHECK:         tensor.cast
// CHECK:         iu.set %{{.*}}[5], %{{.*}} : tensor<?xf32>, f32
func.func @casts_stay(%x: tensor<3xf32>, %v: f32) -> tensor<?xf32> {
  %cast = tensor.cast %x : tensor<3xf32> to tensor<?xf32>
  %y = iu.set %cast[5], %v : tensor<?xf32>, f32
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @checks
// CHECK-NEXT:    iu.check %arg1, value "unused but kept"
// CHECK-NEXT:    return %arg0
func.func @checks(%i: index, %unknown: i1) -> index {
  %true = arith.constant true
  %ok = iu.check %true, index "cannot fail"
  %guarded = iu.guard %i if %ok : index
  iu.check %unknown, value "unused but kept"
  return %guarded : index
}
