//===- CoreOps.h - The ops that lowering goes through ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_COREOPS_H
#define INDEXEDUPDATE_LIB_IR_COREOPS_H

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace mlir::iu::detail {
/// Verifies that the body takes one `index` for each extent.
LogicalResult verifyKernelOp(Operation *op);
} // namespace mlir::iu::detail

#include "IR/CoreEnums.h.inc"
#include "IR/KernelOpInterface.h.inc"

namespace mlir::iu {
/// The `shard.grid` of the ranks that call a function together.
inline constexpr StringLiteral kGridName = "iu.ranks";
} // namespace mlir::iu

#define GET_OP_CLASSES
#include "IR/CoreOps.h.inc"

#endif // INDEXEDUPDATE_LIB_IR_COREOPS_H
