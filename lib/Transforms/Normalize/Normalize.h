//===- Normalize.h - Resolve one subscript --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_NORMALIZE_NORMALIZE_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_NORMALIZE_NORMALIZE_H

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::iu {

/// Replaces `op` as `iu-normalize` does.
void normalize(RewriterBase &rewriter, IndexedOpInterface op,
               bool shouldCheckPromises);

/// Replaces `op` with an `iu.scan`, if it is an `iu.cumsum` or an
/// `iu.cumulate`.
void normalizeScan(Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_NORMALIZE_NORMALIZE_H
