// RUN: iu-opt %s --iu-serialize-kernels --split-input-file --verify-diagnostics

// A kernel cannot call a function that has no body.
// expected-error @+1 {{cannot call 'elsewhere' on the GPU}}
module {
  llvm.func @elsewhere()
  llvm.func @kernel() attributes {gpu.known_block_size = array<i32: 32, 1, 1>} {
    llvm.call @elsewhere() : () -> ()
    llvm.return
  }
}

// -----

// The GPU has no arithmetic on floats of more than 64 bits.
// expected-error @+1 {{take types of at most 64 bits}}
module {
  llvm.func @kernel(%cell: !llvm.ptr) attributes {gpu.known_block_size = array<i32: 32, 1, 1>} {
    %x = llvm.load %cell : !llvm.ptr -> f128
    %square = llvm.fmul %x, %x : f128
    llvm.store %square, %cell : f128, !llvm.ptr
    llvm.return
  }
}
