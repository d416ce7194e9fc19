// Canonicalization assumes that a loop keeps an extent that is static in its init.
// Once this fails, stop disabling `ForOpTensorCastFolder` in lib/Workarounds/Canonicalize.cpp.

// RUN: %mlir-opt %s --canonicalize | FileCheck %s

func.func private @grow(tensor<?xf32>) -> tensor<?xf32>

// CHECK: scf.for {{.*}} -> (tensor<1xf32>)
func.func @f(%x: tensor<1xf32>, %n: index, %step: index) -> tensor<?xf32> {
  %init = tensor.cast %x : tensor<1xf32> to tensor<?xf32>
  %c0 = arith.constant 0 : index
  %r = scf.for %i = %c0 to %n step %step iter_args(%t = %init) -> tensor<?xf32> {
    %u = func.call @grow(%t) : (tensor<?xf32>) -> tensor<?xf32>
    scf.yield %u : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
