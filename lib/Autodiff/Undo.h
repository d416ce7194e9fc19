//===- Undo.h - Recovers older versions of a tensor -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The *versions* of a tensor form a chain. Each comes from the one before by an
// update, a reshape, or a loop or branch of such steps. An update is undone by
// saving the elements that it overwrites:
//
//   forward:   %old = iu.at %x[%i]      %y = iu.set %x[%i], %v
//   backward:  %x = iu.set %y[%i], %old
//
// One side of a branch may also replace the tensor, which overwrites all of it.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_UNDO_H
#define INDEXEDUPDATE_LIB_AUTODIFF_UNDO_H

#include "Autodiff/ControlFlow.h"

namespace mlir::iu {

/// Returns whether `op` is a cast or a reshape between ranked tensors.
bool isReshape(Operation *op);

/// Returns `newest` and its earlier versions, newest first. The list ends with
/// the first version that no step in `block` produces.
SmallVector<Value> getVersions(Value newest, Block &block);

/// If `version` is the result of a branch, returns the side that replaces the
/// previous version instead of updating it, or null.
Block *getReplacingSide(Value version);

/// Returns whether the steps between `versions` are known to overwrite, outside
/// any branch, so much that an undo costs about as much as a copy.
bool overwritesLargePart(ArrayRef<Value> versions);

/// Given `elements`, the backward code's copy of `version`, builds a copy of
/// the previous version. Adds reads to the forward code, and appends any new
/// loops and branches to `reversals`, inner ones first.
Value buildUndo(TensorBuilder &b, Value version, Value elements,
                SmallVectorImpl<Reversal> &reversals);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_UNDO_H
