//===- Interfaces.td - Interfaces of the iu dialect -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_IR_INTERFACES_TD
#define INDEXEDUPDATE_IR_INTERFACES_TD

include "mlir/IR/OpBase.td"

def IU_IndexedOpInterface : OpInterface<"IndexedOpInterface"> {
  let cppNamespace = "::mlir::iu";
  let description = [{
    An op that selects elements of a tensor with a subscript: `iu.at` or an
    update.
  }];

  let methods = [
    InterfaceMethod<"Returns the tensor that the subscript applies to.",
      "::mlir::TypedValue<::mlir::RankedTensorType>", "getTensor">,
    InterfaceMethod<"Returns the subscript, with its SSA values.",
      "::mlir::iu::Subscript", "getSubscript">,
    InterfaceMethod<"Returns what an out-of-bounds index does.",
      "::mlir::iu::OobMode", "getOob">,
    InterfaceMethod<"Returns the op's flags.",
      "::mlir::iu::Flags", "getFlags">
  ];

  let extraSharedClassDeclaration = [{
    /// Returns whether the op carries any of `flags`.
    bool hasFlag(::mlir::iu::Flags flags) {
      return bitEnumContainsAny($_op.getFlags(), flags);
    }
  }];
}

def IU_UpdateOpInterface
    : OpInterface<"UpdateOpInterface", [IU_IndexedOpInterface]> {
  let cppNamespace = "::mlir::iu";
  let description = [{
    An op that combines each selected element with a value. Updates differ only
    in how they combine, so passes work on this interface.
  }];

  let methods = [
    InterfaceMethod<[{
        Returns the value that is broadcast to the selection, or null for an
        `iu.apply` that has none.
      }], "::mlir::Value", "getValue">,
    InterfaceMethod<"Returns the type given by `acc(...)`, if any.",
      "::std::optional<::mlir::Type>", "getAcc">,
    InterfaceMethod<[{
        Builds the scalar code that gives an element's new value from its old
        one. `value` is null if the op has none. The code may use the `arith`,
        `complex`, `math` and `scf` dialects, which the caller must have loaded.
      }], "::mlir::Value", "buildCombiner",
      (ins "::mlir::ImplicitLocOpBuilder &":$b, "::mlir::Value":$old,
           "::mlir::Value":$value)>
  ];
}

// The algebra of an update's combiner `f(old, value)`. Each trait is explained
// in Ops.h. An update without any is compiled and differentiated correctly.
class IU_UpdateTrait<string name> : NativeOpTrait<name> {
  let cppNamespace = "::mlir::iu";
}

def IU_Additive : IU_UpdateTrait<"AdditiveUpdate">;
def IU_Extremum : IU_UpdateTrait<"ExtremumUpdate">;
def IU_Mergeable : IU_UpdateTrait<"MergeableUpdate">;
def IU_Rounding : IU_UpdateTrait<"RoundingUpdate">;

#endif // INDEXEDUPDATE_IR_INTERFACES_TD
