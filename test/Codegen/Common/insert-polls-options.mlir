// RUN: iu-opt %s --iu-insert-polls=interval=10 --split-input-file --verify-diagnostics | FileCheck %s

// With a small interval, even a loop of 100 iterations polls.
// CHECK-LABEL: func @interval(
// CHECK:         call @iuPoll()
func.func @interval(%x: memref<100xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  scf.for %i = %c0 to %c100 step %c1 {
    memref.store %i, %x[%i] : memref<100xindex>
  }
  return
}

// -----

// A GPU kernel does not poll, nor does a function that it calls. So nothing declares `iuPoll`.
// CHECK-LABEL: func @on_the_device(
// CHECK-NOT:     iuPoll
func.func @on_the_device(%go: i1) {
  scf.while : () -> () {
    scf.condition(%go)
  } do {
    scf.yield
  }
  return
}

func.func @kernel(%go: i1) attributes {gpu.known_block_size = array<i32: 32, 1, 1>} {
  call @on_the_device(%go) : (i1) -> ()
  return
}

// -----

// A function of the program may not take a name of the runtime.
// expected-error @+1 {{has the name 'iuPoll', which the runtime needs}}
func.func @iuPoll(%unused: f32) {
  return
}
