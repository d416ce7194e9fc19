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

/// Returns whether each element of `op`'s result can be computed on its own.
bool isProducer(linalg::LinalgOp op);

/// Returns whether `op` is a view of a whole tensor whose positions map to
/// those of its source without a division for each element.
bool isCheapView(Operation *op);

/// Returns whether `op` is a static `tensor.collapse_shape` whose positions
/// need divisions to map to those of its source.
bool mergesAxes(Operation *op);

/// Builds the load that `op` makes of `operand` at `point`.
tensor::ExtractOp buildLoad(IndexBuilder &b, linalg::LinalgOp op,
                            OpOperand &operand, ValueRange point);

/// Inlines the body of `producer` in front of `read`, to compute the element
/// read. Only `isCheapView` and `mergesAxes` ops may lie between the two.
Value buildElement(linalg::LinalgOp producer, tensor::ExtractOp read,
                   OpBuilder::Listener *listener);

/// Moves a `linalg.index` out of nested regions into the linalg op's own block,
/// where `buildElement` expects it.
void hoistIndexOp(linalg::IndexOp index);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_PRODUCER_H
