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

/// Marks a call of the runtime after which the function must end if the call as
/// a whole has failed.
inline constexpr StringLiteral kMayFailAttrName = "iu.may_fail";

/// Rewrites an assertion of the user's as a check, so that it too ends only the
/// call.
void convertToCheck(cf::AssertOp op);

/// Replaces `op` with a `cf.assert`, and its witness with its condition.
void convertToAssert(CheckOp op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_CHECKS_H
