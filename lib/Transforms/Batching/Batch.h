//===- Batch.h - Expands iu.vmap --------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_BATCH_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_BATCH_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Replaces each `iu.vmap` in `function` with ops on whole batches. Those in
/// the functions that it reaches are replaced first.
LogicalResult expandBatches(func::FuncOp function);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_BATCH_H
