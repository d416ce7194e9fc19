// RUN: iu-opt %s --iu-canonicalize | FileCheck %s --check-prefixes=CHECK,TENSORS
// RUN: iu-opt %s --iu-canonicalize=bufferized | FileCheck %s --check-prefixes=CHECK,BUFFERS

// CHECK-LABEL: func @rounds_twice
// CHECK-NEXT:    arith.sitofp %arg0 : i32 to f32
// CHECK-NEXT:    arith.truncf
// CHECK-NEXT:    arith.uitofp %arg0 : i32 to f32
// CHECK-NEXT:    arith.truncf
func.func @rounds_twice(%x: i32) -> (f16, f16) {
  %signed = arith.sitofp %x : i32 to f32
  %a = arith.truncf %signed : f32 to f16
  %unsigned = arith.uitofp %x : i32 to f32
  %b = arith.truncf %unsigned : f32 to f16
  return %a, %b : f16, f16
}

// CHECK-LABEL: func @swap
// TENSORS-NEXT:  scf.if
// BUFFERS-NEXT:  arith.select
// BUFFERS-NEXT:  arith.select
func.func @swap(%c: i1, %x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %r:2 = scf.if %c -> (tensor<4xf32>, tensor<4xf32>) {
    scf.yield %y, %x : tensor<4xf32>, tensor<4xf32>
  } else {
    scf.yield %x, %y : tensor<4xf32>, tensor<4xf32>
  }
  return %r#0, %r#1 : tensor<4xf32>, tensor<4xf32>
}

func.func private @shrink(tensor<?xf32>) -> tensor<?xf32>

// CHECK-LABEL: func @changing_extent
// TENSORS:       scf.for {{.*}} -> (tensor<?xf32>)
func.func @changing_extent(%x: tensor<4xf32>, %m: index, %n: index) -> tensor<?xf32> {
  %init = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %r = scf.for %i = %m to %n step %m iter_args(%y = %init) -> tensor<?xf32> {
    %z = func.call @shrink(%y) : (tensor<?xf32>) -> tensor<?xf32>
    scf.yield %z : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// The third carry starts elsewhere, and so stays.
// CHECK-LABEL: func @equal_carries
// CHECK:         %[[R:.*]]:2 = scf.for {{.*}} iter_args(%[[A:.*]] = %arg0, %[[C:.*]] = %arg1)
// CHECK-NEXT:      %[[SUM:.*]] = arith.addf %[[A]], %[[A]]
// CHECK-NEXT:      arith.mulf %[[SUM]], %[[C]]
// CHECK:         return %[[R]]#0, %[[R]]#0, %[[R]]#1
func.func @equal_carries(%x: f32, %y: f32, %n: index) -> (f32, f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x, %c = %y) -> (f32, f32, f32) {
    %sum = arith.addf %a, %b : f32
    %next = arith.mulf %sum, %c : f32
    scf.yield %next, %next, %next : f32, f32, f32
  }
  return %r#0, %r#1, %r#2 : f32, f32, f32
}

// CHECK-LABEL: func @equal_results
// CHECK:         %[[R:.*]] = scf.if
// CHECK:         return %[[R]], %[[R]]
func.func @equal_results(%c: i1, %x: memref<f32>, %y: f32) -> (f32, f32) {
  %r:2 = scf.if %c -> (f32, f32) {
    %v = memref.load %x[] : memref<f32>
    scf.yield %v, %v : f32, f32
  } else {
    scf.yield %y, %y : f32, f32
  }
  return %r#0, %r#1 : f32, f32
}
