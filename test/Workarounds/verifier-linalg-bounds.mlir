// The verifier tests an indexing map only at the first and the last point. Here `i = 3` reads
// element 6 of 5.
// Once this fails, `checkWindows` in lib/Transforms/Legalize/CheckDenseOps.cpp can skip static
// shapes.

// RUN: %mlir-opt %s | FileCheck %s

// CHECK: linalg.generic
func.func @f(%x: memref<5xf32>, %y: memref<5xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> ((i mod 4) * 2)>, affine_map<(i) -> (i)>],
                  iterator_types = ["parallel"]} ins(%x : memref<5xf32>) outs(%y : memref<5xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  }
  return
}
