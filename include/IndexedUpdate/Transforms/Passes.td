//===- Passes.td - Passes on the iu dialect -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TRANSFORMS_PASSES_TD
#define INDEXEDUPDATE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def VerifyLimitsPass : Pass<"iu-verify-limits"> {
  let summary = "Refuse ranks, extents and nesting too large to compile";
  let description = [{
    Changes nothing, and fails on a rank above 128, on static extents whose
    product does not fit in 63 bits, on regions nested more than 256 deep, and
    on the malformed indexing maps and reassociations that upstream accepts.
    Each pipeline starts with it. The limits are not the verifiers', since
    later stages add axes and loops of their own.
  }];
}

def InlinePass : Pass<"iu-inline", "::mlir::ModuleOp"> {
  let summary = "Inline small private functions that take tensors";
  let description = [{
    Lets reads move, producers fuse and temporaries leave their loops across
    what was a call. A function is small if it has up to 256 ops. One that is
    recursive or marked `no_inline` stays a call.
  }];
}

def SimplifyPass : Pass<"iu-simplify"> {
  let summary = "Rewrite reads and updates into cheaper ones";
  let description = [{
    Forwards a write to a read of the same selection, merges two writes of it,
    and merges a read, elementwise ops and a write into `iu.apply`. Iotas become
    slices, a read of a whole tensor becomes a reshape, and an update of one
    a linalg op. A rule applies only where repeats, dropped positions and
    rounding cannot tell.

    A choice between a tensor and its update becomes an `scf.if` that holds the
    update. If the choice needs the updated tensor, the update saves what it
    overwrites, and the other branch puts that back.

    A step `table - rate * gradient`, whose gradient comes from `adjoint`
    additions, sums the terms of each row and then updates only those rows.
  }];
  let options = [
    Option<"keepPromises", "keep-promises", "bool", "false",
           "Leave ops with 'unique' or 'sorted' alone, for them to be tested">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::complex::ComplexDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def HoistReadsPass : Pass<"iu-hoist-reads", "::mlir::ModuleOp"> {
  let summary = "Move reads of a tensor above the update that would copy it";
  let description = [{
    A read that comes first costs only what it selects. One that is in a branch
    or a loop runs, in its new place, only if that would have. A tensor that is
    the value or an index of its own update is saved likewise. Runs before
    `iu-normalize`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::tensor::TensorDialect", "::mlir::ub::UBDialect"];
}

def FusePass : Pass<"iu-fuse", "::mlir::ModuleOp"> {
  let summary = "Compute the elements of parallel linalg ops where they are read";
  let description = [{
    Inlines reads, elementwise ops, casts and broadcasts into the updates,
    checks, compactions and linalg ops that use them, unless recomputing would
    cost more than the temporary, or their inputs would raise the peak of
    memory. A large result that is stored overwrites a temporary that dies with
    it. Runs after `iu-normalize`.

    Fusion never adds a copy. An update takes in a read of its own tensor only if
    each element is read before it is written; where the two are slices a fixed
    distance apart, it runs in the direction that makes this so.

    An elementwise function of a `set` of a borrowed argument is applied to the
    argument and to the value instead, which saves the copy.
  }];
  let options = [
    Option<"orderLoops", "order-loops", "bool", "true",
           "Allow updates that must run in one direction">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def NormalizePass : Pass<"iu-normalize"> {
  let summary = "Resolve subscripts into linalg and the core ops";
  let description = [{
    Applies NumPy's index rules once: negative indices, `oob` modes, masks and
    broadcasting. A read becomes a `linalg.generic`, or an `iu.compact` if it
    only picks elements with a mask. An update becomes an `iu.scatter`. Whatever
    can fail is checked first, by `iu.check`, so an update that fails has
    written nothing. An index whose range shows it to be in bounds is not
    checked.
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
    A narrow shape of `tensor.reshape` is cast to `index`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect"];
}

def WidenIntegersPass : Pass<"iu-widen-integers"> {
  let summary = "Widen the narrow integers that upstream would fold wrongly";
  let description = [{
    A cast from `index` to a narrow integer goes through `i64`, and `scf.for`
    counts in `i64`. Upstream takes a cast there and back to lose no bits, which
    would let an index escape its bounds check. And it finds no iterations in a
    loop whose bounds lie further apart than their type can count.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ExpandComplexPass : Pass<"iu-expand-complex"> {
  let summary = "Expand the complex ops that upstream would get wrong";
  let description = [{
    Sums, differences, products, quotients and powers become real arithmetic,
    with NumPy's formulas. Upstream folds `(a + b) - b`, `a + 0`, `a * 1` and
    `log(exp(a))` to `a`, whatever rounding, zeros, infinities and branch cuts
    make of them. `abs`, `cos`, `exp`, `log`, `sin`, `sqrt`, `tan` and `tanh` get
    formulas that keep each part accurate over the whole range, and have the
    special values of Annex G of C99. `complex.angle` and `math.atan2` are kept
    away from the origin, where upstream folds them to NaN.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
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

def SplitReductionsPass : Pass<"iu-split-reductions"> {
  let summary = "Reduce many terms to few results in stages";
  let description = [{
    A back end that gives each result one thread would have little to run at
    once. This pass has a linalg op that sums, multiplies or finds the extremes
    of over 1024 terms first reduce them to partial results of 256 terms each.
    The order depends only on the shape.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def CheckDenseOpsPass : Pass<"iu-check-dense-ops"> {
  let summary = "Check the shapes and indices that upstream ops take on trust";
  let description = [{
    Upstream leaves it undefined what happens when the `?` extents of a `linalg`
    op or a concatenation disagree, when a cast or a reshape is untrue, when
    padding is negative, or when `tensor.dim`, `tensor.extract`, `tensor.insert`
    or their slice forms go out of bounds. This pass makes the call fail
    instead. It puts no check in the body of a `linalg` op or a
    `tensor.generate`, since that would cost them their threads.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::tensor::TensorDialect"];
}

def CheckDivisionsPass : Pass<"iu-check-divisions"> {
  let summary = "Fail the call if an integer division would trap";
  let description = [{
    Puts an `iu.check` before each `arith` division or remainder whose divisor
    may be zero, and before each signed division that may overflow. A constant
    divisor needs none, nor does one that a `select`, a maximum or an `scf.if`
    keeps from the bad values. `math.ipowi` divides if its exponent is negative.

    The divisions of a `linalg` op or a `tensor.generate` are checked by an
    `iu.reduce` in front of it, so that it stays parallel. Those that depend on
    a running value or on control flow are checked where they stand. Run
    `iu-check-dense-ops` first.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect",
    "::mlir::vector::VectorDialect"];
}

def HoistChecksPass : Pass<"iu-hoist-checks"> {
  let summary = "Run what can fail before the one update of a donated argument";
  let description = [{
    Moves each later op that has an effect, such as `iu.check`, above the update
    unless it needs the updated elements. An update that reads no temporary
    moves down instead, if it can. A failure then leaves the argument as it was.
    Runs after `iu-normalize`, and after canonicalization has made the extents
    of an updated tensor those of its operand.
  }];
}

def OneShotBufferizePass : Pass<"iu-one-shot-bufferize", "::mlir::ModuleOp"> {
  let summary = "Run One-Shot Bufferize, writing only donated arguments";
  let description = [{
    Bufferizes whole functions to memrefs of identity layout. An argument of a
    public function is writable only if it carries `iu.donate`. If a donated
    argument's old value is read after an update, its buffer goes to the update
    and the old value is the copy. No two results of a function share a buffer.
    A tensor that holds one number is filled again rather than copied. It is an
    error if an update marked `inplace` needs a copy.

    The decisions come from an analysis of this project's, which takes about
    linear time and lets loops swap their tensors.
  }];
  let options = [
    Option<"allowUnknownOps", "allow-unknown-ops", "bool", "true",
           "Leave ops that cannot be bufferized on tensors, rather than fail">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect"];
}

def DeallocatePass : Pass<"iu-deallocate", "::mlir::ModuleOp"> {
  let summary = "Free buffers, without cloning results that are donated";
  let description = [{
    Moves allocations of a fixed size out of loops, runs upstream's
    ownership-based deallocation, and moves each free from the end of its block
    to the buffer's last use. Upstream gives the caller ownership of every
    result, and so clones one that is an argument. This pass exempts private
    functions, and donated arguments. The caller of a public function frees each
    result whose address is not that of an argument which it donated.
  }];
  let options = [
    Option<"cloneResults", "clone-results", "bool", "true",
           "Clone a result that is a constant or an argument that is not "
           "donated; if false, the caller does">
  ];
}

#endif // INDEXEDUPDATE_TRANSFORMS_PASSES_TD
