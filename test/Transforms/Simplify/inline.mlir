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

func.func private @small_outer(%x: !x, %v: f32) -> !x {
  %y = call @small(%x, %v) : (!x, f32) -> !x
  %z = iu.mul %y[1], %v : !x, f32
  return %z : !x
}

// Calls are inlined through several levels, and inside regions.
// CHECK-LABEL: func @nested(
// CHECK:         scf.if
// CHECK-NEXT:      iu.add %arg0[0]
// CHECK-NEXT:      iu.mul
func.func @nested(%x: !x, %v: f32, %c: i1) -> !x {
  %r = scf.if %c -> !x {
    %y = func.call @small_outer(%x, %v) : (!x, f32) -> !x
    scf.yield %y : !x
  } else {
    scf.yield %x : !x
  }
  return %r : !x
}

// A call that is marked `no_inline` stays, and keeps its callee from being erased.
// CHECK-LABEL: func private @still_called(
// CHECK:       func @marked_call(
// CHECK-NEXT:    %[[Y:.*]] = call @still_called(%arg0)
// CHECK-NEXT:    return %[[Y]]
func.func private @still_called(%x: !x) -> !x {
  return %x : !x
}

func.func @marked_call(%x: !x) -> !x {
  %0 = call @still_called(%x) {no_inline} : (!x) -> !x
  %1 = call @still_called(%0) : (!x) -> !x
  return %1 : !x
}

func.func @public(%x: !x) {
  return
}

func.func private @declared(!x)

func.func private @on_scalars(%v: f32) {
  return
}

func.func private @two_blocks(%x: !x) {
  cf.br ^exit
^exit:
  return
}

func.func private @uses_the_stack(%x: !x) {
  %buffer = memref.alloca() : memref<f32>
  return
}

// Each of these callees stays a call, for the reason that its name gives.
// CHECK-LABEL: func @not_inlined(
// CHECK-NEXT:    call @public
// CHECK-NEXT:    call @declared
// CHECK-NEXT:    call @on_scalars
// CHECK-NEXT:    call @two_blocks
// CHECK-NEXT:    call @uses_the_stack
func.func @not_inlined(%x: !x, %v: f32) {
  call @public(%x) : (!x) -> ()
  call @declared(%x) : (!x) -> ()
  call @on_scalars(%v) : (f32) -> ()
  call @two_blocks(%x) : (!x) -> ()
  call @uses_the_stack(%x) : (!x) -> ()
  return
}
