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
