// RUN: iu-opt %s --iu-check-dense-ops --canonicalize | FileCheck %s

// CHECK-LABEL: func @extents
// CHECK:         %[[OK:.*]] = iu.check %{{.*}}, value "operands of sizes {} and {} do not match"
// CHECK-NOT:     iu.check
// CHECK:         %[[HIDDEN:.*]] = iu.guard %{{.*}} if %[[OK]] : tensor<?x?xf32>
// CHECK:         %[[B:.*]] = tensor.cast %[[HIDDEN]]
// CHECK:         linalg.add ins(%arg0, %[[B]] : {{.*}}) outs(%arg0
func.func @extents(%a: tensor<?x4xf32>, %b: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %r = linalg.add ins(%a, %b : tensor<?x4xf32>, tensor<?x4xf32>) outs(%a : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// CHECK-LABEL: func @elements
// CHECK:         iu.check %{{.*}}, index "index {} is out of bounds for axis 0 with size {}" (%arg1, %c4)
// CHECK-NEXT:    tensor.extract
// CHECK-NOT:     iu.check
func.func @elements(%a: tensor<4xf32>, %i: index) -> tensor<4xf32> {
  %c3 = arith.constant 3 : index
  %v = tensor.extract %a[%i] : tensor<4xf32>
  %r = tensor.insert %v into %a[%c3] : tensor<4xf32>
  return %r : tensor<4xf32>
}

// Static shapes that the verifier has compared need no check.
// CHECK-LABEL: func @static_shapes(
// CHECK-NOT:     iu.check
// CHECK:         return
func.func @static_shapes(%a: tensor<8xf32>) -> tensor<4xf32> {
  %sum = linalg.add ins(%a, %a : tensor<8xf32>, tensor<8xf32>) outs(%a : tensor<8xf32>) -> tensor<8xf32>
  %half = tensor.extract_slice %sum[1] [4] [2] : tensor<8xf32> to tensor<4xf32>
  return %half : tensor<4xf32>
}

// `linalg.transpose` does not accept an operand that is made fully dynamic, so it is generalized.
// CHECK-LABEL: func @transpose(
// CHECK:         iu.check %{{.*}}, value "operands of sizes {} and {} do not match"
// CHECK:         linalg.generic
func.func @transpose(%a: tensor<?x4xf32>, %b: tensor<4x?xf32>) -> tensor<4x?xf32> {
  %r = linalg.transpose ins(%a : tensor<?x4xf32>) outs(%b : tensor<4x?xf32>) permutation = [1, 0]
  return %r : tensor<4x?xf32>
}

// The last window of a convolution must lie within its input.
// CHECK-LABEL: func @convolution(
// CHECK:         iu.check %{{.*}}, value "an operand of size {} has no index {}" (%{{.*}}, %c6)
// CHECK:         linalg.conv_1d
func.func @convolution(%x: tensor<?xf32>, %filter: tensor<3xf32>, %out: tensor<5xf32>) -> tensor<5xf32> {
  %r = linalg.conv_1d ins(%x, %filter : tensor<?xf32>, tensor<3xf32>) outs(%out : tensor<5xf32>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// A remainder may be greatest at any point, so a reduction finds its maximum.
// CHECK-LABEL: func @remainder_in_a_map(
// CHECK:         %[[LARGEST:.*]] = iu.reduce umax
// CHECK:         iu.check %{{.*}}, value "an operand of size {} has no index {}" (%{{.*}}, %[[LARGEST]])
func.func @remainder_in_a_map(%x: tensor<?xf32>, %out: tensor<9xf32>) -> tensor<9xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i mod 4)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<?xf32>) outs(%out : tensor<9xf32>) {
  ^bb0(%in: f32, %unused: f32):
    linalg.yield %in : f32
  } -> tensor<9xf32>
  return %r : tensor<9xf32>
}

// A cast checks the extents that it makes static.
// CHECK-LABEL: func @cast_extent(
// CHECK:         %[[OK:.*]] = iu.check %{{.*}}, value "cannot cast size {} on axis 1 to 4"
// CHECK:         %[[GUARDED:.*]] = iu.guard %arg0 if %[[OK]]
// CHECK:         tensor.cast %[[GUARDED]]
func.func @cast_extent(%x: tensor<?x?xf32>) -> tensor<?x4xf32> {
  %r = tensor.cast %x : tensor<?x?xf32> to tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// A cast of an unranked tensor checks the rank before any extent.
// CHECK-LABEL: func @cast_rank(
// CHECK:         iu.check %{{.*}}, value "cannot cast rank {} to 1"
// CHECK:         iu.check %{{.*}}, value "cannot cast size {} on axis 0 to 4"
func.func @cast_rank(%x: tensor<*xf32>) -> tensor<4xf32> {
  %r = tensor.cast %x : tensor<*xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}

// A cast to a less static type cannot fail.
// CHECK-LABEL: func @cast_to_dynamic(
// CHECK-NOT:     iu.check
// CHECK:         return
func.func @cast_to_dynamic(%x: tensor<4xf32>) -> (tensor<?xf32>, tensor<*xf32>) {
  %dynamic = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %unranked = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  return %dynamic, %unranked : tensor<?xf32>, tensor<*xf32>
}

// The other axes of a concatenation must agree, and the sum must be what the type says.
// CHECK-LABEL: func @concatenation(
// CHECK-DAG:     iu.check %{{.*}}, value "operands of sizes {} and {} do not match"
// CHECK-DAG:     iu.check %{{.*}}, value "cannot cast size {} on axis 0 to 8"
// CHECK:         tensor.concat
func.func @concatenation(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<8x?xf32> {
  %r = tensor.concat dim(0) %a, %b : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<8x?xf32>
  return %r : tensor<8x?xf32>
}

// Padding may be neither negative nor so large that the extent overflows.
// CHECK-LABEL: func @padding(
// CHECK:         iu.check %{{.*}}, value "padding of {} is negative"
// CHECK:         iu.check %{{.*}}, memory "cannot allocate a tensor this large"
// CHECK:         tensor.pad
func.func @padding(%x: tensor<4xf32>, %low: index, %v: f32) -> tensor<?xf32> {
  %r = tensor.pad %x low[%low] high[1] {
  ^bb0(%i: index):
    tensor.yield %v : f32
  } : tensor<4xf32> to tensor<?xf32>
  return %r : tensor<?xf32>
}

// The factors of an expanded axis must multiply to its extent.
// CHECK-LABEL: func @expansion(
// CHECK:         iu.check %{{.*}}, value "cannot reshape {} elements into {}x{}" (%{{.*}}, %arg1, %c4)
// CHECK:         tensor.expand_shape
func.func @expansion(%x: tensor<?xf32>, %n: index) -> tensor<?x4xf32> {
  %r = tensor.expand_shape %x [[0, 1]] output_shape [%n, 4] : tensor<?xf32> into tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// A shape that is data must agree with the result's type and with the source.
// CHECK-LABEL: func @reshape(
// CHECK:         iu.check %{{.*}}, value "cannot cast size {} on axis 1 to 4"
// CHECK:         iu.check %{{.*}}, value "cannot reshape {} elements into {}x{}"
// CHECK:         tensor.reshape
func.func @reshape(%x: tensor<?xf32>, %shape: tensor<2xindex>) -> tensor<?x4xf32> {
  %r = tensor.reshape %x(%shape) : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// With an unknown rank, a loop checks each extent.
// CHECK-LABEL: func @unranked_reshape(
// CHECK:         iu.check %{{.*}}, value "expected a rank of at most 128, but found {}"
// CHECK:         scf.for
// CHECK:           iu.check %{{.*}}, value "cannot reshape {} elements with size {} on axis {}"
// CHECK:         iu.check %{{.*}}, value "cannot reshape {} elements into {}"
func.func @unranked_reshape(%x: tensor<?xf32>, %shape: tensor<?xindex>) -> tensor<*xf32> {
  %r = tensor.reshape %x(%shape) : (tensor<?xf32>, tensor<?xindex>) -> tensor<*xf32>
  return %r : tensor<*xf32>
}

// The axis of `tensor.dim` must exist.
// CHECK-LABEL: func @axis(
// CHECK:         iu.check %{{.*}}, index "a tensor of rank {} has no axis {}" (%c2, %arg1)
// CHECK:         tensor.dim
func.func @axis(%x: tensor<?x?xf32>, %axis: index) -> index {
  %n = tensor.dim %x, %axis : tensor<?x?xf32>
  return %n : index
}

// A slice is checked, and its length is guarded.
// CHECK-LABEL: func @slice(
// CHECK:         %[[OK:.*]] = iu.check %{{.*}}, index "slice of length {} at index {} is out of bounds for axis 0
// CHECK:         %[[LENGTH:.*]] = iu.guard %arg2 if %[[OK]]
// CHECK:         tensor.extract_slice %arg0[%arg1] [%[[LENGTH]]]
func.func @slice(%x: tensor<9xf32>, %i: index, %n: index) -> tensor<?xf32> {
  %r = tensor.extract_slice %x[%i] [%n] [1] : tensor<9xf32> to tensor<?xf32>
  return %r : tensor<?xf32>
}

// What is inserted must be as long as its slice, which must be in bounds.
// CHECK-LABEL: func @inserted_slice(
// CHECK:         iu.check %{{.*}}, value "cannot insert size {} into a slice of length {}"
// CHECK:         iu.check %{{.*}}, index "slice of length {} at index {} is out of bounds
// CHECK:         tensor.insert_slice
func.func @inserted_slice(%x: tensor<9xf32>, %v: tensor<?xf32>, %i: index, %n: index) -> tensor<9xf32> {
  %r = tensor.insert_slice %v into %x[%i] [%n] [1] : tensor<?xf32> into tensor<9xf32>
  return %r : tensor<9xf32>
}

// A slice that is written back is checked but not guarded, so that it can be updated in place.
// CHECK-LABEL: func @updated_slice(
// CHECK:         iu.check
// CHECK:         tensor.extract_slice %arg0[%arg1]
// CHECK:         tensor.insert_slice %{{.*}} into %arg0[%arg1]
func.func @updated_slice(%x: tensor<?xf32>, %i: index, %v: tensor<4xf32>) -> tensor<?xf32> {
  %old = tensor.extract_slice %x[%i] [4] [1] : tensor<?xf32> to tensor<4xf32>
  %new = linalg.add ins(%old, %v : tensor<4xf32>, tensor<4xf32>) outs(%old : tensor<4xf32>) -> tensor<4xf32>
  %r = tensor.insert_slice %new into %x[%i] [4] [1] : tensor<4xf32> into tensor<?xf32>
  return %r : tensor<?xf32>
}

// The check of a parallel insertion goes in front of the terminator that holds it.
// CHECK-LABEL: func @parallel_insertion(
// CHECK:         scf.forall
// CHECK:           iu.check %{{.*}}, index "slice of length {} at index {} is out of bounds
// CHECK:           scf.forall.in_parallel
func.func @parallel_insertion(%x: tensor<9xf32>, %v: tensor<1xf32>, %n: index) -> tensor<9xf32> {
  %r = scf.forall (%i) in (%n) shared_outs(%t = %x) -> tensor<9xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %v into %t[%i] [1] [1] : tensor<1xf32> into tensor<9xf32>
    }
  }
  return %r : tensor<9xf32>
}

// A loop with an unknown step is checked, and one with a small constant step is not.
// CHECK-LABEL: func @loops(
// CHECK:         iu.check %{{.*}}, value "loop step {} is not positive" (%arg2)
// CHECK:         iu.check %{{.*}}, value "loop bounds {} and {} lie 2^63 or more apart" (%arg0, %arg1)
// CHECK-NOT:     iu.check
// CHECK:         return
func.func @loops(%begin: index, %end: index, %step: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %begin to %end step %step {
    vector.print %i : index
  }
  scf.for %i = %begin to %end step %c1 {
    vector.print %i : index
  }
  return
}

// A body that runs in parallel gets no check.
// CHECK-LABEL: func @parallel_body(
// CHECK-NOT:     iu.check
// CHECK:         return
func.func @parallel_body(%x: tensor<?xf32>) -> tensor<4xf32> {
  %r = tensor.generate {
  ^bb0(%i: index):
    %v = tensor.extract %x[%i] : tensor<?xf32>
    tensor.yield %v : f32
  } : tensor<4xf32>
  return %r : tensor<4xf32>
}
