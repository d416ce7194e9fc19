//===- Callees.h - The functions that ops refer to --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_CALLEES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_CALLEES_H

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Returns the function that `op` calls, maps or differentiates, or null.
func::FuncOp getCallee(Operation *op);

/// Returns the callees of the ops under `root`, direct or not.
SetVector<func::FuncOp> getReachableFunctions(Operation *root);

/// Returns whether `call` precedes `vjp`, with the same function and arguments,
/// as when the seed is computed from the function's results. The forward part
/// of `vjp` can then replace the call, so that the function runs only once.
bool isForwardCall(func::CallOp call, VjpOp vjp);

/// Erases those of `functions` that are private and that nothing uses.
void eraseUnusedFunctions(SmallVector<func::FuncOp> functions);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_CALLEES_H
