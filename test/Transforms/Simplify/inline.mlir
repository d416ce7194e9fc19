// RUN: iu-opt %s --iu-inline | FileCheck %s --implicit-check-not=@small

!x = tensor<9xf32>

func.func private @small(%x: !x, %v: f32) -> !x {
  %y = iu.add %x[0], %v : !x, f32
  return %y : !x
}

func.func private @marked(%x: !x) -> !x attributes {no_inline} {
  return %x : !x
}

func.func private @recursive(%x: !x) -> !x {
  %y = call @recursive(%x) : (!x) -> !x
  return %y : !x
}

// CHECK-LABEL: func @caller
// CHECK-NEXT:    iu.add %arg0[0], %arg1
// CHECK-NEXT:    call @marked
// CHECK-NEXT:    call @recursive
func.func @caller(%x: !x, %v: f32) -> !x {
  %0 = call @small(%x, %v) : (!x, f32) -> !x
  %1 = call @marked(%0) : (!x) -> !x
  %2 = call @recursive(%1) : (!x) -> !x
  return %2 : !x
}
