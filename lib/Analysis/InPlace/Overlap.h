//===- Overlap.h - Kernels that read their destination --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel must see its destination as it was before. It can still run in
// place if no element is read after it has been written.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_OVERLAP_H
#define INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_OVERLAP_H

#include "IR/CoreOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::iu {

/// Returns whether `read` never sees what the kernel that owns `dest` writes
/// there.
bool seesOldElement(tensor::ExtractOp read, OpOperand &dest);

/// Makes that so for `reads`, if they lie a fixed distance from the positions
/// that `op` writes, by having `op` run towards them. A failure changes
/// nothing.
LogicalResult runTowards(ScatterOp op, ArrayRef<tensor::ExtractOp> reads);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_OVERLAP_H
