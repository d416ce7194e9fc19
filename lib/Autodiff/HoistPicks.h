//===- HoistPicks.h - Read elements before computing with them ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_HOISTPICKS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_HOISTPICKS_H

#include "IndexedUpdate/IR/Ops.h"

namespace mlir::iu {

/// Rewrites `f(x, y)[i, j]` to `f(x[i, j], y[i, j])`, if `f` is elementwise and
/// has no other use, and the read picks distinct elements. Cross-entropy picks
/// from a log-softmax so. The derivative of `f` then costs only those elements,
/// and needs no mask to tell them from the others.
void hoistPick(AtOp op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_HOISTPICKS_H
