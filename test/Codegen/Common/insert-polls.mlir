// RUN: iu-opt %s --iu-insert-polls | FileCheck %s

// RUN: iu-opt %s --iu-lower-to-cpu='on-failure=status interruptible' | grep iuPoll
// RUN: iu-opt %s --iu-lower-to-cpu='on-failure=status' | not grep iuPoll

// CHECK-LABEL: func @short
// CHECK-NOT:     {{llvm.alloca|iuPoll}}
// CHECK:         return
func.func @short(%x: memref<100xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  scf.for %i = %c0 to %c100 step %c1 {
    memref.store %i, %x[%i] : memref<100xindex>
  }
  return
}

// The inner loop stays as it is, for LLVM to vectorize.
// CHECK-LABEL: func @strips
// CHECK:         scf.while
// CHECK:           scf.for
// CHECK-NEXT:        memref.store
// CHECK-NEXT:      }
// CHECK:           scf.if
// CHECK:             call @iuPoll() {iu.may_fail}
func.func @strips(%x: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.store %i, %x[%i] : memref<?xindex>
  }
  return
}

// CHECK-LABEL: func @rows
// CHECK:         scf.for
// CHECK:           scf.if
// CHECK-NEXT:        scf.for
// CHECK-NOT:         iuPoll
// CHECK:           } else {
// CHECK:             scf.while
// CHECK:               call @iuPoll()
// CHECK:           call @iuPoll()
func.func @rows(%x: memref<?x?xindex>, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %m step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      memref.store %i, %x[%i, %j] : memref<?x?xindex>
    }
  }
  return
}

// CHECK-LABEL: func @endless
// CHECK:         } do {
// CHECK:           scf.if
// CHECK:             call @iuPoll()
func.func @endless(%go: i1) {
  scf.while : () -> () {
    scf.condition(%go)
  } do {
    scf.yield
  }
  return
}

// CHECK-LABEL: func @recursive
// CHECK-NEXT:    call @iuPoll()
// CHECK-NEXT:    call @recursive()
func.func @recursive() {
  call @recursive() : () -> ()
  return
}
