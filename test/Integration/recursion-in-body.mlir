// A GPU kernel cannot recurse.
// RUN: env CPU_ONLY=1 %run %s --input '[1, 2, 3, 4]' | FileCheck %s
// CHECK: error: calls nest too deeply for the thread's stack
// CHECK-NEXT: status 1

func.func private @forever(%x: f32) -> f32 {
  %y = call @forever(%x) : (f32) -> f32
  return %y : f32
}

func.func @each(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = linalg.map ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
    (%element: f32, %old: f32) {
      %new = func.call @forever(%element) : (f32) -> f32
      linalg.yield %new : f32
    }
  return %y : tensor<?xf32>
}
