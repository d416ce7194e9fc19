// RUN: iu-opt %s --iu-lower-to-upstream | mlir-opt --canonicalize --loop-invariant-code-motion \
// RUN:   | FileCheck %s --implicit-check-not=iu.
// RUN: not iu-opt %s --convert-iu-to-upstream 2>&1 | FileCheck %s --check-prefix=EARLY

// EARLY: 'iu.add' op was expected to be a core op on tensors

// CHECK-LABEL: func @slice(%arg0: tensor<9x8xf32> {bufferization.writable = true}
// CHECK:         %[[SLICE:.*]] = tensor.extract_slice %arg0[1, 2] [4, 1] [2, 1]
// CHECK:         %[[NEW:.*]] = linalg.generic {{.*}} outs(%[[SLICE]]
// CHECK:         tensor.insert_slice %[[NEW]] into %arg0[1, 2] [4, 1] [2, 1]
func.func @slice(%x: tensor<9x8xf32> {iu.donate}, %v: f32) -> tensor<9x8xf32> {
  %y = iu.add %x[1::2, 2], %v : tensor<9x8xf32>, f32
  return %y : tensor<9x8xf32>
}

// CHECK-LABEL: func @mask(%arg0: tensor<9xf32> {bufferization.writable = false}
// CHECK:         linalg.generic {{.*}} outs(%arg0
// CHECK:           arith.select
func.func @mask(%x: tensor<9xf32>, %m: tensor<9xi1>, %v: f32) -> tensor<9xf32> {
  %y = iu.set %x[%m], %v : tensor<9xf32>[tensor<9xi1>], f32
  return %y : tensor<9xf32>
}

// CHECK-LABEL: func @array
// CHECK:         cf.assert %[[OK:.*]], "{{.*}}error: index ? is out of bounds for axis 0 with size 9"
// CHECK:         scf.if %[[OK]]
// CHECK:           scf.for
// CHECK:             tensor.insert
func.func @array(%x: tensor<9xf32>, %ids: tensor<4xi32>, %v: f32) -> tensor<9xf32> {
  %y = iu.add %x[%ids], %v : tensor<9xf32>[tensor<4xi32>], f32
  return %y : tensor<9xf32>
}

// A read that upstream lifts above its assertion still stays in bounds.
// CHECK-LABEL: func @hoisted
// CHECK:         %[[OK:.*]] = arith.cmpi ult, %arg1, %c9
// CHECK:         %[[SAFE:.*]] = arith.select %[[OK]], %arg1, %c0
// CHECK:         tensor.extract %arg0[%[[SAFE]]]
// CHECK:         scf.for
// CHECK:           cf.assert %[[OK]]
func.func @hoisted(%x: tensor<9xf32>, %i: index, %n: index, %init: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %init) -> f32 {
    %v = iu.at %x[%i] absolute : tensor<9xf32>[index] -> f32
    %next = arith.addf %sum, %v : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// An update of one element needs neither a slice nor a loop.
// CHECK-LABEL: func @element(
// CHECK-NOT:     {{scf.for|linalg}}
// CHECK:         %[[OLD:.*]] = tensor.extract %arg0[%c2]
// CHECK:         %[[NEW:.*]] = arith.addf %[[OLD]], %arg1
// CHECK:         tensor.insert %[[NEW]] into %arg0[%c2]
func.func @element(%x: tensor<9xf32>, %v: f32) -> tensor<9xf32> {
  %y = iu.add %x[2], %v : tensor<9xf32>, f32
  return %y : tensor<9xf32>
}

// A slice that runs backward becomes a loop.
// CHECK-LABEL: func @backward(
// CHECK-NOT:     tensor.extract_slice
// CHECK:         scf.for
// CHECK:           tensor.insert
func.func @backward(%x: tensor<9xf32>, %v: tensor<5xf32>) -> tensor<9xf32> {
  %y = iu.add %x[::-2], %v : tensor<9xf32>, tensor<5xf32>
  return %y : tensor<9xf32>
}

// A window whose positions may be dropped tests each of them.
// CHECK-LABEL: func @dropped(
// CHECK-NOT:     tensor.extract_slice
// CHECK:         scf.for
// CHECK:           scf.if
// CHECK:             tensor.insert
func.func @dropped(%x: tensor<9xf32>, %i: index, %v: f32) -> tensor<9xf32> {
  %y = iu.add %x[%i +: 3], %v oob(drop) : tensor<9xf32>[index], f32
  return %y : tensor<9xf32>
}

// A read with a mask is a loop that counts, and one that appends.
// CHECK-LABEL: func @compaction(
// CHECK:         %[[COUNT:.*]] = scf.for
// CHECK:         %[[EMPTY:.*]] = tensor.empty(%[[COUNT]])
// CHECK:         scf.for {{.*}} = %[[EMPTY]]
// CHECK:           scf.if
// CHECK:             tensor.insert
func.func @compaction(%x: tensor<9xf32>, %m: tensor<9xi1>) -> tensor<?xf32> {
  %r = iu.at %x[%m] : tensor<9xf32>[tensor<9xi1>] -> tensor<?xf32>
  return %r : tensor<?xf32>
}
