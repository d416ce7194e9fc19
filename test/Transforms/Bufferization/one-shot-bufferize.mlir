// RUN: iu-opt %s --iu-normalize --iu-one-shot-bufferize --canonicalize | FileCheck %s

// CHECK-LABEL: func private @private_arguments_are_writable(%arg0: memref<9xf32>
// CHECK-NOT:     memref.copy
// CHECK:         iu.scatter %arg0
func.func private @private_arguments_are_writable(%x: tensor<9xf32>, %v: f32) -> tensor<9xf32> {
  %y = iu.set %x[0], %v : tensor<9xf32>, f32
  return %y : tensor<9xf32>
}

// CHECK-LABEL: func @only_donation_makes_public_ones_so
// CHECK:         memref.copy %arg0, %[[COPY:.*]] :
// CHECK:         iu.scatter %[[COPY]]
func.func @only_donation_makes_public_ones_so(%x: tensor<9xf32> {bufferization.writable = true}, %v: f32) -> tensor<9xf32> {
  %y = iu.set %x[0], %v : tensor<9xf32>, f32
  return %y : tensor<9xf32>
}

// CHECK-LABEL: func @value_is_read_as_it_was
// CHECK:         memref.copy
func.func @value_is_read_as_it_was(%x: tensor<9xf32> {iu.donate}) -> tensor<9xf32> {
  %y = iu.set %x[::-1], %x : tensor<9xf32>, tensor<9xf32>
  return %y : tensor<9xf32>
}

// CHECK-LABEL: func @other_dialects_are_left_alone
// CHECK:         tosa.abs %{{.*}} : (tensor<9xf32>) -> tensor<9xf32>
func.func @other_dialects_are_left_alone(%x: tensor<9xf32>) -> tensor<9xf32> {
  %y = tosa.abs %x : (tensor<9xf32>) -> tensor<9xf32>
  return %y : tensor<9xf32>
}

// Without `allow-unknown-ops`, the op above is an error.
// RUN: not iu-opt %s --iu-normalize --iu-one-shot-bufferize=allow-unknown-ops=false 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: op was not bufferized

// A donated argument is updated where it is, and has the identity layout.
// CHECK-LABEL: func @donated(%arg0: memref<?xf32> {iu.donate}
// CHECK-NOT:     memref.{{alloc|copy}}
// CHECK:         iu.scatter %arg0
// CHECK:         return %arg0
func.func @donated(%x: tensor<?xf32> {iu.donate}, %v: f32) -> tensor<?xf32> {
  %y = iu.set %x[0], %v : tensor<?xf32>, f32
  return %y : tensor<?xf32>
}

// The donated buffer goes to the update, and the old value is the copy.
// CHECK-LABEL: func @old_value_is_the_copy(
// CHECK:         memref.copy %arg0, %[[COPY:.*]] :
// CHECK:         iu.scatter %arg0
// CHECK:         return %arg0, %[[COPY]]
func.func @old_value_is_the_copy(%x: tensor<9xf32> {iu.donate}, %v: f32) -> (tensor<9xf32>, tensor<9xf32>) {
  %y = iu.set %x[0], %v : tensor<9xf32>, f32
  return %y, %x : tensor<9xf32>, tensor<9xf32>
}

// A tensor that is returned twice gets two buffers.
// CHECK-LABEL: func @results_share_no_buffer(
// CHECK:         memref.copy %arg0, %[[COPY:.*]] :
// CHECK:         return %arg0, %[[COPY]]
func.func @results_share_no_buffer(%x: tensor<9xf32> {iu.donate}) -> (tensor<9xf32>, tensor<9xf32>) {
  return %x, %x : tensor<9xf32>, tensor<9xf32>
}

// A constant of one number is filled rather than copied.
// CHECK-LABEL: func @refilled(
// CHECK-NOT:     memref.copy
// CHECK:         linalg.fill ins(%{{.*}}) outs(%[[BUFFER:.*]] : memref<9xf32>)
// CHECK-NEXT:    iu.scatter %[[BUFFER]]
func.func @refilled(%v: f32) -> tensor<9xf32> {
  %zeros = arith.constant dense<0.0> : tensor<9xf32>
  %y = iu.set %zeros[0], %v : tensor<9xf32>, f32
  return %y : tensor<9xf32>
}

// Any other constant is copied before it is written.
// CHECK-LABEL: func @constant(
// CHECK:         %[[TABLE:.*]] = memref.get_global
// CHECK:         memref.copy %[[TABLE]], %[[COPY:.*]] :
// CHECK:         iu.scatter %[[COPY]]
func.func @constant(%v: f32) -> tensor<2xf32> {
  %table = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = iu.set %table[0], %v : tensor<2xf32>, f32
  return %y : tensor<2xf32>
}

// A borrowed argument that is overwritten whole needs a new buffer, but no copy.
// CHECK-LABEL: func @overwritten(
// CHECK:         %[[BUFFER:.*]] = memref.alloc
// CHECK-NOT:     memref.copy
// CHECK:         linalg.fill ins(%arg1 : f32) outs(%[[BUFFER]]
func.func @overwritten(%x: tensor<9xf32>, %v: f32) -> tensor<9xf32> {
  %y = linalg.fill ins(%v : f32) outs(%x : tensor<9xf32>) -> tensor<9xf32>
  return %y : tensor<9xf32>
}

// A loop may swap its tensors without a copy.
// CHECK-LABEL: func @swap(
// CHECK-NOT:     memref.{{alloc|copy}}
// CHECK:         return
func.func @swap(%x: tensor<9xf32> {iu.donate}, %y: tensor<9xf32> {iu.donate}, %lo: index, %hi: index, %v: f32)
    -> (tensor<9xf32>, tensor<9xf32>) {
  %r:2 = scf.for %i = %lo to %hi step %hi iter_args(%a = %x, %b = %y) -> (tensor<9xf32>, tensor<9xf32>) {
    %next = iu.add %a[0], %v : tensor<9xf32>, f32
    scf.yield %b, %next : tensor<9xf32>, tensor<9xf32>
  }
  return %r#0, %r#1 : tensor<9xf32>, tensor<9xf32>
}

// The caller copies a borrowed argument for a function that writes it.
// CHECK-LABEL: func @caller_copies(
// CHECK:         memref.copy %arg0, %[[COPY:.*]] :
// CHECK:         call @private_arguments_are_writable(%[[COPY]]
func.func @caller_copies(%x: tensor<9xf32>, %v: f32) -> tensor<9xf32> {
  %y = call @private_arguments_are_writable(%x, %v) : (tensor<9xf32>, f32) -> tensor<9xf32>
  return %y : tensor<9xf32>
}
