// The verifier compares only the low 32 bits of an axis in a reassociation.
// Once this fails, delete `verifyGroups` from lib/Workarounds/UpstreamOps.cpp.

// RUN: %mlir-opt %s | FileCheck %s

// CHECK: tensor.collapse_shape {{.*}}4294967296
func.func @f(%x: tensor<?x4xf32>) -> tensor<?xf32> {
  %y = tensor.collapse_shape %x [[4294967296, 1]] : tensor<?x4xf32> into tensor<?xf32>
  return %y : tensor<?xf32>
}
