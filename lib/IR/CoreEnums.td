//===- CoreEnums.td - Enums of the core ops -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_COREENUMS_TD
#define INDEXEDUPDATE_LIB_IR_COREENUMS_TD

include "IndexedUpdate/IR/Dialect.td"
include "mlir/IR/EnumAttr.td"

// The values are those of `runtime::Status`.
def IU_FailureKind : I32EnumAttr<"FailureKind", "the kind of error that a check reports", [
    I32EnumAttrCase<"Index", 1, "index">,
    I32EnumAttrCase<"Value", 2, "value">,
    I32EnumAttrCase<"Memory", 3, "memory">]> {
  let cppNamespace = IU_Dialect.cppNamespace;
}

def IU_ReduceKind : I32EnumAttr<"ReduceKind", "an integer reduction", [
    I32EnumAttrCase<"Sum", 0, "sum">,
    I32EnumAttrCase<"UnsignedMax", 1, "umax">]> {
  let cppNamespace = IU_Dialect.cppNamespace;
}

#endif // INDEXEDUPDATE_LIB_IR_COREENUMS_TD
