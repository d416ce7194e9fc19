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
    Changes nothing. Reports an error for a rank above 128, for static extents
    whose product does not fit in 63 bits, and for regions nested more than 256
    deep. Also refuses two faults that MLIR's verifiers miss: an indexing map
    whose divisor is not a positive constant, and a reassociation that names the
    wrong axes.

    Each pipeline starts with this pass. The op verifiers do not enforce the
    limits, since later passes add axes and loops of their own.

    For example,

    ```mlir
    func.func @f(%x: tensor<2x4611686018427387904xi8>) {
      return
    }
    ```

    is refused:

    ```text
    error: expected static extents whose product is below 2^63, but found
        'tensor<2x4611686018427387904xi8>'
    ```
  }];
}

def GeneralizePass : Pass<"iu-generalize", "::mlir::ModuleOp"> {
  let summary = "Merge programs that differ only in extents and constants";
  let description = [{
    Takes a module of *samples*: nested modules that differ only in extents,
    constants and the literals of subscripts. Replaces them with one program
    that computes what each does. What differs among the samples becomes a `?`
    extent, or a further argument of the public function. Numbers that are equal
    in every sample share one. An extent of 0 or 1 is part of the structure,
    since it decides what broadcasts. Each function starts by asserting which
    extents are equal, and that none is 0. If an op's indices are known not to
    repeat, that must hold in all samples, and the op gets the flag `unique`.

    With `all`, every other extent is made dynamic, and so is every constant
    but 0, 1 and -1, unless it is in the scalar body of an op.

    For example,

    ```mlir
    module {
      func.func @f(%x: tensor<4x3xf32>) -> tensor<4x3xf32> {
        %v = arith.constant 0.25 : f32
        %y = iu.add %x[2], %v : tensor<4x3xf32>, f32
        return %y : tensor<4x3xf32>
      }
    }
    module {
      func.func @f(%x: tensor<8x3xf32>) -> tensor<8x3xf32> {
        %v = arith.constant 0.125 : f32
        %y = iu.add %x[2], %v : tensor<8x3xf32>, f32
        return %y : tensor<8x3xf32>
      }
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<?x3xf32>, %arg1: f32) -> tensor<?x3xf32> {
      ...
      cf.assert %positive, "the program was not compiled for these extents"
      %y = iu.add %arg0[2], %arg1 : tensor<?x3xf32>, f32
      return %y : tensor<?x3xf32>
    }
    ```
  }];
  let options = [
    Option<"all", "all", "bool", "false",
           "Also generalize what the samples agree on">];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::tensor::TensorDialect"];
}

def UnifyExtentsPass : Pass<"iu-unify-extents"> {
  let summary = "Use one value for dynamic extents that are known to be equal";
  let description = [{
    Replaces each `tensor.dim` by the earliest value that has that extent. Checks
    of shapes then fold, and an extent keeps no tensor alive. The pass looks
    through dense ops, reads, updates, branches and loops. Extents of two
    arguments are one if the function starts by asserting that they are equal.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32>, %ids: tensor<?xi64>) -> index {
      %c0 = arith.constant 0 : index
      %y = iu.at %x[%ids] : tensor<9xf32>[tensor<?xi64>] -> tensor<?xf32>
      %n = tensor.dim %y, %c0 : tensor<?xf32>
      return %n : index
    }
    ```

    becomes

    ```mlir
    ...
    %n = tensor.dim %arg1, %c0 : tensor<?xi64>
    ...
    return %n : index
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
}

def InlinePass : Pass<"iu-inline", "::mlir::ModuleOp"> {
  let summary = "Inline small private functions that take tensors";
  let description = [{
    Inlines each private function that takes a tensor, has one block and has up
    to 256 ops, and erases it if no use is left. Later passes can then move
    reads, fuse ops and hoist temporaries across what was a call.

    A call stays if it or its callee is marked `no_inline`, or if the callee is
    recursive, allocates, or holds an op of an unregistered dialect.

    For example,

    ```mlir
    func.func private @bump(%x: tensor<9xf32>, %v: f32) -> tensor<9xf32> {
      %y = iu.add %x[0], %v : tensor<9xf32>, f32
      return %y : tensor<9xf32>
    }
    func.func @f(%x: tensor<9xf32>, %v: f32) -> tensor<9xf32> {
      %y = call @bump(%x, %v) : (tensor<9xf32>, f32) -> tensor<9xf32>
      return %y : tensor<9xf32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<9xf32>, %arg1: f32) -> tensor<9xf32> {
      %0 = iu.add %arg0[0], %arg1 : tensor<9xf32>, f32
      return %0 : tensor<9xf32>
    }
    ```
  }];
}

def PartitionPass : Pass<"iu-partition", "::mlir::ModuleOp"> {
  let summary = "Turn a function of sharded tensors into the code of one rank";
  let description = [{
    An argument with `iu.sharded` becomes this rank's *shard*: of `P` ranks, rank
    `r` has the rows `r`, `r + P` and so on. What is computed from it row by row
    is sharded too, and a result that is gets `iu.shard`.

    A read by index becomes an `iu.fetch`. An update sends its indices and values
    to the owners of their rows, which apply them in rank order. A reduction
    along the rows merges the partial results of all ranks. Any op that needs a
    whole table on one rank is an error.

    The pass runs before `iu-autodiff`, so that the derivative of a read is the
    update of a shard. The number of ranks is that of a `shard.grid`, and is not
    known until run time.

    ```mlir
    func.func @look_up(%table: tensor<900x8xf32> {iu.sharded},
                       %ids: tensor<4xi64>) -> tensor<4x8xf32> {
      %rows = iu.at %table[%ids]
          : tensor<900x8xf32>[tensor<4xi64>] -> tensor<4x8xf32>
      return %rows : tensor<4x8xf32>
    }
    ```

    becomes

    ```mlir
    ...
    shard.grid @iu.ranks(shape = ?)
    func.func @look_up(%arg0: tensor<?x8xf32>, %arg1: tensor<4xi64>) ...
      ...
      %rows = iu.fetch %arg0[%places] from %owners : ...
      ...
    ```
  }];
  let options = [
    Option<"hasRuntime", "has-runtime", "bool", "true",
           "Whether the code will have the CPU runtime; if not, refuse ranks">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::complex::ComplexDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::scf::SCFDialect",
    "::mlir::shard::ShardDialect", "::mlir::tensor::TensorDialect"];
}

def PlanExchangesPass : Pass<"iu-plan-exchanges", "::mlir::ModuleOp"> {
  let summary = "Turn the ops that span ranks into bucketing and exchanges";
  let description = [{
    Lowers `iu.fetch`, `iu.send` and `iu.all_sum` to a stable sort by owner,
    `iu.exchange` and local reads. Ops with the same owners share that plan.

    A row that a rank reads many times travels once. So does a row of values
    that is repeated along the last axes of its indices, as the gradient of a
    bag is. A rank reads its own rows straight from its shard. Exchanges that do
    not depend on one another are merged.

    ```mlir
    func.func @total(%x: f32) -> f32 {
      %sum = iu.all_sum %x : f32
      return %sum : f32
    }
    ```

    becomes

    ```mlir
    ...
    %all = iu.exchange tag ...
    %sums = iu.cumsum %all axis 0 : tensor<?xf32>
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::complex::ComplexDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::scf::SCFDialect",
    "::mlir::shard::ShardDialect", "::mlir::tensor::TensorDialect"];
}

def SparseStepsPass : Pass<"iu-sparse-steps"> {
  let summary = "Keep the gradient of reads as a list of rows";
  let description = [{
    Finds each gradient that is zeros plus `adjoint` additions. The additions
    list their terms instead, and the terms of each row are summed. Elementwise
    ops, reductions and reads of the gradient then work on those rows. A step
    that leaves the other rows of a table as they are, such as
    `table - rate * gradient`, writes only the listed ones.

    The gradient stays dense if the list would cost more, or if any user needs
    all of it, as `iu.stop_gradient` does. Shapes are unified first, as in
    `iu-simplify`.

    ```mlir
    !table = tensor<900xf32>
    func.func @step(%table: !table, %i: index, %g: f32) -> !table {
      %zeros = arith.constant dense<0.0> : !table
      %gradient = iu.add %zeros[%i], %g adjoint : !table[index], f32
      %new = linalg.sub ins(%table, %gradient : !table, !table)
                        outs(%table : !table) -> !table
      return %new : !table
    }
    ```

    becomes

    ```mlir
    ...
    %stepped = linalg.generic ...
    %new = iu.set %arg0[%keys], %stepped oob(unchecked) unique absolute : ...
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::complex::ComplexDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def EraseStopGradientsPass : Pass<"iu-erase-stop-gradients"> {
  let summary = "Replace each iu.stop_gradient by its operand";
  let description = [{
    The op matters only to `iu-autodiff` and `iu-sparse-steps`. After them it
    would just hide a read's or an update's operand from `iu-simplify`.

    ```mlir
    func.func @f(%x: tensor<3xf32>) -> tensor<3xf32> {
      %y = iu.stop_gradient %x : tensor<3xf32>
      return %y : tensor<3xf32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<3xf32>) -> tensor<3xf32> {
      return %arg0 : tensor<3xf32>
    }
    ```
  }];
}

def SimplifyPass : Pass<"iu-simplify"> {
  let summary = "Rewrite reads and updates into cheaper ones";
  let description = [{
    Applies these rules, written in NumPy's notation:

    - `x.at[s].set(v)[s]` becomes `v`.
    - `x.at[s].add(v).at[s].set(w)` becomes `x.at[s].set(w)`, as it does for any
      other first update. Two integer additions at `s` become one.
    - `x.at[s].set(f(x[s]))`, for an elementwise `f`, becomes an `iu.apply`.
    - `x[arange(2, 8, 2)]` becomes the slice `x[2:7:2]`.
    - A read of a whole tensor becomes that tensor or a reshape of it, and an
      update of a whole tensor becomes a `linalg` op.

    A rule applies only if the result is the same whatever indices repeat or are
    dropped, and is rounded in the same way.

    A `select` between a tensor and its update would need a copy, so it becomes
    an `scf.if` with the update in one branch. If the condition depends on the
    updated tensor, the update stays in front and saves the elements that it
    overwrites, and the other branch restores them.

    So that the rules can compare SSA values, the pass first merges equal
    reshapes of a tensor, and points each `tensor.dim` at the earliest tensor of
    that shape.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32>, %v: f32, %w: f32) -> tensor<9xf32> {
      %ids = arith.constant dense<[2, 4, 6]> : tensor<3xi64>
      %y = iu.add %x[%ids], %v : tensor<9xf32>[tensor<3xi64>], f32
      %z = iu.set %y[%ids], %w : tensor<9xf32>[tensor<3xi64>], f32
      return %z : tensor<9xf32>
    }
    ```

    becomes one write of a slice:

    ```mlir
    func.func @f(%arg0: tensor<9xf32>, %arg1: f32, %arg2: f32) ... {
      ...
      %0 = iu.set %arg0[2:7:2], %arg2 : tensor<9xf32>, f32
      return %0 : tensor<9xf32>
    }
    ```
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
    An update must copy its tensor if the old elements are read later. This pass
    moves such reads above the update, where they cost only what they select. A
    read that leaves a branch or a loop is put in an `scf.if`, so that it runs
    only if it would have run before. If the tensor is also the value or an
    index of its own update, the update gets a saved copy of it as that operand.

    The reads stay if any of them cannot move, or if keeping their results would
    cost more than the copy and the update is not marked `inplace`. Runs before
    `iu-normalize`.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32> {iu.donate}, %v: f32)
        -> (tensor<9xf32>, f32) {
      %y = iu.set %x[0], %v : tensor<9xf32>, f32
      %old = iu.at %x[0] : tensor<9xf32> -> f32
      return %y, %old : tensor<9xf32>, f32
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<9xf32> {iu.donate}, %arg1: f32)
        -> (tensor<9xf32>, f32) {
      %0 = iu.at %arg0[0] : tensor<9xf32> -> f32
      %1 = iu.set %arg0[0], %arg1 : tensor<9xf32>, f32
      return %1, %0 : tensor<9xf32>, f32
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::tensor::TensorDialect", "::mlir::ub::UBDialect"];
}

def CanonicalizePass : Pass<"iu-canonicalize"> {
  let summary = "Canonicalize, without the patterns that would do harm";
  let description = [{
    Like MLIR's `canonicalize`, but

    - keeps `truncf(sitofp(x))` and `truncf(uitofp(x))`, which round twice;
    - keeps the `tensor.cast` of a loop's init, since the loop may change an
      extent that was static before it;
    - keeps a branch that only chooses between tensors. As selects, two tensors
      that are swapped would seem to alias;
    - finds the equal carries of a loop, and the equal results of a branch, in
      time that is linear in their number.

    For example,

    ```mlir
    func.func @f(%x: i32) -> f16 {
      %zero = arith.constant 0 : i32
      %sum = arith.addi %x, %zero : i32
      %wide = arith.sitofp %sum : i32 to f32
      %narrow = arith.truncf %wide : f32 to f16
      return %narrow : f16
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: i32) -> f16 {
      %0 = arith.sitofp %arg0 : i32 to f32
      %1 = arith.truncf %0 : f32 to f16
      return %1 : f16
    }
    ```
  }];
  let options = [
    Option<"isBufferized", "bufferized", "bool", "false",
           "The program has no tensors, so a branch may become selects">
  ];
}

def FusePass : Pass<"iu-fuse", "::mlir::ModuleOp"> {
  let summary = "Compute the elements of parallel linalg ops where they are read";
  let description = [{
    After `iu-normalize`, reads, elementwise ops, casts and broadcasts are all
    parallel `linalg` ops. This pass inlines the body of such a producer into
    the updates, checks, compactions and `linalg` ops that read its result, so
    that the result needs no buffer. A producer stays if recomputing its
    elements would cost more than storing them, or if keeping its inputs alive
    would raise the peak of memory. A large result that is stored reuses the
    buffer of a temporary input that has no later use. Bounds checks that scan
    the same indices after fusion are merged.

    An elementwise op that is the only user of an `iu.contract` moves into that
    op's `finish` region.

    Fusion never adds a copy. A read of `x` is fused into an update of `x` only
    if each element is read before it is written. If the two are slices a fixed
    distance apart, the pass picks the loop's direction, as `memmove` does.

    For an elementwise `f` and an argument `x` that is not donated,
    `f(x.at[s].set(v))` becomes `f(x).at[s].set(f(v))`, which need not copy `x`.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32>, %i: index) -> f32 {
      %empty = tensor.empty() : tensor<9xf32>
      %all = linalg.exp ins(%x : tensor<9xf32>)
          outs(%empty : tensor<9xf32>) -> tensor<9xf32>
      %one = tensor.extract %all[%i] : tensor<9xf32>
      return %one : f32
    }
    ```

    becomes code that computes only the element that is read:

    ```mlir
    func.func @f(%arg0: tensor<9xf32>, %arg1: index) -> f32 {
      %extracted = tensor.extract %arg0[%arg1] : tensor<9xf32>
      %0 = math.exp %extracted : f32
      return %0 : f32
    }
    ```
  }];
  let options = [
    Option<"orderLoops", "order-loops", "bool", "true",
           "Allow updates that must run in one direction">,
    Option<"tileExtent", "tile-extent", "int64_t", "384",
           "How many rows or columns of a matrix product share a packed factor">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def ExpandOrderingPass : Pass<"iu-expand-ordering"> {
  let summary = "Rewrite the ops that sort, search and group into kernels";
  let description = [{
    `iu.argsort` becomes an `iu.order` of unsigned keys, which keeps only the
    positions that are read. `iu.searchsorted` becomes a binary search for each
    value. `iu.unique` becomes a sort and a running count or, for integers in a
    narrow range, a bitmap. `iu.repeat` becomes two running sums.

    First, each read or update gets the flags that follow from where its indices
    come from: `unique`, `sorted`, `absolute` and `oob(unchecked)`.

    For example,

    ```mlir
    func.func @f(%x: tensor<99xi32>) -> tensor<5xi64> {
      %order = iu.argsort %x axis 0 unsigned : tensor<99xi32>
      %least = iu.at %order[:5] : tensor<99xi64> -> tensor<5xi64>
      return %least : tensor<5xi64>
    }
    ```

    becomes

    ```mlir
    ...
    %1 = iu.order %0 over(%c99) keep 5 : tensor<99xi64> -> tensor<99xi64> {
    ^bb0(%arg1: index):
      %extracted = tensor.extract %arg0[%arg1] : tensor<99xi32>
      ...
      iu.yield %extracted : i32
    }
    ...
    ```
  }];
  let options = [
    Option<"useLibrary", "use-library", "bool", "true",
           "Leave sorting to the runtime's library; otherwise build merge sorts">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"];
}

def NormalizePass : Pass<"iu-normalize"> {
  let summary = "Resolve subscripts into linalg and the core ops";
  let description = [{
    Turns NumPy's index rules into arithmetic, so that no later pass needs to
    know them: negative indices, `oob` modes, masks and broadcasting. A read of
    one element becomes a `tensor.extract`. A read that only picks elements with
    a mask becomes an `iu.compact`, and any other a `linalg.generic`. An update
    becomes an `iu.scatter`; with `acc(f32)`, it first becomes a read, an update
    of an `f32` temporary and a `set`. `iu.cumsum` and `iu.cumulate` become an
    `iu.scan`, or a loop if the region can fail. `iu.stop_gradient` becomes its
    operand.

    Whatever can fail is tested first, by `iu.check`, so an update that fails
    has written nothing. An index whose range shows it to be in bounds is not
    checked.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32>, %i: index, %v: f32) -> tensor<9xf32> {
      %y = iu.add %x[%i], %v absolute : tensor<9xf32>[index], f32
      return %y : tensor<9xf32>
    }
    ```

    becomes

    ```mlir
    ...
    %0 = arith.cmpi ult, %arg1, %c9 : index
    %1 = iu.check %0, index "index {} is out of bounds ..." (%arg1, %c9)
    ...
    %2 = iu.scatter %arg0 over() index_loops [] : ... {
      ...
      iu.combine [%arg1] if(%1) {
      ^bb0(%arg3: f32):
        %3 = arith.addf %arg3, %arg2 : f32
        iu.yield %3 : f32
      }
    }
    ...
    ```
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

def CancelTransposesPass : Pass<"iu-cancel-transposes"> {
  let summary = "Update a tensor itself, instead of its transpose";
  let description = [{
    Where a tensor is transposed, updated and transposed back, the updates are
    made to the tensor itself, at permuted positions. They then cost what they
    touch. The updates may be in branches. Other users of a transposed version
    get a `linalg.transpose` of their own, which `iu-fuse` can remove. An update
    moves below the reads of the old tensor where it can.

    Runs after `iu-normalize`.

    For example,

    ```mlir
    func.func @f(%x: tensor<4x9xf32>, %empty: tensor<9x4xf32>, %i: index,
                 %n: index, %v: f32) -> tensor<4x9xf32> {
      %t = linalg.transpose ins(%x : tensor<4x9xf32>)
          outs(%empty : tensor<9x4xf32>) permutation = [1, 0]
      %u = iu.scatter %t over(%n) index_loops []
          : tensor<9x4xf32> -> tensor<9x4xf32> {
      ^bb0(%j: index):
        iu.combine [%i, %j] {
        ^bb0(%old: f32):
          iu.yield %v : f32
        }
      }
      %y = linalg.transpose ins(%u : tensor<9x4xf32>)
          outs(%x : tensor<4x9xf32>) permutation = [1, 0]
      return %y : tensor<4x9xf32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<4x9xf32>, %arg1: tensor<9x4xf32>, %arg2: index,
                 %arg3: index, %arg4: f32) -> tensor<4x9xf32> {
      %0 = iu.scatter %arg0 over(%arg3) index_loops [] ...
      ^bb0(%arg5: index):
        iu.combine [%arg5, %arg2] {
        ...
      return %0 : tensor<4x9xf32>
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
}

def ExpandDenseOpsPass : Pass<"iu-expand-dense-ops"> {
  let summary = "Rewrite the ops on tensors that upstream cannot bufferize";
  let description = [{
    Elementwise ops on tensors, and `tensor.bitcast`, become `linalg.generic`.
    `linalg.softmax`, `linalg.pack` and `linalg.unpack` are decomposed into
    simpler ops. The shape operand of `tensor.reshape` is cast to `index`,
    unless its elements are 64 bits wide already. An `arith.select` with a
    scalar condition stays, since the shapes of its two tensors may differ.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32>) -> tensor<9xf32> {
      %y = math.exp %x : tensor<9xf32>
      return %y : tensor<9xf32>
    }
    ```

    becomes

    ```mlir
    ...
    %0 = linalg.generic {...} ins(%arg0 : tensor<9xf32>) outs(...) {
    ^bb0(%in: f32, %out: f32):
      %1 = math.exp %in : f32
      linalg.yield %1 : f32
    } -> tensor<9xf32>
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect"];
}

def BatchPass : Pass<"iu-batch", "::mlir::ModuleOp"> {
  let summary = "Expand iu.vmap into ops on whole batches";
  let description = [{
    Replaces each `iu.vmap` with the ops of its function, on whole batches. An
    op that uses no batched value stays as it is, and a read or an update stays
    one op. A loop or a branch with a batched condition runs on the rows that
    reach it. A derivative of a function becomes that of a batched copy.

    It is an error if the extent of a result would differ from row to row.

    For example,

    ```mlir
    func.func private @row(%x: tensor<9xf32>, %i: i64, %v: f32) -> tensor<9xf32> {
      %y = iu.add %x[%i], %v : tensor<9xf32>[i64], f32
      return %y : tensor<9xf32>
    }
    func.func @f(%x: tensor<4x9xf32>, %i: tensor<4xi64>, %v: f32) -> tensor<4x9xf32> {
      %y = iu.vmap @row(%x, %i, %v) batched [0, 1]
          : (tensor<4x9xf32>, tensor<4xi64>, f32) -> tensor<4x9xf32>
      return %y : tensor<4x9xf32>
    }
    ```

    becomes

    ```mlir
    ...
    %rows = linalg.generic ... outs(... : tensor<4xi64>) {
      ...
    } -> tensor<4xi64>
    %y = iu.add %arg0[%rows, %arg1], %arg2 unique
        : tensor<4x9xf32>[tensor<4xi64>, tensor<4xi64>], f32
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::complex::ComplexDialect", "::mlir::func::FuncDialect",
    "::mlir::iu::IUDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"];
}

def WidenIntegersPass : Pass<"iu-widen-integers"> {
  let summary = "Widen the narrow integers that upstream would fold wrongly";
  let description = [{
    Works around two faults in MLIR's folding of integers narrower than 64 bits.

    - MLIR folds a cast from `index` to such an integer and back, as if it lost
      no bits. An access could then use another index than the one that was
      checked. This pass casts to `i64` and truncates.
    - MLIR takes an `scf.for` to have no iterations if the distance between its
      bounds overflows their type. This pass makes the loop count in `i64`.

    For example,

    ```mlir
    func.func @f(%i: index) -> i32 {
      %narrow = arith.index_cast %i : index to i32
      return %narrow : i32
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: index) -> i32 {
      %0 = arith.index_cast %arg0 : index to i64
      %1 = arith.trunci %0 : i64 to i32
      return %1 : i32
    }
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ExpandComplexPass : Pass<"iu-expand-complex"> {
  let summary = "Expand the complex ops that upstream would get wrong";
  let description = [{
    MLIR folds the complex `(a + b) - b`, `a + 0`, `a * 1` and `log(exp(a))` to
    `a`, which ignores rounding, signed zeros, infinities and branch cuts. So
    this pass rewrites complex ops as real arithmetic before anything folds.

    - Sums, differences, products, quotients and powers get NumPy's formulas.
    - `abs`, `cos`, `exp`, `log`, `sin`, `sqrt`, `tan` and `tanh` get formulas
      that keep both parts accurate over the whole range, and that have the
      special values of Annex G of C99.
    - `complex.angle` and `math.atan2` never take the `atan2` of two zeros,
      which MLIR folds to NaN. They use another point with the same angle.

    For example,

    ```mlir
    func.func @f(%a: complex<f32>, %b: complex<f32>) -> complex<f32> {
      %sum = complex.add %a, %b : complex<f32>
      return %sum : complex<f32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: complex<f32>, %arg1: complex<f32>) -> complex<f32> {
      %0 = complex.re %arg0 : complex<f32>
      %1 = complex.im %arg0 : complex<f32>
      %2 = complex.re %arg1 : complex<f32>
      %3 = complex.im %arg1 : complex<f32>
      %4 = arith.addf %0, %2 : f32
      %5 = arith.addf %1, %3 : f32
      %6 = complex.create %4, %5 : complex<f32>
      return %6 : complex<f32>
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
}

def WidenSumsPass : Pass<"iu-widen-sums"> {
  let summary = "Fix the order and the precision of each dense float sum";
  let description = [{
    A plain loop loses accuracy as its sum grows: in `f32`, a sum of ones stops
    at 2^24. It also leaves no room for vectors or threads. This pass replaces
    each `linalg` op that only adds floats to its result:

    - A matrix product becomes an `iu.contract`, in `f32` or `f64`.
    - A matrix times a vector of up to 65,536 terms becomes an `iu.fold` of 16
      lanes, in its element type.
    - Any other sum becomes an `iu.fold` whose state is an `f64`. A sum of `f64`
      gets a second `f64`, which collects the rounding errors of the first. The
      fold has 16 lanes if the last loop is reduced, and otherwise one.

    A sum of at most 7 terms is unrolled into a parallel `linalg` op, with the
    same arithmetic. If a result's position is not a choice of loops, as in
    `y[i + j]`, the op stays, and is only widened.

    For example,

    ```mlir
    func.func @f(%x: tensor<99xf32>, %init: tensor<f32>) -> tensor<f32> {
      %sum = linalg.reduce { arith.addf } ins(%x : tensor<99xf32>)
          outs(%init : tensor<f32>) dimensions = [0]
      return %sum : tensor<f32>
    }
    ```

    becomes

    ```mlir
    ...
    %sum = iu.fold %arg1 over(%c99...) along [0] lanes 16
        : tensor<f32> -> tensor<f32> {
    ^bb0(%arg2: index):
      %x = tensor.extract %arg0[%arg2] : tensor<99xf32>
      %term = arith.extf %x : f32 to f64
      ...
      iu.accumulate %term : f64 neutral [-0.000000e+00] merge {...} finish {
        ...
        %rounded = arith.truncf %total : f64 to f32
        iu.yield %rounded : f32
      }
    }
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::tensor::TensorDialect"];
}

def FormFoldsPass : Pass<"iu-form-folds"> {
  let summary = "Turn linalg reductions whose order cannot matter into folds";
  let description = [{
    Replaces a reduction by an integer sum or product, a bitwise op, a minimum
    or a maximum with an `iu.fold` that may merge in any order. So it does with
    a search for the position of the first best element, in the form that
    `argmax` and `argmin` have in Python and in TOSA's lowering. A reduction of
    at most 7 terms is unrolled into a parallel `linalg` op.

    For example,

    ```mlir
    func.func @f(%x: tensor<99xi32>, %init: tensor<i32>) -> tensor<i32> {
      %most = linalg.reduce { arith.maxsi } ins(%x : tensor<99xi32>)
          outs(%init : tensor<i32>) dimensions = [0]
      return %most : tensor<i32>
    }
    ```

    becomes

    ```mlir
    ...
    %most = iu.fold %arg1 over(%c99...) along [0] : tensor<i32> -> tensor<i32> {
    ^bb0(%arg2: index):
      %x = tensor.extract %arg0[%arg2] : tensor<99xi32>
      ...
      iu.accumulate %x : i32 neutral [-2147483648 : i32] merge {...}
          finish {...}
    }
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def BoxScalarsPass : Pass<"iu-box-scalars", "::mlir::ModuleOp"> {
  let summary = "Pass scalars to and from public functions as tensors";
  let description = [{
    Code for CUDA takes and returns a scalar on the host, so a call waits for
    the GPU to fetch one. This pass turns the chosen arguments and results into
    tensors of rank 0, which stay on the GPU. It leaves tensors as they are. No
    pipeline runs it, since it changes a function's type.

    For example,

    ```mlir
    // --iu-box-scalars="arguments=0 results=0"
    func.func @f(%x: f32) -> f32 {
      %y = arith.negf %x : f32
      return %y : f32
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<f32>) -> tensor<f32> {
      %x = tensor.extract %arg0[] : tensor<f32>
      %y = arith.negf %x : f32
      %boxed = tensor.from_elements %y : tensor<f32>
      return %boxed : tensor<f32>
    }
    ```
  }];
  let options = [
    ListOption<"arguments", "arguments", "unsigned",
               "The numbers of the arguments to box">,
    ListOption<"results", "results", "unsigned",
               "The numbers of the results to box">
  ];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

def SplitReductionsPass : Pass<"iu-split-reductions"> {
  let summary = "Reduce many terms to few results in a tree";
  let description = [{
    A back end that gives each result of a reduction one thread has little to
    run at once if the results are few. This pass splits a `linalg` reduction of
    over 1024 terms into a tree. One op reduces about 256 terms to each of many
    partial results, and the next combines those, in the same way if they are
    still many. The partial sums of floats are as wide as those of
    `iu-widen-sums`. The order of the terms depends only on the values of the
    extents, static or not.

    Sums, products, minima, maxima, `and` and `or` are split. An op stays whole
    if it has 65536 results or more. Run `iu-check-dense-ops` first.

    For example,

    ```mlir
    func.func @f(%x: tensor<2048xi32>, %init: tensor<i32>) -> tensor<i32> {
      %sum = linalg.reduce { arith.addi } ins(%x : tensor<2048xi32>)
          outs(%init : tensor<i32>) dimensions = [0]
      return %sum : tensor<i32>
    }
    ```

    becomes an op that gives 8 partial sums, and the ops that add those:

    ```mlir
    ...
    %parts = linalg.generic {..., iterator_types = ["parallel", "reduction"]}
        ins(...) outs(%neutral : tensor<8xi32>) {
      ...
      %term = tensor.extract %arg0[%i] : tensor<2048xi32>
      ...
    } -> tensor<8xi32>
    ...
    %sum = linalg.generic ... outs(%arg1 : tensor<i32>) {
      ...
    } -> tensor<i32>
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def CheckDenseOpsPass : Pass<"iu-check-dense-ops"> {
  let summary = "Check the shapes and indices that upstream ops take on trust";
  let description = [{
    Puts an `iu.check` before each op whose behaviour MLIR leaves undefined for
    some operands, so that the call fails instead. The checks catch

    - `?` extents of a `linalg` op or a `tensor.concat` that disagree;
    - a cast or a reshape to a shape that does not fit the tensor;
    - negative padding;
    - a `tensor.dim`, `tensor.extract`, `tensor.insert` or slice that is out of
      bounds;
    - an `scf.for` whose step is not positive, or whose bounds lie 2^63 or more
      apart. Unsigned loops and small constant steps are not checked.

    The body of a `linalg` op or a `tensor.generate` gets no checks, since a
    body that can fail cannot run on several threads.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32>, %i: index) -> f32 {
      %v = tensor.extract %x[%i] : tensor<9xf32>
      return %v : f32
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<9xf32>, %arg1: index) -> f32 {
      %c9 = arith.constant 9 : index
      %0 = arith.cmpi ult, %arg1, %c9 : index
      %1 = iu.check %0, index "index {} is out of bounds ..." (%arg1, %c9)
      %extracted = tensor.extract %arg0[%arg1] : tensor<9xf32>
      return %extracted : f32
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::tensor::TensorDialect"];
}

def CheckDivisionsPass : Pass<"iu-check-divisions"> {
  let summary = "Fail the call if an integer division would trap";
  let description = [{
    Puts an `iu.check` before each `arith` division or remainder whose divisor
    may be zero, and before each signed division that may overflow. `math.ipowi`
    counts as a division if its exponent may be negative. No check is needed if
    a constant, a `select`, a maximum or an enclosing `scf.if` rules out the bad
    values. Where it would trap, the op is also made to divide by 1, so that it
    is harmless if it is moved above its check.

    The divisions in a `linalg` op or a `tensor.generate` are checked by an
    `iu.reduce` in front of that op, so that it can still run in parallel. A
    division that depends on the running value of a reduction, or on control
    flow, is checked in the body. Run `iu-check-dense-ops` first.

    For example,

    ```mlir
    func.func @f(%a: i32, %b: i32) -> i32 {
      %q = arith.divui %a, %b : i32
      return %q : i32
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: i32, %arg1: i32) -> i32 {
      ...
      %0 = arith.cmpi eq, %arg1, %c0_i32 : i32
      %c1_i32 = arith.constant 1 : i32
      %1 = arith.select %0, %c1_i32, %arg1 : i32
      ...
      %2 = arith.xori %0, %true : i1
      %3 = iu.check %2, value "integer division by zero"
      ...
      %4 = arith.divui %arg0, %1 : i32
      return %4 : i32
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect",
    "::mlir::vector::VectorDialect"];
}

def HoistChecksPass : Pass<"iu-hoist-checks"> {
  let summary = "Run what can fail before the one update of a donated argument";
  let description = [{
    A call that fails should leave a donated argument as it was. For an argument
    that is updated once, outside any loop, this pass puts each later op that
    has an effect, such as `iu.check`, before the update. The update moves down
    if that keeps no temporary alive. Otherwise the op moves up, with the ops
    that it depends on. An op that needs the updated elements stays behind.

    Runs after `iu-normalize`, and after canonicalization has replaced the
    extents of an updated tensor with those of the original.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32> {iu.donate}, %v: f32, %ok: i1)
        -> tensor<9xf32> {
      %y = linalg.fill ins(%v : f32) outs(%x : tensor<9xf32>) -> tensor<9xf32>
      cf.assert %ok, "failed"
      return %y : tensor<9xf32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<9xf32> {iu.donate}, %arg1: f32, %arg2: i1)
        -> tensor<9xf32> {
      cf.assert %arg2, "failed"
      %0 = linalg.fill ins(%arg1 : f32) outs(%arg0 : tensor<9xf32>) ...
      return %0 : tensor<9xf32>
    }
    ```
  }];
}

def OneShotBufferizePass : Pass<"iu-one-shot-bufferize", "::mlir::ModuleOp"> {
  let summary = "Run One-Shot Bufferize, writing only donated arguments";
  let description = [{
    Bufferizes whole functions to memrefs of identity layout, by these rules:

    - An argument of a public function is written only if it has `iu.donate`.
    - If the old value of a donated argument is read after an update, the update
      keeps the argument's buffer, and the old value is the copy.
    - No two results of a function share a buffer.
    - A tensor whose elements are all one number is filled again, not copied.
    - It is an error if an update marked `inplace` needs a copy.
    - A result of a public function that is newly allocated or donated is marked
      `iu.not_borrowed`, which tells `iu-deallocate` not to clone it.

    The copies are chosen by this project's in-place analysis, not by
    One-Shot's. It takes about linear time, and lets a loop swap the tensors
    that it carries.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32> {iu.donate}, %y: tensor<9xf32>,
                 %i: index, %v: f32) -> (tensor<9xf32>, tensor<9xf32>) {
      %0 = tensor.insert %v into %x[%i] : tensor<9xf32>
      %1 = tensor.insert %v into %y[%i] : tensor<9xf32>
      return %0, %1 : tensor<9xf32>, tensor<9xf32>
    }
    ```

    becomes a function that writes `%x` in place, and copies `%y`:

    ```mlir
    func.func @f(%arg0: memref<9xf32> {iu.donate}, %arg1: memref<9xf32>,
                 %arg2: index, %arg3: f32) -> (...) {
      memref.store %arg3, %arg0[%arg2] : memref<9xf32>
      %alloc = memref.alloc() {alignment = 64 : i64} : memref<9xf32>
      memref.copy %arg1, %alloc : memref<9xf32> to memref<9xf32>
      memref.store %arg3, %alloc[%arg2] : memref<9xf32>
      return %arg0, %alloc : memref<9xf32>, memref<9xf32>
    }
    ```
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

def ApplyLayoutsPass : Pass<"iu-apply-layouts", "::mlir::ModuleOp"> {
  let summary = "Give arguments the strides that `iu.layout` states";
  let description = [{
    An argument of a public function that has `iu.layout` becomes a memref of
    that layout. So do its views, the arguments of the functions that it is
    passed to, and a result that is the donated argument. Reads and updates
    through a reshape get positions in the argument.

    The function starts by copying the argument to row-major order instead, if

    - some op needs that order, as a loop does that carries the argument in one
      iteration and another buffer in the next;
    - or the rows of the argument are not contiguous, and the function reads so
      many elements that the copy repays itself. A broadcast is exempt.

    Runs between `iu-one-shot-bufferize` and `iu-deallocate`. No pass on tensors
    looks at a layout, so results have the same bits under every layout.

    For example,

    ```mlir
    func.func @f(%x: memref<8x9xf32> {iu.donate, iu.layout = strided<[1, ?]>},
                 %i: index, %v: f32) -> memref<8x9xf32> {
      memref.store %v, %x[%i, %i] : memref<8x9xf32>
      return %x : memref<8x9xf32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: memref<8x9xf32, strided<[1, ?]>> {iu.donate},
                 %arg1: index, %arg2: f32) -> memref<8x9xf32, strided<[1, ?]>> {
      memref.store %arg2, %arg0[%arg1, %arg1] : memref<8x9xf32, strided<[1, ?]>>
      return %arg0 : memref<8x9xf32, strided<[1, ?]>>
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect"];
}

def DeallocatePass : Pass<"iu-deallocate", "::mlir::ModuleOp"> {
  let summary = "Free buffers, without cloning results that are donated";
  let description = [{
    Moves allocations out of loops where their size has a bound, runs MLIR's
    ownership-based deallocation, and moves each `memref.dealloc` from the end
    of its block to the buffer's last use. Where a value may be one of several
    buffers, their addresses are compared at run time, but only with those of
    the values that the same allocation can reach. So the independent carries of
    a loop are freed independently.

    MLIR gives the caller ownership of every result, and so clones a result that
    is an argument. This pass makes no such clone in a private function, or of a
    donated argument. The caller of a public function must therefore free each
    result, unless it has the address of an argument that the caller donated.
    A result marked `iu.not_borrowed` is never cloned, and loses the mark.

    For example,

    ```mlir
    func.func @f(%x: memref<9xf32> {iu.donate}, %i: index, %v: f32)
        -> memref<9xf32> {
      %temporary = memref.alloc() : memref<9xf32>
      memref.copy %x, %temporary : memref<9xf32> to memref<9xf32>
      memref.store %v, %x[%i] : memref<9xf32>
      return %x : memref<9xf32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: memref<9xf32> {iu.donate}, %arg1: index, %arg2: f32)
        -> memref<9xf32> {
      %alloc = memref.alloc() : memref<9xf32>
      memref.copy %arg0, %alloc : memref<9xf32> to memref<9xf32>
      memref.dealloc %alloc : memref<9xf32>
      memref.store %arg2, %arg0[%arg1] : memref<9xf32>
      return %arg0 : memref<9xf32>
    }
    ```
  }];
  let options = [
    Option<"cloneResults", "clone-results", "bool", "true",
           "Clone a result that is a constant or an argument that is not "
           "donated; if false, the caller does">
  ];
}

#endif // INDEXEDUPDATE_TRANSFORMS_PASSES_TD
