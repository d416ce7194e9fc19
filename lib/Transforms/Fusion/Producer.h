//===- Producer.h - One element of a parallel linalg op -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_PRODUCER_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_PRODUCER_H

#include "Builders/IndexBuilder.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {

/// Returns whether any element of the result of `op` can be computed alone.
bool isProducer(linalg::LinalgOp op);

/// Returns whether `op` shows all elements of a tensor at positions that are
/// cheap to translate.
bool isTransparent(Operation *op);

/// Returns whether `op` merges static axes, so that it takes divisions to
/// translate a position.
bool mergesAxes(Operation *op);

/// Builds the load that `op` makes of `operand` at `point`.
tensor::ExtractOp buildLoad(IndexBuilder &b, linalg::LinalgOp op,
                            OpOperand &operand, ValueRange point);

/// Builds, in front of `read`, the element that it gives. Only ops that are
/// transparent or merge axes may lie between the two.
Value buildElement(linalg::LinalgOp producer, tensor::ExtractOp read,
                   OpBuilder::Listener *listener);

/// Moves a nested `linalg.index` to the top of its body, which is where
/// `buildElement` looks.
void raiseIndices(linalg::IndexOp index);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_PRODUCER_H
