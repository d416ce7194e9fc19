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
