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
