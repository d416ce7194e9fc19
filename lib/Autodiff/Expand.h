//===- Expand.h - Expands iu.vjp and iu.jvp -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_EXPAND_H
#define INDEXEDUPDATE_LIB_AUTODIFF_EXPAND_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Replaces each `iu.vjp` and `iu.jvp` in `function` with derivative code. The
/// functions that those ops reach are expanded first.
LogicalResult expandDerivatives(func::FuncOp function);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_EXPAND_H
