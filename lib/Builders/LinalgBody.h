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

/// Builds a `linalg.index` for each of the first `count` loops.
SmallVector<Value> buildLoopIndices(ImplicitLocOpBuilder &b, unsigned count);

/// Builds a parallel `linalg.generic` on tensors. `body` is given an element of
/// each operand, and returns one for each output. Inputs without an entry in
/// `inputMaps`, and all outputs, have the identity map.
ResultRange buildParallel(ImplicitLocOpBuilder &b, ValueRange inputs,
                          ValueRange outputs,
                          function_ref<SmallVector<Value>(ValueRange)> body,
                          ArrayRef<AffineMap> inputMaps = {});

/// Returns whether each coordinate is the `linalg.index` of its own axis.
bool isOwnPosition(ValueRange position);

/// Returns whether `use` is an input of a linalg op whose body does not use it.
bool isUnreadInput(OpOperand &use);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_BUILDERS_LINALGBODY_H
