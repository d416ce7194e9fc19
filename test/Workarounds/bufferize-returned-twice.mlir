// One-Shot Analysis lets two results of a call share a buffer, and then writes to one in place
// while the other is still to be read.
// Once this fails, see whether lib/Analysis/InPlace could give way to it. docs/rationale.md has the
// other reasons for that folder.

// RUN: %mlir-opt %s --one-shot-bufferize=bufferize-function-boundaries | FileCheck %s

!t = tensor<4xf32>

func.func private @twice(%x: !t) -> (!t, !t) {
  %new = bufferization.alloc_tensor() copy(%x) : !t
  return %new, %new : !t, !t
}

// CHECK-LABEL: func @f
// CHECK-NEXT:    %[[R:.*]]:2 = call @twice
// CHECK-NEXT:    memref.store %{{.*}}, %[[R]]#0
// CHECK-NEXT:    memref.load %[[R]]#1
func.func @f(%x: !t, %v: f32, %i: index) -> (!t, f32) {
  %r:2 = call @twice(%x) : (!t) -> (!t, !t)
  %y = tensor.insert %v into %r#0[%i] : !t
  %old = tensor.extract %r#1[%i] : !t
  return %y, %old : !t, f32
}
