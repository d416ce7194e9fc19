// RUN: iu-opt %s --iu-lower-to-cuda --split-input-file --verify-diagnostics | FileCheck %s

// expected-error @+1 {{on the GPU take types of at most 64 bits}}
module {
  func.func @wide_float(%x: tensor<?xf128>) -> tensor<?xf128> {
    %r = arith.addf %x, %x : tensor<?xf128>
    return %r : tensor<?xf128>
  }
}

// -----

// expected-error @+1 {{on the GPU take types of at most 64 bits}}
module {
  func.func @wide_conversion(%x: tensor<?xi128>) -> tensor<?xf32> {
    %r = arith.sitofp %x : tensor<?xi128> to tensor<?xf32>
    return %r : tensor<?xf32>
  }
}

// -----

// CHECK: .entry
// CHECK: llvm.func {{.*}}wide_integer
func.func @wide_integer(%x: tensor<?xi128>) -> tensor<?xi128> {
  %r = arith.muli %x, %x : tensor<?xi128>
  return %r : tensor<?xi128>
}

// -----

// expected-error @+1 {{expected elements of at least one bit}}
func.func @no_bits(%x: tensor<?xi0>) -> tensor<?xi0> {
  %r = arith.muli %x, %x : tensor<?xi0>
  return %r : tensor<?xi0>
}
