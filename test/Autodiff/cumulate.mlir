// RUN: iu-opt %s --iu-autodiff | FileCheck %s --implicit-check-not=iu.cumulate
// RUN: %run %s --input '[2, 0, 3]' --input 1 --input '[1, 1, 1]' | FileCheck %s --check-prefix=RESULTS
// RESULTS:      [2.0, 0.0, 0.0]
// RESULTS-NEXT: [1.0, 8.0, 0.0]
// RESULTS-NEXT: 0.0

!v = tensor<?xf32>

func.func private @products(%x: !v, %scale: f32) -> !v {
  %y = iu.cumulate %x axis 0 : !v {
  ^bb0(%previous: f32, %element: f32):
    %product = arith.mulf %previous, %element : f32
    %next = arith.mulf %product, %scale : f32
    iu.yield %next : f32
  }
  return %y : !v
}

// The derivative is that of the loop, so it is exact at a zero, and reaches what the region captures.
// CHECK-COUNT-2: scf.for
func.func @pull(%x: !v, %scale: f32, %seed: !v) -> (!v, !v, f32) {
  %y, %dx, %dscale = iu.vjp @products(%x, %scale) seed(%seed) wrt [0, 1] : (!v, f32) -> (!v, !v, f32)
  return %y, %dx, %dscale : !v, !v, f32
}
