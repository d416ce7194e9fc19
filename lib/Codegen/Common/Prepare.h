//===- Prepare.h - Steps that every back end starts with ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_COMMON_PREPARE_H
#define INDEXEDUPDATE_LIB_CODEGEN_COMMON_PREPARE_H

#include "IR/CoreOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::iu {

class IndexBuilder;

/// Drops the witnesses that bufferized code no longer needs, and rewrites what
/// upstream would lower badly. Reports an op that is still on tensors, or
/// whose elements or indexing maps cannot be lowered.
LogicalResult prepareForLowering(Operation *root);

/// Returns the extent of each loop of a bufferized `op`.
SmallVector<Value> buildExtents(linalg::LinalgOp op);

/// Rewrites a bufferized `op` as a scatter. Returns null, and leaves it, if it
/// reduces to one element, has several results or has effects in its body.
ScatterOp convertToScatter(linalg::LinalgOp op);

/// Builds a scatter that sets each element of `dest` to what `body` builds from
/// its position.
ScatterOp buildFill(IndexBuilder &b, Value dest,
                    function_ref<Value(ValueRange)> body);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_PREPARE_H
