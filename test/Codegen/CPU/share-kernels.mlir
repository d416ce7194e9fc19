// RUN: iu-opt %s --iu-normalize --canonicalize --iu-one-shot-bufferize --canonicalize \
// RUN:   --iu-share-kernels=min-copies=2 | FileCheck %s

!x = tensor<9x8xf32>

// The last update has another extent, and so stays.
// CHECK-LABEL: func @unrolled
// CHECK:         call @iu.part(%arg0, %arg1, %c3)
// CHECK-NEXT:    call @iu.part(%arg0, %arg2, %c5)
// CHECK-NEXT:    iu.scatter %arg0 over(%c4)
// CHECK:       func private @iu.part(%arg0: memref<9x8xf32>, %arg1: f32, %arg2: index)
// CHECK:         iu.scatter %arg0 over(%c8)
func.func @unrolled(%x: !x {iu.donate}, %v: f32, %w: f32) -> !x {
  %0 = iu.add %x[3], %v : !x, f32
  %1 = iu.add %0[5], %w : !x, f32
  %2 = iu.add %1[6, :4], %w : !x, f32
  return %2 : !x
}
