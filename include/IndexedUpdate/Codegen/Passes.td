//===- Passes.td - Code generation for CPUs and GPUs ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_CODEGEN_PASSES_TD
#define INDEXEDUPDATE_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

def SaveRowsPass : Pass<"iu-save-rows", "::mlir::ModuleOp"> {
  let summary = "Have the runtime save the rows of a shard before they change";
  let description = [{
    A call that fails on one rank must leave every shard as it was. Most writes
    come after the last exchange, at which all ranks have passed their checks.
    Before any other write, such as one in a loop, this pass tells the runtime
    what will change: the rows that an `iu.scatter` selects, or else the whole
    buffer. The runtime keeps the first version of each such row of a donated
    shard, and puts it back if the call fails.

    ```mlir
    func.func @clear(%shard: memref<?xf32>, %row: index, %zero: f32) {
      iu.scatter %shard over() index_loops [] : memref<?xf32> {
        iu.combine [%row] {
        ^bb0(%old: f32):
          iu.yield %zero : f32
        }
      }
      iu.exchange tag 7
      return
    }
    ```

    becomes

    ```mlir
    ...
    call @iuSaveRows(%address, %bytes) : (index, index) -> ()
    iu.scatter %arg0 ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
}

def ExchangesToCallsPass : Pass<"iu-exchanges-to-calls", "::mlir::ModuleOp"> {
  let summary = "Turn the ops that involve ranks into calls of the runtime";
  let description = [{
    The runtime loads MPI on first use, which upstream's lowering of the `mpi`
    dialect cannot do: it fixes one implementation's constants. A buffer that is
    not in row-major order goes through a copy.

    ```mlir
    func.func @wait() {
      iu.exchange tag 7
      return
    }
    ```

    becomes

    ```mlir
    ...
    call @iuExchange(%tag) : (index) -> ()
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::memref::MemRefDialect"];
}

def ConvertToLoopsPass : Pass<"convert-iu-to-loops"> {
  let summary = "Choose a CPU strategy for each bufferized kernel";
  let description = [{
    Turns bufferized kernel ops and `linalg` ops into loops. A large kernel is
    divided among the tasks of an `iu.parallel`, in a way that keeps the order
    of the updates to each position. Accesses at indices that come from data are
    prefetched. An innermost loop whose iterations are independent becomes an
    `scf.parallel`, which `iu-vectorize` turns into vector code.
    `iu-report-kernels` shows the strategy of each kernel.

    For example,

    ```mlir
    func.func @f(%x: memref<64xf32>, %v: f32) {
      linalg.fill ins(%v : f32) outs(%x : memref<64xf32>)
      return
    }
    ```

    becomes a loop that is too small for threads:

    ```mlir
    func.func @f(%arg0: memref<64xf32>, %arg1: f32) {
      ...
      scf.parallel (%arg2) = (%c0...) to (%c64...) step (%c1...) {
        ...
        memref.store %arg1, %arg0[%arg2] : memref<64xf32>
        scf.reduce
      }
      return
    }
    ```
  }];
  let options = [
    Option<"grain", "grain", "int64_t", "::mlir::iu::kDefaultGrain",
           "The fewest elements worth a thread; 0 builds no threaded code">,
    Option<"vectorBits", "vector-bits", "unsigned", "256",
           "The width of the CPU's vector registers">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def LegalizeScalarsPass : Pass<"iu-legalize-scalars", "::mlir::ModuleOp"> {
  let summary = "Rewrite scalar ops that LLVM would lower badly for a CPU";
  let description = [{
    - `bf16` arithmetic, and `f16` math functions, are done in `f32` and rounded
      after every op. `bf16` is rounded with integer ops, since the x86
      instruction for it flushes subnormals to zero.
    - A conversion to `bf16` from a type with more precision than `f32` gives
      the result of one rounding, though it goes through `f32`.
    - Booleans are loaded and stored as bytes, which lets loops over them be
      vectorized.
    - `math.isinf` and `math.isnormal` become comparisons. `math.clampf`, and
      divisions that round up or down, become simpler arithmetic.
    - The cases of `scf.index_switch` are renumbered from 0, since MLIR's
      lowering compares only 32 bits of them.
    - `arith.truncf` with a rounding mode other than `to_nearest_even` is an
      error.

    For example,

    ```mlir
    func.func @f(%x: f16) -> f16 {
      %y = math.log1p %x : f16
      return %y : f16
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: f16) -> f16 {
      %0 = arith.extf %arg0 : f16 to f32
      %1 = math.log1p %0 : f32
      %2 = arith.truncf %1 : f32 to f16
      return %2 : f16
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
}

def InvertDivisorsPass : Pass<"iu-invert-divisors"> {
  let summary = "Divide by a loop-invariant integer with a multiplication";
  let description = [{
    No CPU divides vectors of integers. If the divisor of a division or a
    remainder is defined outside the enclosing `scf.parallel`, this pass computes
    its fixed-point inverse once, as Granlund and Montgomery describe. The loop
    is left with multiplications and shifts, which are exact. Loops of fewer
    than 64 iterations are left alone, and so are the constants that LLVM
    handles well.

    For example,

    ```mlir
    func.func @f(%x: memref<999xi32>, %d: i32) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c999 = arith.constant 999 : index
      scf.parallel (%i) = (%c0) to (%c999) step (%c1) {
        %n = memref.load %x[%i] : memref<999xi32>
        %q = arith.divui %n, %d : i32
        memref.store %q, %x[%i] : memref<999xi32>
      }
      return
    }
    ```

    becomes

    ```mlir
    ...
    %inverse = arith.divui ... : i64
    ...
    scf.parallel ... {
      ...
      %product = arith.muli ... : i64
      ...
    }
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
}

def CallMathLibraryPass : Pass<"iu-call-math-library", "::mlir::ModuleOp"> {
  let summary = "Call the C library for math functions";
  let description = [{
    With `vector-bits`, each function that glibc's libmvec has for x86-64 calls
    the routine for vectors of that width. A scalar goes through the same
    routine, so that a result does not depend on where a loop was cut into tasks
    or vectors. Of the functions that are left, those that LLVM lacks, or only
    approximates, call libm.

    For example,

    ```mlir
    // --iu-call-math-library=vector-bits=256
    func.func @f(%x: vector<8xf32>) -> vector<8xf32> {
      %y = math.tanh %x : vector<8xf32>
      return %y : vector<8xf32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: vector<8xf32>) -> vector<8xf32> {
      %0 = call @_ZGVdN8v_tanhf(%arg0) : (vector<8xf32>) -> vector<8xf32>
      return %0 : vector<8xf32>
    }
    func.func private @_ZGVdN8v_tanhf(vector<8xf32>) -> vector<8xf32> ...
    ```
  }];
  let options = [
    Option<"vectorBits", "vector-bits", "unsigned", "0",
           "128, 256 or 512; or 0 to call no vector routines">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::vector::VectorDialect"];
}

def VectorizePass : Pass<"iu-vectorize"> {
  let summary = "Turn innermost scf.parallel loops into vector code";
  let description = [{
    Vectorizes each innermost `scf.parallel` that holds only loads, stores,
    elementwise arithmetic, math functions, `scf.if`, and at most one sum or
    unsigned maximum of `index` values. An access that is not contiguous becomes
    a gather or a scatter, if the loop has enough arithmetic to repay that.
    Other loops are left to LLVM's vectorizer. The iterations of `scf.parallel`
    are independent, so the code needs no run-time alias checks.

    A vector has 64 bytes, and LLVM splits it as the CPU requires. The last
    iterations take a shorter or a masked vector. Accesses that walk through a
    large buffer are prefetched.

    For example,

    ```mlir
    func.func @f(%x: memref<64xf32>, %v: f32) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c64 = arith.constant 64 : index
      scf.parallel (%i) = (%c0) to (%c64) step (%c1) {
        memref.store %v, %x[%i] : memref<64xf32>
      }
      return
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: memref<64xf32>, %arg1: f32) {
      ...
      scf.for %arg2 = %c0 to %c64... step %c16... {
        %0 = vector.broadcast %arg1 : f32 to vector<16xf32>
        vector.store %0, %arg0[%arg2] : memref<64xf32>, vector<16xf32>
      }
      return
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::mlir::vector::VectorDialect"];
}

def StripMinePass : Pass<"iu-strip-mine"> {
  let summary = "Run successive kernels on a strip of rows while it is in cache";
  let description = [{
    A softmax is three kernels, each of which reads all rows from memory. This
    pass finds bufferized kernels, one of them a reduction, a scan or a product,
    that work on the same rows and on each row by itself. It gives each task a
    share of the rows, and runs all the kernels on one strip of those before the
    next. A buffer that only these kernels use shrinks to one strip for each
    task. No result changes, since each row is computed as before.

    For example,

    ```mlir
    func.func @f(%x: memref<9000x256xi32>, %sums: memref<9000xi32>,
                 %y: memref<9000x256xi32>) {
      %m = arith.constant 9000 : index
      %n = arith.constant 256 : index
      iu.fold %sums over(%m, %n) along [1] : memref<9000xi32> {
      ^bb0(%i: index, %j: index):
        %term = memref.load %x[%i, %j] : memref<9000x256xi32>
        iu.accumulate %term : i32 neutral [0 : i32] merge {
        ^bb0(%a: i32, %b: i32):
          %sum = arith.addi %a, %b : i32
          iu.yield %sum : i32
        } finish {
        ^bb0(%old: i32, %total: i32):
          iu.yield %total : i32
        }
      }
      iu.scatter %y over(%m, %n) index_loops [] : memref<9000x256xi32> {
      ^bb0(%i: index, %j: index):
        %element = memref.load %x[%i, %j] : memref<9000x256xi32>
        %sum = memref.load %sums[%i] : memref<9000xi32>
        %rest = arith.subi %sum, %element : i32
        iu.combine [%i, %j] {
        ^bb0(%old: i32):
          iu.yield %rest : i32
        }
      }
      return
    }
    ```

    becomes

    ```mlir
    ...
    iu.parallel ...
      scf.for ...
        ... = affine.min ...
        %subview = memref.subview %arg1...
        iu.fold %subview ...
        iu.scatter %arg2 ...
    ```
  }];
  let options = [
    Option<"grain", "grain", "int64_t", "::mlir::iu::kDefaultGrain",
           "The fewest elements worth a thread, which also scales a strip">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::iu::IUDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"];
}

def DeferChecksPass : Pass<"iu-defer-checks"> {
  let summary = "Check indices in the kernel that uses them";
  let description = [{
    A loop of its own checks an array of indices before the kernel that uses
    them, so that a failed update has written nothing. That loop is wasted if
    the bufferized kernel writes only a buffer that the function has allocated,
    since a failure discards the buffer.

    This pass makes such a kernel test its own coordinates with `iu.confine_index`,
    which replaces one that is out of bounds with 0 and sets a flag. The loop
    and its check move behind the kernel, where they report the failure. They
    run only if the flag is set or the kernel was skipped. The check of a small
    array stays, since the kernel finds those indices in the cache.

    For example,

    ```mlir
    func.func @f(%ids: memref<?xindex>, %n: index, %v: f32) -> memref<?xf32> {
      %x = memref.alloc(%n) : memref<?xf32>
      %largest = iu.reduce umax over(%n) {
      ^bb0(%i: index):
        %id = memref.load %ids[%i] : memref<?xindex>
        iu.yield %id : index
      }
      %fits = arith.cmpi ult, %largest, %n : index
      %ok = iu.check %fits, index "out of bounds"
      iu.scatter %x over(%n) index_loops [0] : memref<?xf32> {
      ^bb0(%i: index):
        %id = memref.load %ids[%i] : memref<?xindex>
        iu.combine [%id] if(%ok) {
        ^bb0(%old: f32):
          iu.yield %v : f32
        }
      }
      return %x : memref<?xf32>
    }
    ```

    becomes

    ```mlir
    ...
    iu.scatter %alloc over(%arg1) index_loops [0] : memref<?xf32> {
    ^bb0(%arg3: index):
      %13 = memref.load %arg0[%arg3] : memref<?xindex>
      %14 = iu.confine_index %13 to %arg1 else %alloca : index, memref<i32>
      iu.combine [%14] ...
    }
    %10 = memref.load %alloca[] : memref<i32>
    ...
    scf.if %12 {
      %13 = iu.reduce umax over(%arg1) {...}
      %14 = arith.cmpi ult, %13, %arg1 : index
      %15 = iu.check %14, index "out of bounds"
    }
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
}

def ExpandConfinePass : Pass<"iu-expand-confine"> {
  let summary = "Turn each iu.confine_index into a comparison and a branch";
  let description = [{
    A scalar `iu.confine_index` becomes a branch, which sets the flag and gives 0 if
    the coordinate is out of bounds. A vector gets one branch for the flag, and
    a `select` for its lanes. A coordinate that only `memref.prefetch` uses is
    not tested, since a prefetch cannot fault.

    For example,

    ```mlir
    func.func @f(%i: index, %n: index, %flag: memref<i32>) -> index {
      %safe = iu.confine_index %i to %n else %flag : index, memref<i32>
      return %safe : index
    }
    ```

    becomes

    ```mlir
    ...
    %0 = arith.cmpi ult, %arg0, %arg1 : index
    ...
    %3 = scf.if %2 -> (index) {
      %c1_i32 = arith.constant 1 : i32
      %4 = memref.atomic_rmw assign %c1_i32, %arg2[] : ...
      scf.yield %c0 : index
    } else {
      scf.yield %arg0 : index
    }
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"];
}

def PrefetchLoopsPass : Pass<"iu-prefetch-loops"> {
  let summary = "Prefetch the elements that a loop's indices will select";
  let description = [{
    In an `scf.for` with a short body, finds each read or update of one element
    of a large buffer whose position comes from an array that the loop walks
    through, as in `x[ids[i]]`. Before it, the pass loads the index of a later
    iteration, without going past the end of the array, and prefetches that
    element. A loop that is known to have few iterations is left alone.

    For example,

    ```mlir
    func.func @f(%x: memref<?xf32>, %ids: memref<999xindex>, %n: index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      scf.for %i = %c0 to %n step %c1 {
        %id = memref.load %ids[%i] : memref<999xindex>
        %v = memref.load %x[%id] : memref<?xf32>
        memref.store %v, %x[%i] : memref<?xf32>
      }
      return
    }
    ```

    becomes

    ```mlir
    ...
    scf.for %arg3 = %c0 to %arg2 step %c1 {
      %0 = memref.load %arg1[%arg3] : memref<999xindex>
      ...
      %1 = arith.addi %arg3, %c64... : index
      ...
      %2 = arith.minui %1, %c998 : index
      %3 = memref.load %arg1[%2] : memref<999xindex>
      memref.prefetch %arg0[%3], read, locality<2>, data : memref<?xf32>
      %4 = memref.load %arg0[%0] : memref<?xf32>
      memref.store %4, %arg0[%arg3] : memref<?xf32>
    }
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect"];
}

def CheckAllocationsPass : Pass<"iu-check-allocations"> {
  let summary = "Fail the call if a size overflows or memory runs out";
  let description = [{
    Before each `memref.alloc`, checks that no extent is negative and that the
    size in bytes does not overflow. After it, checks that the address is not
    null. A check that is known to pass is left out.

    For example,

    ```mlir
    func.func @f(%n: index) -> memref<?xf32> {
      %buffer = memref.alloc(%n) : memref<?xf32>
      return %buffer : memref<?xf32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: index) -> memref<?xf32> {
      ...
      %1 = iu.check %0, value "extent {} is negative" (%arg0)
      ...
      %6 = iu.check %2, memory "cannot allocate a tensor this large"
      %alloc = memref.alloc(%arg0) : memref<?xf32>
      %intptr = memref.extract_aligned_pointer_as_index %alloc : ...
      ...
      %8 = iu.check %7, memory "cannot allocate {} bytes" (%5)
      return %alloc : memref<?xf32>
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect"];
}

def CheckRecursionPass : Pass<"iu-check-recursion", "::mlir::ModuleOp"> {
  let summary = "Fail the call before recursion outgrows the stack";
  let description = [{
    Before each call that is indirect, or part of a cycle of the call graph,
    asks the runtime whether the thread's stack has room, and puts an `iu.check`
    on the answer.

    For example,

    ```mlir
    func.func @f() {
      call @f() : () -> ()
      return
    }
    ```

    becomes

    ```mlir
    func.func @f() {
      %0 = call @iuMayRecurse() : () -> index
      %c0 = arith.constant 0 : index
      %1 = arith.cmpi ne, %0, %c0 : index
      %2 = iu.check %1, memory "calls nest too deeply for the thread's stack"
      call @f() : () -> ()
      return
    }
    func.func private @iuMayRecurse() -> index
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::iu::IUDialect"];
}

def InsertPollsPass : Pass<"iu-insert-polls", "::mlir::ModuleOp"> {
  let summary = "Let the host interrupt a long call";
  let description = [{
    Makes each function count the ops that it runs, and call the runtime's
    `iuPoll` after about every `interval` of them. `iu-lower-checks` then makes
    the function return if the host has interrupted the call. Each indirect
    call, and one call in each cycle of the call graph, always polls first.

    Code that is known to be short gets no counter. A loop with a short body is
    strip-mined and counts once per strip, so that its body stays as it was.

    Runs after tasks and GPU kernels have been outlined into functions. Code for
    the GPU is left alone.

    For example,

    ```mlir
    func.func @f(%go: i1) {
      scf.while : () -> () {
        scf.condition(%go)
      } do {
        scf.yield
      }
      return
    }
    ```

    becomes a loop that polls when its counter falls below zero:

    ```mlir
    ...
    } do {
      %1 = llvm.load %0 : !llvm.ptr -> i64
      ...
      %3 = arith.subi %2, %c2 : index
      ...
      scf.if %6 {
        ...
        func.call @iuPoll() ...
      }
      scf.yield
    }
    ...
    ```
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
    Outlines the body of each `iu.parallel` into a function, and calls that from
    an OpenMP worksharing loop over the tasks. A single task is a plain call,
    which does not enter the OpenMP runtime. `iu.max_threads` becomes a call of
    `omp_get_max_threads`.

    For example,

    ```mlir
    func.func @f(%x: memref<?xindex>, %tasks: index) {
      iu.parallel %tasks {
      ^bb0(%task: index):
        memref.store %task, %x[%task] : memref<?xindex>
        iu.yield
      }
      return
    }
    ```

    becomes

    ```mlir
    ...
    %0 = arith.cmpi eq, %arg1, %c1 : index
    scf.if %0 {
      %c0 = arith.constant 0 : index
      func.call @iu.task(%c0, %arg0) : (index, memref<?xindex>) -> ()
    } else {
      ...
      omp.parallel {
        omp.wsloop nowait {
          omp.loop_nest (%arg2) : i64 = (%c0_i64) to (%1) step (%c1_i64) {
            %2 = arith.index_cast %arg2 : i64 to index
            func.call @iu.task(%2, %arg0) : (index, memref<?xindex>) -> ()
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::omp::OpenMPDialect",
    "::mlir::scf::SCFDialect"];
}

def ShareKernelsPass : Pass<"iu-share-kernels", "::mlir::ModuleOp"> {
  let summary = "Give kernels that differ only in their inputs one function";
  let description = [{
    An unrolled loop repeats the same few kernels with other operands. This pass
    outlines a kernel that occurs at least `min-copies` times into one function,
    so that LLVM compiles it once. A kernel that can fail is not shared, since a
    failure reports its location. Nor are kernels with different static extents,
    but for an elementwise op that occurs in `min-copies` shapes or more, as in
    an optimizer's step: that becomes one loop of a dynamic length. Runs on
    memrefs, before `convert-iu-to-loops`.

    For example,

    ```mlir
    // --iu-share-kernels=min-copies=2
    #each = {indexing_maps = [affine_map<(i) -> (i)>],
             iterator_types = ["parallel"]}
    func.func @f(%x: memref<9xf32>, %y: memref<9xf32>, %v: f32) {
      linalg.generic #each outs(%x : memref<9xf32>) {
      ^bb0(%old: f32):
        linalg.yield %v : f32
      }
      linalg.generic #each outs(%y : memref<9xf32>) {
      ^bb0(%old: f32):
        linalg.yield %v : f32
      }
      return
    }
    ```

    becomes

    ```mlir
    ...
    func.func @f(%arg0: memref<9xf32>, %arg1: memref<9xf32>, %arg2: f32) {
      call @iu.part(%arg0, %arg2) : (memref<9xf32>, f32) -> ()
      call @iu.part(%arg1, %arg2) : (memref<9xf32>, f32) -> ()
      return
    }
    func.func private @iu.part(%arg0: memref<9xf32>, %arg1: f32) ... {
      linalg.generic {...} outs(%arg0 : memref<9xf32>) {
      ^bb0(%out: f32):
        linalg.yield %arg1 : f32
      }
      return
    }
    ```
  }];
  let options = [
    Option<"minCopies", "min-copies", "int64_t", "8",
           "How often a kernel must occur">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect"];
}

def InlineEntryPointsPass
    : Pass<"iu-inline-entry-points", "::mlir::ModuleOp"> {
  let summary = "Keep the many arguments of a function in the caller's memory";
  let description = [{
    LLVM takes more than linear time over a call with hundreds of operands, or a
    return of hundreds of results. If an entry point is the only caller of a
    function with that many, this pass inlines the function. Each op then loads
    the arguments that it uses, and each result is stored as soon as it is
    defined. So few values cross the cuts of `iu-split-long-blocks`.

    For example,

    ```mlir
    // --iu-inline-entry-points=min-values=2
    func.func @iu.entry.f(%in: !llvm.ptr, %out: !llvm.ptr) {
      %x = llvm.load %in : !llvm.ptr -> f32
      %y = func.call @f(%x) : (f32) -> f32
      llvm.store %y, %out : f32, !llvm.ptr
      return
    }
    func.func private @f(%x: f32) -> f32 {
      %y = arith.negf %x : f32
      return %y : f32
    }
    ```

    becomes

    ```mlir
    func.func @iu.entry.f(%arg0: !llvm.ptr, %arg1: !llvm.ptr) {
      %0 = llvm.load %arg0 : !llvm.ptr -> f32
      %1 = arith.negf %0 : f32
      llvm.store %1, %arg1 : f32, !llvm.ptr
      return
    }
    ```
  }];
  let options = [
    Option<"minValues", "min-values", "unsigned", "32",
           "The fewest arguments and results of a function that is inlined">
  ];
}

def SplitLongBlocksPass : Pass<"iu-split-long-blocks", "::mlir::ModuleOp"> {
  let summary = "Move the parts of a long block into functions of their own";
  let description = [{
    LLVM's loop passes and its register allocator take more than linear time in
    the size of a function. This pass cuts a long block into parts, and outlines
    each into a function that is never inlined. A long chain of updates then
    compiles in time proportional to its length. Allocations on the stack stay
    in the original function.

    LLVM is as slow on a function with many live values or arguments. So if more
    than `max-values` values of a block would outlive the part after their own,
    the parts pass their values through a table on the stack, and take its
    address. A long loop or branch with that many results does the same.

    For example,

    ```mlir
    // --iu-split-long-blocks=part-weight=1
    func.func @f(%x: memref<f32>, %y: memref<f32>) {
      %v = memref.load %x[] : memref<f32>
      memref.store %v, %y[] : memref<f32>
      return
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: memref<f32>, %arg1: memref<f32>) {
      %0 = call @iu.part(%arg0) : (memref<f32>) -> f32
      call @iu.part_0(%0, %arg1) : (f32, memref<f32>) -> ()
      return
    }
    func.func private @iu.part(%arg0: memref<f32>) -> f32 ... {
      %0 = memref.load %arg0[] : memref<f32>
      return %0 : f32
    }
    func.func private @iu.part_0(%arg0: f32, %arg1: memref<f32>) ... {
      memref.store %arg0, %arg1[] : memref<f32>
      return
    }
    ```
  }];
  let options = [
    Option<"partWeight", "part-weight", "int64_t", "64",
           "The accesses, checks, loops and branches that make one part">,
    Option<"maxValues", "max-values", "int64_t", "16",
           "The most long-lived values that parts take as arguments">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect"];
}

def ConvertToRuntimePass : Pass<"convert-iu-to-runtime", "::mlir::ModuleOp"> {
  let summary = "Run the tasks of iu.parallel on the runtime's threads";
  let description = [{
    Outlines the body of each `iu.parallel` into a function, stores the values
    that it uses in a struct on the stack, and passes both to the runtime's
    `iuRunTasks`. `iu.max_threads` becomes a call of `iuGetMaxThreads`. The code
    then needs no OpenMP.

    The runtime aligns each allocation to a cache line, so the pass also drops
    alignments up to that from `memref.alloc`.

    For example,

    ```mlir
    func.func @f(%x: memref<?xindex>, %tasks: index) {
      iu.parallel %tasks {
      ^bb0(%task: index):
        memref.store %task, %x[%task] : memref<?xindex>
        iu.yield
      }
      return
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: memref<?xindex>, %arg1: index) {
      ...
      %1 = llvm.alloca %0 x !llvm.struct<...> : (i64) -> !llvm.ptr
      ...
      %f = constant @iu.unpack : (!llvm.ptr, index) -> ()
      call @iuRunTasks(%arg1, %f, %1) : ...
      return
    }
    func.func private @iu.task(%arg0: index, %arg1: memref<?xindex>) ...
    func.func private @iu.unpack(%arg0: !llvm.ptr, %arg1: index) ... {
      ...
      call @iu.task(%arg1, %2) : (index, memref<?xindex>) -> ()
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect"];
}

def LowerChecksPass : Pass<"iu-lower-checks", "::mlir::ModuleOp"> {
  let summary = "Give each iu.check its way of failing";
  let description = [{
    Lowers each `iu.check` as `on-failure` says:

    - `abort` prints the message to standard error, and aborts.
    - `assert` gives a `cf.assert`, whose message has `?` for run-time values.
    - `status` records the failure in the runtime and returns. Each caller tests
      the status and returns too. The program's own `cf.assert` does the same.

    Runs after `convert-scf-to-cf`, when one branch can leave any nest of loops.
    The pass also erases every `iu.guard`. Nothing may fold between it and the
    lowering of memrefs, or a shape that fails its check could reach a verifier.

    For example,

    ```mlir
    // --iu-lower-checks=on-failure=status
    func.func @f(%fits: i1, %i: index) {
      %ok = iu.check %fits, index "bad index {}" (%i)
      return
    }
    ```

    becomes

    ```mlir
    ...
    llvm.mlir.global private constant @iu.report.1("...bad index {}\00") ...
    func.func @f(%arg0: i1, %arg1: index) {
      ...
      cf.cond_br %arg0 weights([2000, 1]), ^bb1, ^bb2
    ^bb1:  // pred: ^bb0
      return
    ^bb2:  // pred: ^bb0
      %0 = arith.index_cast %arg1 : index to i64
      %1 = llvm.mlir.addressof @iu.report.1 : !llvm.ptr
      llvm.call @iuFailCheck(%1, %0) ...
      return
    }
    ```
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
    LLVM's x86 back end converts a `bf16` to `f32` and back in order to select
    it, or to pass it from one block to another, and the conversion back flushes
    subnormals to zero. After `iu-legalize-scalars` no arithmetic on `bf16` is
    left, so this pass replaces the type with `i16`. A function keeps its
    signature, by means of bitcasts, unless its linkage is internal and its
    address is not taken.

    For example,

    ```mlir
    llvm.func internal @f(%c: i1, %x: bf16, %y: bf16) -> bf16 {
      %chosen = llvm.select %c, %x, %y : i1, bf16
      llvm.return %chosen : bf16
    }
    ```

    becomes

    ```mlir
    llvm.func internal @f(%arg0: i1, %arg1: i16, %arg2: i16) -> i16 {
      %0 = llvm.select %arg0, %arg1, %arg2 : i1, i16
      llvm.return %0 : i16
    }
    ```
  }];
}

def ConvertToGPUPass : Pass<"convert-iu-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Move all that touches memory into gpu.launch ops";
  let description = [{
    Every memref is taken to lie in device memory. A large kernel becomes one
    launch or several, with a strategy that keeps the order of the updates to
    each position. Consecutive small ops and checks, and whole loops of them,
    become one launch of a single thread block. `iu-report-kernels` shows the
    strategy of each kernel. Indices that stay the same are sorted, and checked,
    only once.

    A scalar passes from one launch to the next in device memory. The host loads
    it only if a size, or the host's own control flow, depends on it.

    For example,

    ```mlir
    func.func @f(%x: memref<9xf32>, %y: memref<9xf32>, %i: index) {
      %v = memref.load %x[%i] : memref<9xf32>
      memref.store %v, %y[%i] : memref<9xf32>
      return
    }
    ```

    becomes one launch:

    ```mlir
    func.func @f(%arg0: memref<9xf32>, %arg1: memref<9xf32>, %arg2: index) {
      ...
      gpu.launch blocks(...) in (...) threads(...) in (...) function(@block) {
        %0 = memref.load %arg0[%arg2] : memref<9xf32>
        memref.store %0, %arg1[%arg2] : memref<9xf32>
        gpu.terminator
      }
      return
    }
    ```
  }];
  let options = [
    Option<"chip", "chip", "std::string", [{"sm_80"}],
           "The oldest chip that the code must run on">,
    Option<"grain", "grain", "int64_t", "::mlir::iu::kDefaultGrain",
           "Four times the most elements that are left to one block">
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
    Outlines the body of each `gpu.launch` into a function of NVVM ops, and
    calls the runtime's `iuCudaLaunch` in its place. The kernel's first two
    parameters point to the call's failure flag and to its failure record. A
    failed `iu.check` sets the flag, so that every later kernel exits at once,
    and writes its number and the values for its message to the record. A
    launch's `function` ends the kernel's name, and its workgroup attributions
    become globals in shared memory.

    Accesses of a static buffer of fewer than 2^31 elements get 32-bit offsets.
    The host's own loads, and its uses of globals, become calls of the runtime
    that copy from or to the device.

    For example,

    ```mlir
    func.func @f(%x: memref<f32>, %v: f32) {
      %c1 = arith.constant 1 : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
          threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
        memref.store %v, %x[] : memref<f32>
        gpu.terminator
      }
      return
    }
    ```

    becomes

    ```mlir
    ...
    func.func @f(%arg0: memref<f32>, %arg1: f32) {
      ...
      call @iuCudaLaunch(...) ...
      return
    }
    func.func @iu_kernel_0(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64,
        %arg3: !llvm.ptr) attributes {...} {
      ...
      %7 = llvm.load %arg0 : !llvm.ptr -> i64
      ...
      scf.if %8 { nvvm.exit }
      ...
      memref.store %1, %6[] : memref<f32>
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::complex::ComplexDialect",
    "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::scf::SCFDialect"];
}

def SerializeKernelsPass : Pass<"iu-serialize-kernels", "::mlir::ModuleOp"> {
  let summary = "Replace the kernels, in the LLVM dialect, by their PTX";
  let description = [{
    Compiles the kernels, which are the functions that have a block size, to PTX
    for each chip. Erases them, and whatever only they use. The new global
    `iu.kernels` holds the PTX and the messages of the kernels' checks. Math
    functions are linked from CUDA's `libdevice`.

    For example,

    ```mlir
    llvm.func @kernel()
        attributes {gpu.known_block_size = array<i32: 32, 1, 1>} {
      llvm.return
    }
    ```

    becomes

    ```mlir
    llvm.mlir.global internal constant @iu.kernels(
        "... target sm_80 ... entry kernel() ...") {addr_space = 0 : i32}
    ```
  }];
  let options = [
    ListOption<"chips", "chip", "std::string",
               "The chips to emit PTX for; sm_80 by default">
  ];
}

def PlaceResultsPass : Pass<"iu-place-results", "::mlir::ModuleOp"> {
  let summary = "Let results be computed in buffers of the caller";
  let description = [{
    Announces each allocation that a public function is sure to return. If the
    caller has lent a buffer of the right size for that result, the runtime
    then gives that buffer, and does not need to copy the result into it.

    For example,

    ```mlir
    func.func @f(%n: index) -> memref<?xf32> {
      %y = memref.alloc(%n) : memref<?xf32>
      return %y : memref<?xf32>
    }
    ```

    becomes

    ```mlir
    ...
    call @iuAnnounceResult(...
    %y = memref.alloc(%arg0) : memref<?xf32>
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect"];
}

def EmitEntryPointsPass : Pass<"iu-emit-entry-points", "::mlir::ModuleOp"> {
  let summary = "Give each public function an entry point of one fixed type";
  let description = [{
    For a bufferized public function `@f`, adds
    `void iu.entry.f(void **args, void **results)`, where each pointer leads to
    a memref descriptor or a scalar. Everything else that the module defines
    becomes private and gets the prefix `iu.internal.`, so that a function named
    `@pow` or `@free` cannot be mistaken for the C library's.

    For example,

    ```mlir
    func.func @f(%v: f32) -> f32 {
      return %v : f32
    }
    ```

    becomes

    ```mlir
    func.func @iu.entry.f(%arg0: !llvm.ptr, %arg1: !llvm.ptr) {
      ...
      %2 = llvm.load %1 : !llvm.ptr -> f32
      %3 = call @iu.internal.f(%2) : (f32) -> f32
      ...
      llvm.store %3, %5 : f32, !llvm.ptr
      return
    }
    func.func private @iu.internal.f(%arg0: f32) -> f32 ... {
      return %arg0 : f32
    }
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // INDEXEDUPDATE_CODEGEN_PASSES_TD
