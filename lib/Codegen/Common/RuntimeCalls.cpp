//===- RuntimeCalls.cpp - Calls of the runtime ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/RuntimeCalls.h"

using namespace mlir;

FailureOr<func::FuncOp> iu::declareRuntimeFunction(SymbolTable &symbols,
                                                   StringRef name,
                                                   FunctionType type) {
  Operation *existing = symbols.lookup(name);
  auto function = dyn_cast_if_present<func::FuncOp>(existing);
  if (!existing) {
    function = func::FuncOp::create(symbols.getOp()->getLoc(), name, type);
    function.setPrivate();
    symbols.insert(function);
  } else if (!function || function.getFunctionType() != type) {
    return existing->emitOpError("has the name '")
           << name << "', which the runtime needs";
  }
  return function;
}
