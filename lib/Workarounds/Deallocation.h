//===- Deallocation.h - Faults of upstream's deallocation -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_WORKAROUNDS_DEALLOCATION_H
#define INDEXEDUPDATE_LIB_WORKAROUNDS_DEALLOCATION_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::iu {

/// Upstream rebuilds calls, loops and branches to give them ownership flags,
/// but still refers to their erased results in other blocks. A cast of each
/// result gives those blocks a value that stays valid.
void castResultsThatLeaveBlocks(Operation *op);

/// Upstream refuses an op that does not declare its effects. One that has no
/// buffer cannot matter to ownership, so a cast takes its place during `run`.
LogicalResult withoutOpaqueOps(ModuleOp module,
                               function_ref<LogicalResult()> run);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_WORKAROUNDS_DEALLOCATION_H
