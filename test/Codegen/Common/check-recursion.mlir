// RUN: iu-opt %s --iu-check-recursion | FileCheck %s

// CHECK-LABEL: func @outside
// CHECK-NEXT:    call @even()
func.func @outside() {
  call @even() : () -> ()
  return
}

// CHECK-LABEL: func private @even
// CHECK:         call @iuMayRecurse()
// CHECK:         iu.check %{{.*}}, memory "calls nest too deeply
// CHECK-NEXT:    call @odd()
func.func private @even() {
  call @odd() : () -> ()
  return
}

// CHECK-LABEL: func private @odd
// CHECK:         iu.check
// CHECK-NEXT:    call @even()
func.func private @odd() {
  call @even() : () -> ()
  return
}

// CHECK-LABEL: func @indirect
// CHECK:         iu.check
// CHECK-NEXT:    call_indirect
func.func @indirect(%f: () -> ()) {
  call_indirect %f() : () -> ()
  return
}

func.func private @leaf()

// In a function that calls itself, only that call is checked.
// CHECK-LABEL: func @direct(
// CHECK-NEXT:    call @leaf()
// CHECK:         scf.if
// CHECK:           iu.check
// CHECK-NEXT:      call @direct(
func.func @direct(%again: i1) {
  call @leaf() : () -> ()
  scf.if %again {
    func.call @direct(%again) : (i1) -> ()
  }
  return
}
