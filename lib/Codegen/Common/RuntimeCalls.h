//===- RuntimeCalls.h - Calls of the runtime ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_COMMON_RUNTIMECALLS_H
#define INDEXEDUPDATE_LIB_CODEGEN_COMMON_RUNTIMECALLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Returns the declaration of a function of the runtime, or reports that the
/// program has taken its name.
FailureOr<func::FuncOp>
declareRuntimeFunction(SymbolTable &symbols, StringRef name, FunctionType type);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_RUNTIMECALLS_H
