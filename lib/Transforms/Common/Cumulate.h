//===- Cumulate.h - iu.cumulate as a loop -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_CUMULATE_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_CUMULATE_H

#include "IndexedUpdate/IR/Ops.h"

namespace mlir {
class RewriterBase;
} // namespace mlir

namespace mlir::iu {

/// Replaces `op` with a loop along its axis, each turn of which sets one slice.
void convertToLoop(RewriterBase &rewriter, CumulateOp op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_CUMULATE_H
