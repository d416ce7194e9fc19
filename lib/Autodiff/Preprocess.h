//===- Preprocess.h - Prepares a block for differentiation ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_PREPROCESS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_PREPROCESS_H

#include "IndexedUpdate/IR/Ops.h"

namespace mlir::iu {

/// Decomposes the active ops of `block` until all have rules, and moves ops to
/// where their derivatives cost least. `isOutput` picks the operands of the
/// terminator that are differentiated. `block` must be its op's only block.
void preprocessForDifferentiation(Block &block,
                                  function_ref<bool(unsigned)> isOutput);

/// Rewrites `f(x, y)[i, j]` to `f(x[i, j], y[i, j])`, if `f` is elementwise and
/// has no other use, and the read picks distinct elements. Cross-entropy picks
/// from a log-softmax so. The derivative of `f` then costs only those elements,
/// and needs no mask to tell them from the others.
void hoistPick(AtOp op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_PREPROCESS_H
