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
// CHECK:             call @iuPoll()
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

// An indirect call may recurse, so each one polls.
// CHECK-LABEL: func @indirect(
// CHECK-NEXT:    call @iuPoll()
// CHECK-NEXT:    call_indirect
func.func @indirect(%f: () -> ()) {
  call_indirect %f() : () -> ()
  return
}

// A minimum bounds the loop, which is therefore short.
// CHECK-LABEL: func @bounded(
// CHECK-NOT:     {{llvm.alloca|iuPoll}}
// CHECK:         return
func.func @bounded(%x: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %end = arith.minsi %n, %c16 : index
  scf.for %i = %c0 to %end step %c1 {
    memref.store %i, %x[%i] : memref<?xindex>
  }
  return
}

// A loop whose step is unknown has no strips, and counts each iteration.
// CHECK-LABEL: func @unknown_step(
// CHECK-NOT:     scf.while
// CHECK:         scf.for
// CHECK:           memref.store
// CHECK:           scf.if
// CHECK:             call @iuPoll()
func.func @unknown_step(%x: memref<?xindex>, %n: index, %step: index) {
  %c0 = arith.constant 0 : index
  scf.for %i = %c0 to %n step %step {
    memref.store %i, %x[%i] : memref<?xindex>
  }
  return
}

// What a loop carries passes from one strip to the next.
// CHECK-LABEL: func @carried(
// CHECK:         %[[STRIPS:.*]]:2 = scf.while (%{{.*}}, %[[SO_FAR:.*]] = %arg1)
// CHECK:           %[[NEXT:.*]] = scf.for {{.*}} iter_args(%{{.*}} = %[[SO_FAR]])
// CHECK:           scf.condition({{.*}}, %[[NEXT]] :
// CHECK:         return %[[STRIPS]]#1
func.func @carried(%n: index, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%product = %x) -> f32 {
    %next = arith.mulf %product, %x : f32
    scf.yield %next : f32
  }
  return %r : f32
}

// A parallel loop is made sequential, and then counted like any other.
// CHECK-LABEL: func @parallel(
// CHECK-NOT:     scf.parallel
// CHECK:         scf.for
// CHECK:         call @iuPoll()
func.func @parallel(%x: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %i, %x[%i] : memref<?xindex>
  }
  return
}

// A copy counts as its number of elements.
// CHECK-LABEL: func @copy(
// CHECK:         memref.dim %arg0
// CHECK:         call @iuPoll()
// CHECK:         memref.copy
func.func @copy(%x: memref<?xf32>, %y: memref<?xf32>) {
  memref.copy %x, %y : memref<?xf32> to memref<?xf32>
  return
}
