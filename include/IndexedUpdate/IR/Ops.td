//===- Ops.td - Reads and updates -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_IR_OPS_TD
#define INDEXEDUPDATE_IR_OPS_TD

include "IndexedUpdate/IR/Attributes.td"
include "IndexedUpdate/IR/Interfaces.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

//===----------------------------------------------------------------------===//
// Types (C1, C2)
//===----------------------------------------------------------------------===//

defvar IU_Integers = [I8, I16, I32, I64];
defvar IU_Reals = IU_Integers # [F16, BF16, F32, F64];
defvar IU_Complexes = [Complex<F32>, Complex<F64>];

defvar IU_Numbers = IU_Reals # IU_Complexes;
defvar IU_Bits = [I1] # IU_Integers;
defvar IU_Ordered = [I1] # IU_Reals;
defvar IU_Elements = [I1] # IU_Numbers;

def IU_Index : AnyTypeOf<
  IU_Integers # [Index, RankedTensorOf<[I1] # IU_Integers # [Index]>],
  "i8, i16, i32, i64 or index, or a ranked tensor of those or of i1">;

//===----------------------------------------------------------------------===//
// Reads
//===----------------------------------------------------------------------===//

// These ops can fail, so they are free of effects but not speculatable.
class IU_IndexedOp<string mnemonic, list<Trait> traits>
    : IU_Op<mnemonic, [IU_IndexedOpInterface] # traits> {
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;

  code indexedOpDeclaration = [{
    /// Returns the subscript, with its SSA values.
    Subscript getSubscript() { return {getItems(), getIndices()}; }
  }];
  let extraClassDeclaration = indexedOpDeclaration;
}

def IU_AtOp : IU_IndexedOp<"at", [
    InferTypeOpAdaptorWithIsCompatible, NoMemoryEffect]> {
  let summary = "Reads the elements that a subscript selects";
  let description = [{
    The result is NumPy's `x[subscript]`. Its type may have a `?` where the
    selection's extent is static, or a static extent, checked at run time, where
    the selection's is not. A selection of rank 0 may be typed as its element.

    Under `oob(drop)`, positions that are out of bounds give `fill`, or zero.

    ```mlir
    // out[i, j, :] = x[i, p[i, j], :]
    %r = iu.at %x[%b, %p]
        : tensor<8x32x768xf32>[tensor<8x1xi32>, tensor<8x2xi32>]
        -> tensor<8x2x768xf32>

    %s = iu.at %y[%ids] oob(drop) fill(-1.0 : f32)
        : tensor<9xf32>[tensor<4xi8>] -> tensor<4xf32>
    ```
  }];

  let arguments = (ins
    RankedTensorOf<IU_Elements>:$tensor,
    Variadic<IU_Index>:$indices,
    IU_SubscriptAttr:$items,
    IU_DefaultedOobModeAttr:$oob,
    IU_DefaultedFlagsAttr:$flags,
    OptionalAttr<AnyAttr>:$fill);
  let results = (outs AnyType:$result);

  let builders = [
    OpBuilder<(ins "Value":$tensor, "const Subscript &":$subscript,
      CArg<"OobMode", "OobMode::Error">:$oob,
      CArg<"Flags", "Flags::None">:$flags,
      CArg<"Attribute", "{}">:$fill), [{
      build($_builder, $_state, tensor, subscript.getOperands(),
            subscript.getAttr($_builder.getContext()), oob, flags, fill);
    }]>
  ];
}

//===----------------------------------------------------------------------===//
// Updates
//===----------------------------------------------------------------------===//

// `algebra` lists those traits of Interfaces.td that hold for the combiner.
class IU_UpdateOp<string mnemonic, list<Type> elements,
                  list<Trait> algebra = [],
                  list<Trait> traits = [NoMemoryEffect],
                  TypeConstraint valueType = AnyType>
    : IU_IndexedOp<mnemonic, [
        AllTypesMatch<["tensor", "result"]>,
        DeclareOpInterfaceMethods<IU_UpdateOpInterface, ["buildCombiner"]>
      ] # algebra # traits> {
  let arguments = (ins
    RankedTensorOf<elements>:$tensor,
    Variadic<IU_Index>:$indices,
    valueType:$value,
    IU_SubscriptAttr:$items,
    IU_DefaultedOobModeAttr:$oob,
    IU_DefaultedFlagsAttr:$flags,
    OptionalAttr<TypeAttr>:$acc);
  let results = (outs AnyRankedTensor:$result);

  let builders = [
    OpBuilder<(ins "Value":$tensor, "const Subscript &":$subscript,
      "Value":$value, CArg<"OobMode", "OobMode::Error">:$oob,
      CArg<"Flags", "Flags::None">:$flags), [{
      build($_builder, $_state, tensor, subscript.getOperands(), value,
            subscript.getAttr($_builder.getContext()), oob, flags, TypeAttr());
    }]>
  ];

  let extraClassDefinition = [{
    ParseResult $cppClass::parse(OpAsmParser &parser, OperationState &state) {
      return parseUpdateOp<$cppClass>(parser, state);
    }
    void $cppClass::print(OpAsmPrinter &p) { printUpdateOp(p, *this); }
    LogicalResult $cppClass::verify() { return verifyUpdateOp(*this); }
  }];
}

def IU_SetOp : IU_UpdateOp<"set", IU_Elements> {
  let summary = "Replaces the selected elements";
  let description = [{
    NumPy's `x[subscript] = value`. Of repeated positions the last one wins.

    ```mlir
    %y = iu.set %x[:, :, 2], %zero : tensor<4x5x3xf32>, f32
    %z = iu.set %v[%mask], %zero : tensor<?xf32>[tensor<?xi1>], f32
    ```
  }];
}

def IU_AddOp : IU_UpdateOp<"add", IU_Elements,
                           [IU_Additive, IU_Mergeable, IU_Rounding]> {
  let summary = "Adds to the selected elements";
  let description = [{
    NumPy's `add.at`: a repeated position is added to each time, in order.
    Integers wrap. On `i1` this is a logical or.

    ```mlir
    %y = iu.add %x[%ids], %g oob(drop) absolute
        : tensor<?x64xf32>[tensor<?xi64>], tensor<?x64xf32>
    ```
  }];
}

def IU_SubOp : IU_UpdateOp<"sub", IU_Numbers, [IU_Additive, IU_Rounding]> {
  let summary = "Subtracts from the selected elements";
  let description = [{
    NumPy's `subtract.at`. Integers wrap.

    ```mlir
    %y = iu.sub %x[%ids], %g : tensor<9xf32>[tensor<4xi64>], tensor<4xf32>
    ```
  }];
}

def IU_MulOp : IU_UpdateOp<"mul", IU_Elements, [IU_Mergeable, IU_Rounding]> {
  let summary = "Multiplies the selected elements";
  let description = [{
    NumPy's `multiply.at`. Integers wrap. On `i1` this is a logical and.

    ```mlir
    %y = iu.mul %x[::2], %two : tensor<9xi32>, i32
    ```
  }];
}

def IU_DivOp : IU_UpdateOp<"div", IU_Numbers, [IU_Rounding]> {
  let summary = "Divides the selected elements";
  let description = [{
    NumPy's `divide.at` for floats and complex numbers. Integer division
    truncates, wraps, and gives 0 for a zero divisor; it never traps.

    ```mlir
    %y = iu.div %x[%ids], %n unsigned : tensor<9xi8>[tensor<4xi64>], i8
    ```
  }];
}

def IU_PowOp : IU_UpdateOp<"pow", IU_Numbers, [IU_Rounding]> {
  let summary = "Raises the selected elements to a power";
  let description = [{
    NumPy's `power.at`. Integers wrap, and a negative integer power is 0 unless
    the base is 1 or -1.

    ```mlir
    %y = iu.pow %x[-1], %half : tensor<9xf64>, f64
    ```
  }];
}

def IU_MinOp : IU_UpdateOp<"min", IU_Ordered, [IU_Extremum, IU_Mergeable]> {
  let summary = "Takes the minimum of each selected element and a value";
  let description = [{
    IEEE 754-2019 `minimum`: NaN wins, and -0 is below +0. On `i1` this is a
    logical and.

    ```mlir
    %y = iu.min %x[%ids], %v : tensor<9xf32>[tensor<4xi64>], tensor<4xf32>
    ```
  }];
}

def IU_MaxOp : IU_UpdateOp<"max", IU_Ordered, [IU_Extremum, IU_Mergeable]> {
  let summary = "Takes the maximum of each selected element and a value";
  let description = [{
    IEEE 754-2019 `maximum`: NaN wins, and +0 is above -0. On `i1` this is a
    logical or.

    ```mlir
    %y = iu.max %x[%ids], %v sorted
        : tensor<?x32xf32>[tensor<?xi64>], tensor<?x32xf32>
    ```
  }];
}

def IU_AndOp : IU_UpdateOp<"and", IU_Bits, [IU_Mergeable]> {
  let summary = "Clears the bits of the selected elements that a value lacks";
  let description = [{
    NumPy's `bitwise_and.at`, on integers and on `i1`.

    ```mlir
    %y = iu.and %x[%ids], %bits : tensor<9xi32>[tensor<4xi64>], tensor<4xi32>
    ```
  }];
}

def IU_OrOp : IU_UpdateOp<"or", IU_Bits, [IU_Mergeable]> {
  let summary = "Sets the bits of a value in the selected elements";
  let description = [{
    NumPy's `bitwise_or.at`, on integers and on `i1`.

    ```mlir
    %y = iu.or %x[%ids], %bits : tensor<9xi32>[tensor<4xi64>], tensor<4xi32>
    ```
  }];
}

def IU_XorOp : IU_UpdateOp<"xor", IU_Bits, [IU_Mergeable]> {
  let summary = "Flips the bits of a value in the selected elements";
  let description = [{
    NumPy's `bitwise_xor.at`, on integers and on `i1`.

    ```mlir
    %y = iu.xor %x[%ids], %bits : tensor<9xi32>[tensor<4xi64>], tensor<4xi32>
    ```
  }];
}

def IU_ApplyOp : IU_UpdateOp<"apply", IU_Elements, /*algebra=*/[], [
    AttrSizedOperandSegments, RecursiveMemoryEffects], Optional<AnyType>> {
  let summary = "Passes the selected elements through a region";
  let description = [{
    The region receives an element, and its value if the op has one, and yields
    the new element. It runs once for each time that a position is selected.
    The value may have another element type than the tensor.

    ```mlir
    %y = iu.apply %x[::-2] : tensor<9xf32> {
    ^bb0(%old: f32):
      %new = math.sin %old : f32
      iu.yield %new : f32
    }
    ```
  }];

  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
}

def IU_YieldOp : IU_Op<"yield", [Pure, ReturnLike, Terminator]> {
  let summary = "Ends the region of an `iu` op";
  let description = [{
    In `iu.apply` and `iu.cumulate`, yields the element's new value.

    ```mlir
    iu.yield %new : f32
    ```
  }];

  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Scans
//===----------------------------------------------------------------------===//

def IU_CumsumOp : IU_Op<"cumsum", [AllTypesMatch<["source", "result"]>, Pure]> {
  let summary = "Gives the running sums along an axis";
  let description = [{
    The result is NumPy's `cumsum(source, axis)`, in the element type of the
    source: the terms are added one by one, and each sum is rounded. Booleans
    are added with `or`. With `reverse`, the sums start at the axis's end.

    ```mlir
    %starts = iu.cumsum %counts axis 0 : tensor<?xi64>
    ```
  }];

  let arguments = (ins
    RankedTensorOf<IU_Elements>:$source, I64Attr:$axis, UnitAttr:$reverse);
  let results = (outs RankedTensorOf<IU_Elements>:$result);
  let assemblyFormat =
    "$source `axis` $axis (`reverse` $reverse^)? attr-dict `:` type($source)";
  let hasVerifier = 1;
}

def IU_CumulateOp : IU_Op<"cumulate", [
    AllTypesMatch<["source", "result"]>, RecursiveMemoryEffects]> {
  let summary = "Gives the running results of a region along an axis";
  let description = [{
    NumPy's `ufunc.accumulate`. The first element along the axis is kept. For
    each later one, the region receives the previous result and that element.

    ```mlir
    %peaks = iu.cumulate %x axis 0 : tensor<?xf32> {
    ^bb0(%previous: f32, %element: f32):
      %next = arith.maximumf %previous, %element : f32
      iu.yield %next : f32
    }
    ```
  }];

  let arguments = (ins RankedTensorOf<IU_Elements>:$source, I64Attr:$axis);
  let results = (outs RankedTensorOf<IU_Elements>:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$source `axis` $axis attr-dict `:` type($source) $body";
  let hasRegionVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Ordering and grouping
//===----------------------------------------------------------------------===//

// These ops give positions, which an `iu.at` turns into elements. So they need
// no derivative, and the index analysis can tell where an index comes from.

def IU_Positions : RankedTensorOf<[I64]>;
def IU_PositionVector : RankedTensorOf<[I64], [
    HasAnyRankOfPred<[1]>, Neg<HasStaticShapePred>], "dynamic vector"> {
  let builderCall = [{::mlir::RankedTensorType::get(
      {::mlir::ShapedType::kDynamic}, $_builder.getI64Type())}];
}

class IU_HasPositionFor<string operand, string result = "result">
    : TypesMatchWith<result # " has an i64 for each of the " # operand,
                     operand, result, [{
    ::llvm::cast<::mlir::RankedTensorType>($_self).clone(
        ::mlir::IntegerType::get($_self.getContext(), 64))}]>;

def IU_ArgsortOp : IU_Op<"argsort", [IU_HasPositionFor<"keys">, Pure]> {
  let summary = "Gives the positions that sort a tensor along an axis";
  let description = [{
    NumPy's stable `argsort`: equal keys keep their order, also with
    `descending`. NaN comes last in either direction, and -0 equals +0.

    If only the first or the last few positions are read, only those are found.

    ```mlir
    %order = iu.argsort %x axis 1 descending : tensor<8x?xf32>
    %best = iu.at %order[:, :5] : tensor<8x?xi64> -> tensor<8x?xi64>
    ```
  }];

  let arguments = (ins
    RankedTensorOf<IU_Ordered>:$keys, I64Attr:$axis, UnitAttr:$descending,
    UnitAttr:$is_unsigned);
  let results = (outs IU_Positions:$result);
  let assemblyFormat = [{
    $keys `axis` $axis oilist(`descending` $descending | `unsigned` $is_unsigned)
    attr-dict `:` type($keys)
  }];
  let hasVerifier = 1;
}

def IU_SearchSortedOp : IU_Op<"searchsorted", [
    IU_HasPositionFor<"values">, NoMemoryEffect]> {
  let summary = "Finds where values belong among sorted keys";
  let description = [{
    NumPy's `searchsorted`: for each value, the number of keys below it, or with
    `right`, not above it. The keys ascend along their last axis, in the order
    of `iu.argsort`. Their other axes are a batch, with which the shape of the
    values starts. If the keys are not sorted, a result is unspecified, but at
    most their number.

    ```mlir
    %bins = iu.searchsorted %edges, %x right : tensor<9xf32>, tensor<?x3xf32>
    ```
  }];

  let arguments = (ins
    RankedTensorOf<IU_Ordered>:$keys, RankedTensorOf<IU_Ordered>:$values,
    UnitAttr:$right, UnitAttr:$is_unsigned);
  let results = (outs IU_Positions:$result);
  let assemblyFormat = [{
    $keys `,` $values oilist(`right` $right | `unsigned` $is_unsigned)
    attr-dict `:` type($keys) `,` type($values)
  }];
  let hasVerifier = 1;
}

def IU_UniqueOp : IU_Op<"unique", [IU_HasPositionFor<"keys", "groups">, Pure]> {
  let summary = "Groups the equal elements of a vector";
  let description = [{
    The groups are numbered in the order of `iu.argsort`. The results are those
    of NumPy's `unique` but the values: the position of each group's first key,
    each key's group, and each group's size. NaNs are one group, or with
    `distinct_nans` one each.

    ```mlir
    %first, %groups, %counts = iu.unique %ids : tensor<64xi32>
    %values = iu.at %ids[%first] : tensor<64xi32>[tensor<?xi64>] -> tensor<?xi32>
    ```
  }];

  let arguments = (ins
    RankedTensorOf<IU_Ordered, [HasAnyRankOfPred<[1]>], "vector">:$keys,
    UnitAttr:$distinct_nans, UnitAttr:$is_unsigned);
  let results = (outs
    IU_PositionVector:$first, IU_Positions:$groups, IU_PositionVector:$counts);
  let assemblyFormat = [{
    $keys oilist(`distinct_nans` $distinct_nans | `unsigned` $is_unsigned)
    attr-dict `:` type($keys)
  }];
  let hasVerifier = 1;
}

def IU_RepeatOp : IU_Op<"repeat", [NoMemoryEffect]> {
  let summary = "Repeats each position of a vector as often as it says";
  let description = [{
    NumPy's `repeat(arange(len(counts)), counts)`: `[2, 0, 1]` gives
    `[0, 0, 2]`. A negative count fails the call.

    ```mlir
    %rows = iu.repeat %lengths : tensor<?xi64>
    ```
  }];

  let arguments = (ins
    RankedTensorOf<[I64], [HasAnyRankOfPred<[1]>], "vector">:$counts);
  let results = (outs IU_PositionVector:$result);
  let assemblyFormat = "$counts attr-dict `:` type($counts)";
}

//===----------------------------------------------------------------------===//
// Batching
//===----------------------------------------------------------------------===//

def IU_VmapOp : IU_Op<"vmap", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Calls a function on each row of a batch";
  let description = [{
    Each argument that `batched` lists has a leading axis more than the
    function's, all of one extent. The other arguments are the same for every
    row. Each result stacks those of the rows along a new leading axis.

    ```mlir
    %rows = iu.vmap @look_up(%table, %ids) batched [1]
        : (tensor<9x4xf32>, tensor<8xi64>) -> tensor<8x4xf32>
    ```
  }];

  let arguments = (ins
    FlatSymbolRefAttr:$callee, Variadic<AnyType>:$arguments,
    DenseI64ArrayAttr:$batched);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $callee `(` $arguments `)` `batched` $batched attr-dict
    `:` functional-type($arguments, $results)
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Ranks
//===----------------------------------------------------------------------===//

def IU_AllSumOp : IU_Op<"all_sum", [
    AllTypesMatch<["source", "result"]>, NoMemoryEffect]> {
  let summary = "Adds a value over all MPI ranks, in rank order";
  let description = [{
    Every rank gives a value of the same shape, and receives rank 0's plus rank
    1's and so on. Each sum is rounded. Booleans are added with `or`.

    ```mlir
    %total = iu.all_sum %gradient : tensor<64x8xf32>
    ```
  }];

  let arguments = (ins
    AnyTypeOf<IU_Elements # [RankedTensorOf<IU_Elements>],
              "a number or a ranked tensor">:$source);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

//===----------------------------------------------------------------------===//
// Derivatives
//===----------------------------------------------------------------------===//

class IU_DerivativeOp<string mnemonic, list<Trait> traits = []>
    : IU_Op<mnemonic, [
        DeclareOpInterfaceMethods<SymbolUserOpInterface>] # traits> {
  let results = (outs Variadic<AnyType>:$results);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def IU_VjpOp : IU_DerivativeOp<"vjp", [AttrSizedOperandSegments]> {
  let summary = "Calls a function, and pulls seeds back to its arguments";
  let description = [{
    Reverse-mode differentiation. The results are those of the function, and
    then a gradient for each argument that `wrt` lists. With `into`, the
    gradient is added to the given value.

    The seeds belong to the function's float and complex results, in order.
    Results that are left without one take no part in the gradient.

    The function type lists the arguments. The seeds and the `into` values may
    follow them.

    ```mlir
    %y, %dx, %dv = iu.vjp @f(%x, %ids, %v) seed(%dy) wrt [0, 2 into %acc]
        : (tensor<9xf32>, tensor<4xi64>, f32) -> (f32, tensor<9xf32>, f32)
    ```
  }];

  let arguments = (ins
    FlatSymbolRefAttr:$callee,
    Variadic<AnyType>:$arguments,
    Variadic<AnyType>:$seeds,
    Variadic<AnyType>:$intos,
    DenseI64ArrayAttr:$wrt,
    DenseBoolArrayAttr:$adds);

  let builders = [
    // `intos` is empty, or has a value or null for each of `wrt`.
    OpBuilder<(ins "StringRef":$callee, "TypeRange":$calleeResults,
      "ValueRange":$arguments, "ValueRange":$seeds, "ArrayRef<int64_t>":$wrt,
      CArg<"ArrayRef<Value>", "{}">:$intos)>
  ];

  let extraClassDeclaration = [{
    ResultRange getGradients() {
      return getResults().take_back(getWrt().size());
    }
    /// Returns what each gradient is added to, or null where it is written.
    SmallVector<Value> getIntoValues();
  }];
}

def IU_JvpOp : IU_DerivativeOp<"jvp"> {
  let summary = "Calls a function, and pushes tangents through to its results";
  let description = [{
    Forward-mode differentiation. There is a tangent for each argument that
    `wrt` lists. The results are those of the function, and then a tangent for
    each of them that is float or complex.

    The function type lists the arguments. The tangents may follow them.

    ```mlir
    %y, %dy = iu.jvp @f(%x, %ids, %v) tangent(%tx, %tv) wrt [0, 2]
        : (tensor<9xf32>, tensor<4xi64>, f32) -> (f32, f32)
    ```
  }];

  let arguments = (ins
    FlatSymbolRefAttr:$callee,
    Variadic<AnyType>:$inputs,
    DenseI64ArrayAttr:$wrt);

  let builders = [
    OpBuilder<(ins "StringRef":$callee, "TypeRange":$calleeResults,
      "ValueRange":$arguments, "ValueRange":$tangents,
      "ArrayRef<int64_t>":$wrt)>
  ];

  let extraClassDeclaration = [{
    OperandRange getArguments() {
      return getInputs().drop_back(getWrt().size());
    }
    OperandRange getTangents() {
      return getInputs().take_back(getWrt().size());
    }
  }];
}

def IU_StopGradientOp : IU_Op<"stop_gradient", [
    AllTypesMatch<["source", "result"]>, Pure]> {
  let summary = "Returns its operand, as a constant to every derivative";
  let description = [{
    ```mlir
    %target = iu.stop_gradient %y : tensor<9xf32>
    ```
  }];

  let arguments = (ins AnyType:$source);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

#endif // INDEXEDUPDATE_IR_OPS_TD
