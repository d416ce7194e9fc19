// With dynamic shapes, the verifier accepts an indexing map whose divisor is not positive.
// Once this fails, delete `verifyDivisors` from lib/Workarounds/UpstreamOps.cpp.

// RUN: %mlir-opt %s | FileCheck %s

// CHECK: d0 mod -2
func.func @f(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i mod -2)>, affine_map<(i) -> (i)>],
                  iterator_types = ["parallel"]} ins(%x : memref<?xf32>) outs(%y : memref<?xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  }
  return
}
