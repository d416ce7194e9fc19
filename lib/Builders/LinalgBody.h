//===- LinalgBody.h - The body of a linalg op at one point ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BUILDERS_LINALGBODY_H
#define INDEXEDUPDATE_LIB_BUILDERS_LINALGBODY_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::iu {

/// Returns the position of the element of `operand` that `op` takes at `point`,
/// which has a coordinate for each loop.
SmallVector<Value> buildOperandPosition(ImplicitLocOpBuilder &b,
                                        linalg::LinalgOp op, OpOperand &operand,
                                        ValueRange point);

/// Clones the body of `op` as it runs at `point`, and returns what it yields.
/// A block argument that is used, and not in `mapping` already, is loaded from
/// its operand. With `shouldClone`, only the ops that it accepts are cloned.
/// Afterwards `mapping` takes the body's values to the new ones.
SmallVector<Value>
cloneBodyAt(ImplicitLocOpBuilder &b, linalg::LinalgOp op, ValueRange point,
            IRMapping &mapping,
            function_ref<bool(Operation *)> shouldClone = nullptr);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_BUILDERS_LINALGBODY_H
