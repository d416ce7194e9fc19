//===- Passes.td - Code generation for CPUs and GPUs ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_CODEGEN_PASSES_TD
#define INDEXEDUPDATE_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertToLoopsPass : Pass<"convert-iu-to-loops"> {
  let summary = "Choose a CPU strategy for each bufferized kernel";
  let description = [{
    Turns the core ops and `linalg` ops into loops. Large
    ones are divided among the tasks of an `iu.parallel` in a way that keeps the
    order of updates to each position, and data-dependent accesses are
    prefetched. An innermost loop that carries no dependence becomes
    `scf.parallel`, for `iu-vectorize`.
  }];
  let options = [
    Option<"grain", "grain", "int64_t", "::mlir::iu::kDefaultGrain",
           "The fewest elements worth a thread; 0 builds no threaded code">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::iu::IUDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"];
}

def LegalizeScalarsPass : Pass<"iu-legalize-scalars", "::mlir::ModuleOp"> {
  let summary = "Rewrite scalar ops that LLVM would lower badly for a CPU";
  let description = [{
    - `bf16` arithmetic, and `f16` math functions, are done in `f32` and rounded
      after every op. `bf16` is rounded with integer ops, since the x86
      instruction for it flushes subnormals.
    - A conversion to `bf16` from more bits than `f32` has is rounded once.
    - Booleans are loaded and stored as bytes, which lets loops over them be
      vectorized.
    - Math functions that LLVM lacks, or only approximates, call libm.
      `math.isinf` and `math.isnormal` become comparisons.
    - `scf.index_switch` is made to compare all 64 bits.
    - `arith.truncf` with a directed rounding is an error.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::vector::VectorDialect"];
}

def VectorizePass : Pass<"iu-vectorize"> {
  let summary = "Turn innermost scf.parallel loops into vector code";
  let description = [{
    Handles loops of contiguous loads and stores, elementwise arithmetic,
    `scf.if` and an integer sum or unsigned maximum, in vectors of 64 bytes that
    LLVM splits as the CPU requires. Since
    `scf.parallel` rules out dependences, the code needs no alias checks. Other
    loops are left to LLVM's vectorizer. Accesses that walk through a large buffer
    are prefetched.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::mlir::vector::VectorDialect"];
}

def DeferChecksPass : Pass<"iu-defer-checks"> {
  let summary = "Check indices in the kernel that uses them";
  let description = [{
    An array of indices is checked by a pass of its own, so that a failure
    changes nothing. That pass is waste before a bufferized kernel that writes
    only an allocation of the function, which a failure discards. Such a kernel
    is made to `iu.confine` its coordinates. The checks move behind it, and run
    only if it has met a coordinate out of bounds or has not run.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
}

def ExpandConfinePass : Pass<"iu-expand-confine"> {
  let summary = "Turn each iu.confine into a comparison and a branch";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"];
}

def PrefetchLoopsPass : Pass<"iu-prefetch-loops"> {
  let summary = "Prefetch the elements that a loop's indices will select";
  let description = [{
    In a short `scf.for`, finds reads and updates of one element of a large
    buffer at an index that the loop loads by its own counter, as in
    `x[ids[i]]`, and prefetches the element of a later iteration.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect"];
}

def CheckAllocationsPass : Pass<"iu-check-allocations"> {
  let summary = "Fail the call if a size overflows or memory runs out";
  let description = [{
    Puts an `iu.check` of each extent and of the size in bytes before each
    `memref.alloc`, and one of the address after it.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect"];
}

def CheckRecursionPass : Pass<"iu-check-recursion", "::mlir::ModuleOp"> {
  let summary = "Fail the call before recursion outgrows the stack";
  let description = [{
    Before each call that is indirect or part of a cycle, asks the runtime
    whether the thread's stack has room, and puts an `iu.check` on the answer.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::iu::IUDialect"];
}

def InsertPollsPass : Pass<"iu-insert-polls", "::mlir::ModuleOp"> {
  let summary = "Let the host interrupt a long call";
  let description = [{
    Makes each function count its work, and call the runtime's `iuPoll` after
    every `interval` ops or so. The function returns if the host has interrupted
    the call. Code that is known to be short gets no counter. A short loop body
    does not count either: its loop is cut into strips, which are counted.

    Runs once tasks and kernels are functions. Code for the GPU is left alone.
  }];
  let options = [
    Option<"interval", "interval", "int64_t", "1 << 20",
           "About how many ops run between two polls">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect"];
}

def ConvertToOpenMPPass : Pass<"convert-iu-to-openmp", "::mlir::ModuleOp"> {
  let summary = "Run the tasks of iu.parallel on OpenMP threads";
  let description = [{
    Outlines the body of each `iu.parallel`. A single task is a plain call,
    which does not enter the OpenMP runtime.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::omp::OpenMPDialect",
    "::mlir::scf::SCFDialect"];
}

def ShareKernelsPass : Pass<"iu-share-kernels", "::mlir::ModuleOp"> {
  let summary = "Give kernels that differ only in their inputs one function";
  let description = [{
    An unrolled loop repeats the same few kernels. This pass has each of them
    compiled once. Runs on memrefs, before `iu-convert-to-loops`.
  }];
  let options = [
    Option<"minCopies", "min-copies", "int64_t", "8",
           "How often a kernel must occur">
  ];
  let dependentDialects = [
    "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect"];
}

def SplitLongBlocksPass : Pass<"iu-split-long-blocks", "::mlir::ModuleOp"> {
  let summary = "Move the parts of a long block into functions of their own";
  let description = [{
    LLVM's loop passes and its register allocator take more than linear time in
    the size of a function. With this pass a long chain of updates compiles in
    time proportional to its length.
  }];
  let options = [
    Option<"partWeight", "part-weight", "int64_t", "64",
           "The accesses, checks, loops and branches that make one part">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect"];
}

def ConvertToRuntimePass : Pass<"convert-iu-to-runtime", "::mlir::ModuleOp"> {
  let summary = "Run the tasks of iu.parallel on the runtime's threads";
  let description = [{
    Outlines the body of each `iu.parallel`, and hands it to the IndexedUpdate
    runtime with the values that it uses. The code then needs no OpenMP.
  }];
  let dependentDialects = [
    "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect"];
}

def LowerChecksPass : Pass<"iu-lower-checks", "::mlir::ModuleOp"> {
  let summary = "Give each iu.check its way of failing";
  let description = [{
    Runs after `convert-scf-to-cf`, when leaving any nest of loops is one
    branch. With `status`, a failure is recorded in the runtime and each
    function returns at once; `cf.assert` then does the same. The last guards
    go too, so nothing may fold before memrefs are lowered.
  }];
  let options = [
    Option<"onFailure", "on-failure", "::mlir::iu::OnFailure",
           "::mlir::iu::OnFailure::Abort", "What a failed check does",
           "::mlir::iu::getOnFailureValues()">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::ub::UBDialect"];
}

def EraseBFloat16Pass : Pass<"iu-erase-bf16", "::mlir::ModuleOp"> {
  let summary = "Move bf16 values as i16, in the LLVM dialect";
  let description = [{
    LLVM's x86 back end selects a `bf16`, or carries one from block to block, by
    way of `f32`, and the conversion back flushes subnormals. After
    `iu-legalize-scalars` such moves are all that is done to the type, so this
    pass replaces it with `i16`. Signatures that other code may rely on stay.
  }];
}

def ConvertToGPUPass : Pass<"convert-iu-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Move all that touches memory into gpu.launch ops";
  let description = [{
    Every memref is taken to lie on the device. A large kernel gets a strategy
    that keeps the order of updates to each position, and one launch or several.
    Runs of small ops, checks and whole loops of them become one launch of one
    block. A scalar passes between launches in device memory, and the host loads
    it only if a size or its own control flow depends on it.
  }];
  let options = [
    Option<"chip", "chip", "std::string", [{"sm_80"}],
           "The oldest chip that the code must run on">,
    Option<"grain", "grain", "int64_t", "::mlir::iu::kDefaultGrain",
           "The most elements that are left to one block">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect", "::mlir::gpu::GPUDialect",
    "::mlir::iu::IUDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def OutlineKernelsPass : Pass<"iu-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Make each gpu.launch an NVVM kernel and a call of the runtime";
  let description = [{
    A failed check in a kernel writes its facts to the call's record on the
    device, and later kernels then do nothing. Accesses of small static buffers
    get 32-bit offsets. The host's loads, and its uses of globals, become calls
    of the runtime.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::complex::ComplexDialect",
    "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect"];
}

def SerializeKernelsPass : Pass<"iu-serialize-kernels", "::mlir::ModuleOp"> {
  let summary = "Replace the kernels, in the LLVM dialect, by their PTX";
  let description = [{
    The global `iu.kernels` then holds PTX for each chip, and the messages of
    the kernels' checks. Math functions come from CUDA's `libdevice`.
  }];
  let options = [
    ListOption<"chips", "chip", "std::string",
               "The chips to emit PTX for; sm_80 by default">
  ];
}

def EmitEntryPointsPass : Pass<"iu-emit-entry-points", "::mlir::ModuleOp"> {
  let summary = "Give each public function an entry point of one fixed type";
  let description = [{
    For a bufferized public function `@f`, adds `void iu.entry.f(void **args,
    void **results)`, where each pointer leads to a memref descriptor or a
    scalar. Everything else that the module defines becomes private and gets a
    prefix, so that a function named `@pow` or `@free` cannot be mistaken for
    the C library's.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // INDEXEDUPDATE_CODEGEN_PASSES_TD
