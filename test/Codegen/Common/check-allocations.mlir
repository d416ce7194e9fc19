// RUN: iu-opt %s --iu-check-allocations | FileCheck %s

// CHECK-LABEL: func @dynamic
// CHECK:         iu.check %{{.*}}, value "extent {} is negative"
// CHECK:         iu.check %{{.*}}, memory "cannot allocate a tensor this large"
// CHECK-NEXT:    %[[BUFFER:.*]] = memref.alloc
// CHECK-NEXT:    memref.extract_aligned_pointer_as_index %[[BUFFER]]
// CHECK:         iu.check %{{.*}}, memory "cannot allocate {} bytes"
func.func @dynamic(%n: index) -> memref<?x?xf32> {
  %buffer = memref.alloc(%n, %n) : memref<?x?xf32>
  return %buffer : memref<?x?xf32>
}

// CHECK-LABEL: func @static
// CHECK-NOT:     iu.check
// CHECK:         memref.alloc
// CHECK:         iu.check %{{.*}}, memory "cannot allocate {} bytes" (%c48{{.*}})
func.func @static() -> memref<3xcomplex<f64>> {
  %buffer = memref.alloc() : memref<3xcomplex<f64>>
  return %buffer : memref<3xcomplex<f64>>
}

// The extent of an existing buffer is not negative, but the new size may still be too large.
// CHECK-LABEL: func @extent_of_a_buffer(
// CHECK-NOT:     is negative
// CHECK:         iu.check %{{.*}}, memory "cannot allocate a tensor this large"
// CHECK:         memref.alloc
func.func @extent_of_a_buffer(%x: memref<?xi8>) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xi8>
  %buffer = memref.alloc(%n) : memref<?xf64>
  return %buffer : memref<?xf64>
}

// An extent of 0 does not excuse the others, whose product is a stride.
// CHECK-LABEL: func @empty_but_too_large(
// CHECK:         iu.check %false{{.*}}, memory "cannot allocate a tensor this large"
// CHECK:         memref.alloc
func.func @empty_but_too_large() -> memref<0x4611686018427387904xf64> {
  %buffer = memref.alloc() : memref<0x4611686018427387904xf64>
  return %buffer : memref<0x4611686018427387904xf64>
}

// A buffer on the stack is not checked.
// CHECK-LABEL: func @stack(
// CHECK-NOT:     iu.check
// CHECK:         return
func.func @stack() {
  %buffer = memref.alloca() : memref<4xf32>
  return
}
