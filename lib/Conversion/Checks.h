//===- Checks.h - What the lowerings of iu.check share --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CONVERSION_CHECKS_H
#define INDEXEDUPDATE_LIB_CONVERSION_CHECKS_H

#include "IR/CoreOps.h"

namespace mlir::iu {

/// Replaces `op` with a `cf.assert`, and its witness with its condition.
void convertToAssert(CheckOp op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CONVERSION_CHECKS_H
