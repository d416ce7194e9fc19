// RUN: iu-opt %s --convert-iu-to-runtime --split-input-file --verify-diagnostics | FileCheck %s

// The values that a task uses reach it through a struct on the stack.
// CHECK-LABEL: func @captures(
// CHECK:         %[[STRUCT:.*]] = llvm.alloca %{{.*}} x !llvm.struct<(f32, struct<
// CHECK:         llvm.store %arg1
// CHECK:         %[[CALLEE:.*]] = constant @[[UNPACK:[^ ]*]] :
// CHECK:         call @iuRunTasks(%arg2, %[[CALLEE]], %[[STRUCT]])
// CHECK:       func private @[[UNPACK]](%{{.*}}: !llvm.ptr, %[[TASK:.*]]: index)
// CHECK:         %[[V:.*]] = llvm.load {{.*}} -> f32
// CHECK:         call @{{.*}}(%[[TASK]], %[[V]], %
func.func @captures(%x: memref<?xf32>, %v: f32, %tasks: index) {
  iu.parallel %tasks {
  ^bb0(%task: index):
    memref.store %v, %x[%task] : memref<?xf32>
    iu.yield
  }
  return
}

// -----

// The struct is allocated once, so the stack does not grow with a loop.
// CHECK-LABEL: func @in_a_loop(
// CHECK:         llvm.alloca
// CHECK:         scf.for
// CHECK-NOT:       llvm.alloca
// CHECK:           call @iuRunTasks
func.func @in_a_loop(%x: memref<?xindex>, %begin: index, %n: index) {
  scf.for %i = %begin to %n step %n {
    iu.parallel %n {
    ^bb0(%task: index):
      memref.store %i, %x[%task] : memref<?xindex>
      iu.yield
    }
  }
  return
}

// -----

// The runtime aligns every buffer to a cache line, so only a larger alignment stays.
// CHECK-LABEL: func @alignment(
// CHECK:         memref.alloc() : memref<8xf32>
// CHECK:         memref.alloc() {alignment = 4096 : i64}
func.func @alignment() -> (memref<8xf32>, memref<8xf32>) {
  %line = memref.alloc() {alignment = 64} : memref<8xf32>
  %page = memref.alloc() {alignment = 4096} : memref<8xf32>
  return %line, %page : memref<8xf32>, memref<8xf32>
}

// -----

// A tensor cannot be put in the struct.
func.func @tensor(%x: tensor<?xf32>, %y: memref<?xf32>, %tasks: index) {
  // expected-error @+1 {{to use only memrefs and scalars}}
  iu.parallel %tasks {
  ^bb0(%task: index):
    %v = tensor.extract %x[%task] : tensor<?xf32>
    memref.store %v, %y[%task] : memref<?xf32>
    iu.yield
  }
  return
}

// -----

// A function of the program may not take a name of the runtime.
// expected-error @+1 {{has the name 'iuGetMaxThreads', which the runtime needs}}
func.func @iuGetMaxThreads(%unused: f32) -> index {
  %threads = iu.max_threads
  return %threads : index
}
