//===- RuntimeCalls.h - Calls of the runtime, and their arguments ---------===//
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

/// Declares a function of the runtime in that way, and calls it.
FailureOr<func::CallOp> callRuntime(ImplicitLocOpBuilder &b,
                                    SymbolTable &symbols, StringRef name,
                                    ValueRange operands, TypeRange results);

/// Likewise, for a caller that has no symbol table. If the program has taken
/// the name, the verifier rejects the call.
func::CallOp callRuntime(ImplicitLocOpBuilder &b, StringRef name,
                         ValueRange operands, TypeRange results = {});

/// Returns whether `call` calls a function of the runtime that can fail. The
/// caller must then test `iuGetStatus`, and return on a failure.
bool isFallibleRuntimeCall(func::CallOp call);

/// Returns the function that `call` asks `iuRunTasks` to run, or null.
func::FuncOp getTaskFunction(func::CallOp call, SymbolTable &symbols);

Value buildI64(ImplicitLocOpBuilder &b, int64_t number);

/// Allocates `count` values of an LLVM type on the stack. This happens in the
/// function's entry block, so that the stack does not grow in a loop.
Value allocateInFrame(ImplicitLocOpBuilder &b, Type type, int64_t count = 1);

/// Casts between a type and its counterpart in the LLVM dialect.
Value buildConversionCast(ImplicitLocOpBuilder &b, Value value, Type type);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_RUNTIMECALLS_H
