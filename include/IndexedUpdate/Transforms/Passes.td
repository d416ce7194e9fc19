//===- Passes.td - Passes on the iu dialect -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TRANSFORMS_PASSES_TD
#define INDEXEDUPDATE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def NormalizePass : Pass<"iu-normalize"> {
  let summary = "Resolve subscripts into linalg and the core ops";
  let description = [{
    Applies NumPy's index rules once: negative indices, `oob` modes, masks and
    broadcasting. A read becomes a `linalg.generic`, or an `iu.compact` if it
    only picks elements with a mask. An update becomes an `iu.scatter`. Whatever
    can fail is checked first, by `iu.check`, so an update that fails has
    written nothing.
  }];
  let options = [
    Option<"checkPromises", "check-promises", "bool", "false",
           "Test 'unique' and 'sorted' at run time">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::complex::ComplexDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def ExpandDenseOpsPass : Pass<"iu-expand-dense-ops"> {
  let summary = "Rewrite the ops on tensors that upstream cannot bufferize";
  let description = [{
    Elementwise ops and `tensor.bitcast` become `linalg.generic`.
    `linalg.softmax`, `linalg.pack` and `linalg.unpack` become simpler ops.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect"];
}

def WidenSumsPass : Pass<"iu-widen-sums"> {
  let summary = "Make the floating-point sums of linalg ops accurate";
  let description = [{
    A plain loop loses accuracy as it grows: in `f32`, a sum of ones stops at
    2^24. This pass keeps the running sums of a reduction or a contraction in
    `f64`, or in two `f64`s if that is the element type, and rounds once.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect"];
}

def CheckDenseOpsPass : Pass<"iu-check-dense-ops"> {
  let summary = "Check the shapes and indices that upstream ops take on trust";
  let description = [{
    Upstream leaves it undefined what happens when the `?` extents of a `linalg`
    op or a concatenation disagree, when a cast or a reshape is untrue, when
    padding is negative, or when `tensor.extract`, `tensor.insert` or their
    slice forms go out of bounds. This pass makes the call fail instead. It
    leaves the bodies of `linalg` ops and of `tensor.generate` alone, since a
    check there would cost them their threads.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::tensor::TensorDialect"];
}

def HoistChecksPass : Pass<"iu-hoist-checks"> {
  let summary = "Run what can fail before the one update of a donated argument";
  let description = [{
    Moves each later op that has an effect, such as `iu.check`, above the update
    unless it needs the updated elements. A failure then leaves the argument as
    it was. Runs after `iu-normalize`, and after canonicalization has made the
    extents of an updated tensor those of its operand.
  }];
}

def OneShotBufferizePass : Pass<"iu-one-shot-bufferize", "::mlir::ModuleOp"> {
  let summary = "Run One-Shot Bufferize, writing only donated arguments";
  let description = [{
    Bufferizes whole functions to memrefs of identity layout. An argument of a
    public function is writable only if it carries `iu.donate`. If a donated
    argument is both updated and returned, its buffer goes to the update and the
    old value is the copy. No two results of a function share a buffer, and the
    copies that upstream's models of `scf` and `linalg` ops miss are made.
  }];
  let options = [
    Option<"allowUnknownOps", "allow-unknown-ops", "bool", "true",
           "Leave ops that cannot be bufferized on tensors, rather than fail">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::memref::MemRefDialect"];
}

def DeallocatePass : Pass<"iu-deallocate", "::mlir::ModuleOp"> {
  let summary = "Free buffers, without cloning results that are donated";
  let description = [{
    Runs upstream's buffer deallocation pipeline, which gives the caller
    ownership of every result and so clones one that is an argument. This pass
    exempts a result that is a donated argument, or any argument of a private
    function. The caller of a public function frees the other results.
  }];
}

#endif // INDEXEDUPDATE_TRANSFORMS_PASSES_TD
