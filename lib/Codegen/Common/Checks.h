//===- Checks.h - What the lowerings of iu.check share --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_COMMON_CHECKS_H
#define INDEXEDUPDATE_LIB_CODEGEN_COMMON_CHECKS_H

#include "IR/CoreOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

namespace mlir::iu {

/// Rewrites a `cf.assert` as an `iu.check`, so that its failure ends the call
/// and not the process.
void convertToCheck(cf::AssertOp op);

/// Replaces `op` with a `cf.assert`, and its witness with its condition.
void convertToAssert(CheckOp op);

/// Returns the kind, the location, the cause and the message of `op`, in the
/// form that `runtime::decodeCheck` takes.
std::string encodeCheck(CheckOp op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_CHECKS_H
