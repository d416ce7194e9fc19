//===- Decompose.h - Replaces ops that have no batching rule ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_DECOMPOSE_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_DECOMPOSE_H

#include "mlir/IR/Block.h"

namespace mlir::iu::batching {

/// Rewrites `body`, a copy of a function's, into ops that have batching rules.
/// `arguments` lists its batched arguments.
void decompose(Block &body, ArrayRef<int64_t> arguments);

} // namespace mlir::iu::batching

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_DECOMPOSE_H
