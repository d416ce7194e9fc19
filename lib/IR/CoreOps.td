//===- CoreOps.td - The ops that lowering goes through --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Users do not write these ops. They exist between `iu-normalize` and the end
// of a pipeline, and may change from one release to the next.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_COREOPS_TD
#define INDEXEDUPDATE_LIB_IR_COREOPS_TD

include "IR/CoreEnums.td"
include "IR/KernelOpInterface.td"
include "IndexedUpdate/IR/Attributes.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/ViewLikeInterface.td"

//===----------------------------------------------------------------------===//
// Failure
//===----------------------------------------------------------------------===//

def IU_CheckOp : IU_Op<"check", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the call unless a condition holds";
  let description = [{
    The failure is reported at the op's location, with each `{}` in the message
    replaced by the next of the format arguments.

    The result is a *witness*: it is true whenever execution goes on, but only
    after the check is lowered does any pass know that. An op that is safe only
    after the check uses the witness, and so cannot be moved above it.

    ```mlir
    %ok = iu.check %fits, index "index {} is out of bounds" (%i)
    ```
  }];

  let arguments = (ins
    I1:$condition, IU_FailureKind:$kind, StrAttr:$message,
    Variadic<Index>:$format_args);
  let results = (outs I1:$witness);

  let assemblyFormat =
    "$condition `,` $kind $message (` ` `(` $format_args^ `)`)? attr-dict";
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;

  let extraClassDeclaration = [{
    /// Returns the location and the message, with `formatText` applied to the
    /// fixed text and `formatValue` in the place of each `{}`.
    std::string formatReport(function_ref<std::string(StringRef)> formatText,
                             function_ref<std::string(Value)> formatValue);
  }];
}

def IU_GuardOp : IU_Op<"guard", [
    AllTypesMatch<["source", "result"]>, Pure, ViewLikeOpInterface]> {
  let summary = "Makes a value depend on a witness";
  let description = [{
    Returns its operand. Uses of the result cannot move above the checks that
    give the witness, and folding cannot look through the op: a shape that fails
    a check at run time never reaches a verifier.

    ```mlir
    %position = iu.guard %i if %ok : index
    ```
  }];

  let arguments = (ins AnyTypeOf<[Index, AnyShaped]>:$source, I1:$witness);
  let results = (outs AnyTypeOf<[Index, AnyShaped]>:$result);

  let assemblyFormat = "$source `if` $witness attr-dict `:` type($source)";
  let hasFolder = 1;

  let extraClassDeclaration = [{
    Value getViewSource() { return getSource(); }
  }];
}

def IU_Coordinates
    : AnyTypeOf<[Index, I32, FixedVectorOfRankAndType<[1], [Index, I32]>]>;

def IU_ConfineIndexOp : IU_Op<"confine_index", [AllTypesMatch<["source", "result"]>]> {
  let summary = "Replaces an out-of-bounds coordinate with 0, and sets a flag";
  let description = [{
    Returns its operand if that is at least 0 and below `size`. Otherwise sets
    `flag` to 1 and returns 0. Many threads may share a flag, and a kernel may
    repeat this op as it would a read. On a vector it works lane by lane.
    The operand's type must be wide enough for `size`.

    ```mlir
    %position = iu.confine_index %i to %n else %flag : index, memref<i32>
    ```
  }];

  let arguments = (ins
    IU_Coordinates:$source, Index:$size,
    Arg<MemRefRankOf<[I32], [0]>, "", [MemWrite]>:$flag);
  let results = (outs IU_Coordinates:$result);

  let assemblyFormat = [{
    $source `to` $size `else` $flag attr-dict `:` type($source) `,` type($flag)
  }];
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

class IU_KernelOp<string mnemonic, list<Trait> traits = []>
    : IU_Op<mnemonic, [IU_KernelOpInterface, RecursiveMemoryEffects] # traits> {
  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
}

// A kernel that writes into a tensor, giving a result, or into a memref.
class IU_DestinationKernelOp<string mnemonic>
    : IU_KernelOp<mnemonic, [
        DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
        DestinationStyleOpInterface]> {
  let results = (outs Optional<AnyRankedTensor>:$result);

  code destinationDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getDestMutable(); }
  }];
  let extraClassDeclaration = destinationDeclaration;
  let extraClassDefinition = [{
    void $cppClass::getEffects(
        SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
      getDestinationEffects(getDestMutable(), effects);
    }
  }];
}

def IU_RankedShaped : AnyTypeOf<[AnyRankedTensor, AnyMemRef], "",
                                "::mlir::ShapedType">;

def IU_ScatterOp : IU_DestinationKernelOp<"scatter"> {
  let summary = "Combines values into computed positions, in row-major order";
  let description = [{
    Every update becomes this op. Its body ends in `iu.combine`.

    Two points can reach the same position only if they differ in nothing but
    the `index_loops`. The other loops are *window* loops: they may run in any
    order, or at once. With the flag `unique`, so may the index loops. With
    `sorted`, points that reach one position are adjacent in them.

    The iterations of an `ordered_loop`, which is a window loop, must run one
    after another. The body may then read elements of the destination that later
    iterations overwrite.

    ```mlir
    %y = iu.scatter %x over(%n, %c64) index_loops [0]
        : tensor<?x64xf32> -> tensor<?x64xf32> {
    ^bb0(%i: index, %j: index):
      %row = tensor.extract %rows[%i] : tensor<?xindex>
      %value = tensor.extract %g[%i, %j] : tensor<?x64xf32>
      iu.combine [%row, %j] {
      ^bb0(%old: f32):
        %sum = arith.addf %old, %value : f32
        iu.yield %sum : f32
      }
    }
    ```
  }];

  let arguments = (ins
    IU_RankedShaped:$dest, Variadic<Index>:$extents,
    DenseI64ArrayAttr:$index_loops, IU_DefaultedFlagsAttr:$flags,
    OptionalAttr<I64Attr>:$ordered_loop);

  let builders = [
    OpBuilder<(ins "Type":$result, "Value":$dest, "ValueRange":$extents,
      "ArrayRef<int64_t>":$indexLoops, CArg<"Flags", "Flags::None">:$flags), [{
      build($_builder, $_state, result, dest, extents, indexLoops, flags,
            IntegerAttr());
    }]>
  ];

  let assemblyFormat = [{
    $dest `over` `(` $extents `)` `index_loops` $index_loops
    (`ordered_loop` $ordered_loop^)?
    (`flags` `` $flags^)? attr-dict `:` type($dest) (`->` type($result)^)? $body
  }];

  let extraClassDeclaration = destinationDeclaration # [{
    CombineOp getCombineOp();

    // KernelOpInterface.
    bool updatesDestination() { return true; }
    std::optional<ValueRange> getWrittenPosition();
    Block *getCombiner();
    LogicalResult orderLoop(unsigned loop);
  }];
}

def IU_CombineOp : IU_Op<"combine", [
    AttrSizedOperandSegments, HasParent<"ScatterOp">, RecursiveMemoryEffects,
    Terminator]> {
  let summary = "Ends `iu.scatter` with a position and its new element";
  let description = [{
    If all conditions hold, replaces the element at the position, which must
    then be in bounds, with what the region yields for it.

    ```mlir
    iu.combine [%row, %j] if(%inBounds) {
    ^bb0(%old: f32):
      iu.yield %value : f32
    }
    ```
  }];

  let arguments = (ins Variadic<Index>:$position, Variadic<I1>:$conditions);
  let regions = (region SizedRegion<1>:$body);

  let assemblyFormat =
    "` ` `[` $position `]` (`if` `(` $conditions^ `)`)? attr-dict-with-keyword $body";
}

def IU_ReduceOp : IU_KernelOp<"reduce"> {
  let summary = "Reduces an index over an iteration space";
  let description = [{
    Gives the sum, or the unsigned maximum, of 0 and what the body yields. The
    terms of a sum are 0 or 1. This counts the true elements of a mask, or finds
    the largest index for a bounds check, without a buffer.

    ```mlir
    %count = iu.reduce sum over(%n) {
    ^bb0(%i: index):
      %bit = tensor.extract %mask[%i] : tensor<?xi1>
      %one = arith.index_castui %bit : i1 to index
      iu.yield %one : index
    }
    ```
  }];

  let arguments = (ins IU_ReduceKind:$kind, Variadic<Index>:$extents);
  let results = (outs Index:$result);

  let assemblyFormat = "$kind `over` `(` $extents `)` attr-dict-with-keyword $body";

  let extraClassDeclaration = [{
    /// Builds one step of the reduction.
    Value combine(ImplicitLocOpBuilder &b, Value lhs, Value rhs);

    // KernelOpInterface.
    bool countsPoints() { return getKind() == ReduceKind::Sum; }
  }];
}

def IU_CompactOp : IU_DestinationKernelOp<"compact"> {
  let summary = "Packs the values whose predicate holds, in row-major order";
  let description = [{
    The body yields a predicate and a value. `count`, the destination's extent,
    is the `iu.reduce sum` of the same predicate over the same space; a back end
    may use that op's partial sums to write in parallel.

    ```mlir
    %picked = iu.compact %empty count(%count) over(%n)
        : tensor<?xf32> -> tensor<?xf32> {
    ^bb0(%i: index):
      %bit = tensor.extract %mask[%i] : tensor<?xi1>
      %value = tensor.extract %x[%i] : tensor<?xf32>
      iu.yield %bit, %value : i1, f32
    }
    ```
  }];

  let arguments = (ins
    IU_RankedShaped:$dest, Index:$count, Variadic<Index>:$extents);

  let assemblyFormat = [{
    $dest `count` `(` $count `)` `over` `(` $extents `)` attr-dict
    `:` type($dest) (`->` type($result)^)? $body
  }];
}

def IU_OrderOp : IU_DestinationKernelOp<"order"> {
  let summary = "Writes the positions that sort each line of keys";
  let description = [{
    The loops are the axes of the destination, and a *line* runs along the last.
    The body yields an `i32` or `i64` key, which is compared as unsigned. The
    sort is stable. With `keep`, only so many positions at the start of each
    line are specified.

    With `with_keys`, the destination has one more axis in front, of extent 2.
    Its first half takes the positions, and its second the keys in their sorted
    order, extended with zeros.

    ```mlir
    %order = iu.order %empty over(%n) keep 5 : tensor<?xi64> -> tensor<?xi64> {
    ^bb0(%i: index):
      %key = tensor.extract %x[%i] : tensor<?xi32>
      iu.yield %key : i32
    }
    ```
  }];

  let arguments = (ins
    IU_RankedShaped:$dest, Variadic<Index>:$extents,
    OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$keep,
    UnitAttr:$with_keys);

  let assemblyFormat = [{
    $dest `over` `(` $extents `)` (`keep` $keep^)? (`with_keys` $with_keys^)?
    attr-dict `:` type($dest) (`->` type($result)^)? $body
  }];

  let extraClassDeclaration = destinationDeclaration # [{
    Value getKey() { return getBody().front().back().getOperand(0); }
  }];
}

//===----------------------------------------------------------------------===//
// Dense reductions
//===----------------------------------------------------------------------===//

// A kernel that combines terms along its `reduced_loops`, which it numbers in
// row-major order. The other loops are *kept*.
class IU_ReductionKernelOp<string mnemonic, dag attributes, string format>
    : IU_DestinationKernelOp<mnemonic> {
  let arguments = !con((ins
    IU_RankedShaped:$dest, Variadic<Index>:$extents,
    DenseI64ArrayAttr:$reduced_loops), attributes);

  let assemblyFormat = "$dest `over` `(` $extents `)` `along` $reduced_loops" #
    format # " attr-dict `:` type($dest) (`->` type($result)^)? $body";
}

def IU_FoldOp : IU_ReductionKernelOp<"fold",
    (ins OptionalAttr<I64Attr>:$lanes), "(`lanes` $lanes^)?"> {
  let summary = "Merges terms into each element, in a fixed order or in any";
  let description = [{
    The kept loops are the axes of the destination. The body ends in
    `iu.accumulate`.

    Without `lanes`, the terms may be merged in any order and grouping. With it,
    they are cut into *chunks* of 2048. Term `n` of a chunk goes to lane
    `n mod lanes`, and each lane merges its terms in order. The upper half of
    the lanes is then merged into the lower half, until one is left. Last, the
    chunks are merged in order. So the lanes can be a vector and the chunks can
    go to threads, with the same result.

    ```mlir
    %sums = iu.fold %empty over(%m, %n) along [1] lanes 16
        : tensor<?xf32> -> tensor<?xf32> {
    ^bb0(%i: index, %j: index):
      %element = tensor.extract %x[%i, %j] : tensor<?x?xf32>
      %term = arith.extf %element : f32 to f64
      iu.accumulate %term : f64 neutral [-0.0 : f64] merge {
      ^bb0(%a: f64, %b: f64):
        %sum = arith.addf %a, %b : f64
        iu.yield %sum : f64
      } finish {
      ^bb0(%old: f32, %total: f64):
        %rounded = arith.truncf %total : f64 to f32
        iu.yield %rounded : f32
      }
    }
    ```
  }];

  let extraClassDeclaration = destinationDeclaration # [{
    static constexpr int64_t kChunkTerms = 2048, kMaxLanes = 64;
  }];
}

def IU_ScanOp : IU_ReductionKernelOp<"scan",
    (ins UnitAttr:$reverse), "(`reverse` $reverse^)?"> {
  let summary = "Writes the running state after each term";
  let description = [{
    The loops are the axes of the destination, and one is reduced. Along that
    loop, or against it with `reverse`, the terms are merged one by one. Each
    point finishes the state so far. The body ends in `iu.accumulate`.

    ```mlir
    %sums = iu.scan %empty over(%n) along [0] : tensor<?xi32> -> tensor<?xi32> {
    ^bb0(%i: index):
      %term = tensor.extract %x[%i] : tensor<?xi32>
      iu.accumulate %term : i32 neutral [0 : i32] merge {
      ^bb0(%a: i32, %b: i32):
        %sum = arith.addi %a, %b : i32
        iu.yield %sum : i32
      } finish {
      ^bb0(%old: i32, %total: i32):
        iu.yield %total : i32
      }
    }
    ```
  }];

  let extraClassDeclaration = destinationDeclaration # [{
    // KernelOpInterface.
    ArrayRef<int64_t> getIndexLoops() { return getReducedLoops(); }
  }];
}

def IU_AccumulateOp : IU_Op<"accumulate", [
    ParentOneOf<["FoldOp", "ScanOp"]>, RecursiveMemoryEffects, Terminator]> {
  let summary = "Ends `iu.fold` or `iu.scan` with a term, and how to merge it";
  let description = [{
    A *state* is a list of scalars, such as a sum and its rounding error. The
    operands are the state of one term, and `neutral` is that of none. `merge`
    takes two states and yields one; it may use no value that varies with a
    loop. `finish` takes the destination's old element and the final state, and
    yields the new element; in a fold, it may use values that vary with kept
    loops only.
  }];

  let arguments = (ins Variadic<AnyType>:$term, ArrayAttr:$neutral);
  let regions = (region SizedRegion<1>:$merge, SizedRegion<1>:$finish);

  let assemblyFormat = [{
    $term `:` type($term) `neutral` $neutral attr-dict-with-keyword
    `merge` $merge `finish` $finish
  }];
  let hasRegionVerifier = 1;
}

def IU_ContractOp : IU_ReductionKernelOp<"contract", (ins), ""> {
  let summary = "Sums products into each element, as a matrix product does";
  let description = [{
    The kept loops are the axes of the destination. The body ends in
    `iu.multiply_add`.

    The products are cut into *blocks* of 256. Each block is summed in order,
    from +0, by fused multiply-adds in the type of the factors. The blocks are
    then added in order, from +0.

    ```mlir
    %c = iu.contract %empty over(%m, %k, %n) along [1]
        : tensor<?x?xf32> -> tensor<?x?xf32> {
    ^bb0(%i: index, %p: index, %j: index):
      %x = tensor.extract %a[%i, %p] : tensor<?x?xf32>
      %y = tensor.extract %b[%p, %j] : tensor<?x?xf32>
      iu.multiply_add %x, %y : f32 finish {
      ^bb0(%old: f32, %total: f32):
        iu.yield %total : f32
      }
    }
    ```
  }];

  let extraClassDeclaration = destinationDeclaration # [{
    static constexpr int64_t kBlockTerms = 256;

    // KernelOpInterface.
    bool isTiled() { return true; }
    Block *getEpilogue();
  }];
}

def IU_MultiplyAddOp : IU_Op<"multiply_add", [
    AllTypesMatch<["lhs", "rhs"]>, HasParent<"ContractOp">,
    RecursiveMemoryEffects, Terminator]> {
  let summary = "Ends `iu.contract` with the factors of a product";
  let description = [{
    If the condition is false, the product is left out, even if `lhs` is not
    finite. `finish` is as in `iu.accumulate`, with the sum as the state.
  }];

  let arguments = (ins
    AnyTypeOf<[F32, F64]>:$lhs, AnyTypeOf<[F32, F64]>:$rhs,
    Optional<I1>:$condition);
  let regions = (region SizedRegion<1>:$finish);

  let assemblyFormat = [{
    $lhs `,` $rhs (`if` $condition^)? `:` type($lhs) attr-dict-with-keyword
    `finish` $finish
  }];
}

//===----------------------------------------------------------------------===//
// Ranks
//===----------------------------------------------------------------------===//

// All ranks run the ops that move data together. An *owner* is the number of a
// rank, or -1 for none.
def IU_Owners : Non0RankedTensorOf<[I64]>;

def IU_FetchOp : IU_Op<"fetch", [
    AllTypesMatch<["places", "owners"]>, NoMemoryEffect]> {
  let summary = "Reads rows from the shards of other ranks";
  let description = [{
    The result has the shape of `owners`, and then the axes of a row, which are
    the last ones of `shard`. Each of `places` is the row-major number of a row
    in its owner's shard. Only with `drops` may a row have no owner. It is then
    `fill`, or zero.

    ```mlir
    %rows = iu.fetch %shard[%places] from %owners
        : tensor<?x64xf32>[tensor<8xi64>] -> tensor<8x64xf32>
    ```
  }];

  let arguments = (ins
    AnyNon0RankedTensor:$shard, IU_Owners:$places, IU_Owners:$owners,
    UnitAttr:$drops, OptionalAttr<AnyAttr>:$fill);
  let results = (outs AnyNon0RankedTensor:$result);

  let assemblyFormat = [{
    $shard `[` $places `]` `from` $owners (`drops` $drops^)? attr-dict
    `:` type($shard) `[` type($places) `]` `->` type($result)
  }];
  let hasVerifier = 1;

  let extraClassDeclaration = [{
    /// Returns the number of axes of a row.
    int64_t getRowRank() {
      return getType().getRank() - getOwners().getType().getRank();
    }
  }];
}

def IU_SendOp : IU_Op<"send", [NoMemoryEffect]> {
  let summary = "Sends rows to their owners, or back";
  let description = [{
    `rows` has the shape of `owners`, and then the axes of a row. The result
    lists the rows that this rank owns: those of rank 0 in row-major order, then
    those of rank 1, and so on.

    With `back`, the op is transposed. It takes such a list, and returns each row
    to where it came from. A row without an owner is zero.

    ```mlir
    %mine = iu.send %terms to %owners
        : tensor<8x64xf32>, tensor<8xi64> -> tensor<?x64xf32>
    ```
  }];

  let arguments = (ins
    AnyNon0RankedTensor:$rows, IU_Owners:$owners, UnitAttr:$back);
  let results = (outs AnyNon0RankedTensor:$result);

  let builders = [
    OpBuilder<(ins "Value":$rows, "Value":$owners, CArg<"bool", "false">:$back)>
  ];
  let assemblyFormat = [{
    (`back` $back^)? $rows `to` $owners attr-dict
    `:` type($rows) `,` type($owners) `->` type($result)
  }];
  let hasVerifier = 1;
}

def IU_ExchangeOp : IU_Op<"exchange", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DestinationStyleOpInterface, SameVariadicOperandSize]> {
  let summary = "Exchanges runs of rows among all ranks";
  let description = [{
    First the ranks agree that none has failed, that all are at an exchange with
    this `tag`, and that they have given the same values to `iu.require_same`.
    Otherwise the call fails on all.

    Each source is then moved as by `MPI_Alltoallv`. Its `sent` counts say how
    many of its rows go to each rank, and its `received` counts how many rows of
    its destination come from each. Any further rows of the destination are
    unspecified afterwards.

    ```mlir
    %in = iu.exchange tag 7
        ins(%out : tensor<?x64xf32>) outs(%empty : tensor<?x64xf32>)
        sent(%m : tensor<?xi64>) received(%n : tensor<?xi64>)
        -> tensor<?x64xf32>
    ```
  }];

  let arguments = (ins
    Variadic<IU_RankedShaped>:$sources, Variadic<IU_RankedShaped>:$dests,
    Variadic<IU_RankedShaped>:$sent, Variadic<IU_RankedShaped>:$received,
    I64Attr:$tag);
  let results = (outs Variadic<AnyRankedTensor>:$results);

  let assemblyFormat = [{
    `tag` $tag
    (`ins` `(` $sources^ `:` type($sources) `)`
     `outs` `(` $dests `:` type($dests) `)`
     `sent` `(` $sent `:` type($sent) `)`
     `received` `(` $received `:` type($received) `)`)?
    attr-dict (`->` type($results)^)?
  }];
  let hasVerifier = 1;

  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getDestsMutable(); }
  }];
}

def IU_RequireSameOp : IU_Op<"require_same", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the next exchange unless all ranks give the same bits";
  let description = [{
    The bits only enter a checksum, so the op sends nothing.

    ```mlir
    iu.require_same %bits
    ```
  }];

  let arguments = (ins I64:$bits);
  let assemblyFormat = "$bits attr-dict";
}

def IU_NumRowsOp : IU_Op<"num_rows", [Pure]> {
  let summary = "Gives how many rows all ranks have of a sharded argument";
  let description = [{
    The argument is one of the public function that the ranks have called.

    ```mlir
    %rows = iu.num_rows 0
    ```
  }];

  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$argument);
  let results = (outs Index:$result);
  let assemblyFormat = "$argument attr-dict";
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

def IU_MaxThreadsOp : IU_Op<"max_threads", [NoMemoryEffect]> {
  let summary = "Gives the number of CPU threads that the call may use";
  let description = [{
    ```mlir
    %threads = iu.max_threads
    ```
  }];

  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def IU_ParallelOp : IU_Op<"parallel", [
    AutomaticAllocationScope, RecursiveMemoryEffects]> {
  let summary = "Runs tasks on CPU threads";
  let description = [{
    Runs the body once for each task number below `tasks`, in any order or at
    once. The body must not fail.

    ```mlir
    iu.parallel %tasks {
    ^bb0(%task: index):
      iu.yield
    }
    ```
  }];

  let arguments = (ins Index:$tasks);
  let regions = (region SizedRegion<1>:$body);

  let assemblyFormat = "$tasks attr-dict-with-keyword $body";
  let hasRegionVerifier = 1;
}

#endif // INDEXEDUPDATE_LIB_IR_COREOPS_TD
