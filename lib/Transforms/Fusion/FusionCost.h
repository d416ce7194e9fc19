//===- FusionCost.h - When recomputing beats storing ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_FUSIONCOST_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_FUSIONCOST_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::iu {

/// Returns the outermost kernel that contains `op`, or `op` if there is none.
Operation *getKernel(Operation *op);

/// Returns whether an element of `producer` needs no load, and next to no work.
bool isFree(linalg::LinalgOp producer);

// A *read* is the operand of a `tensor.extract` or an input of a linalg op.

/// Returns whether two reads are in one block, and give the same element.
bool readsAlike(OpOperand &lhs, OpOperand &rhs);

/// Returns whether `reads` are known to read so few elements of a reshaped
/// tensor of `type` that delinearizing each position costs less than storing
/// the whole tensor.
bool readSmallPart(ArrayRef<OpOperand *> reads, ShapedType type);

/// Returns whether computing an element at each of `reads` costs less than
/// storing all elements once. A tiled kernel has tiles of `tileExtent` along
/// each loop.
bool isWorthFusing(linalg::LinalgOp producer, ArrayRef<OpOperand *> reads,
                   int64_t tileExtent);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_FUSIONCOST_H
