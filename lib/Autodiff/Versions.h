//===- Versions.h - Takes updates back ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The versions of a tensor form a chain: each comes from the one before by an
// update, a reshape, or a loop or branch that holds only such steps. An older
// version can be had from a newer one at the cost of what was overwritten. One
// side of a branch may also replace the tensor, which overwrites all of it.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_VERSIONS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_VERSIONS_H

#include "Autodiff/Residuals.h"
#include "Builders/TensorBuilder.h"

namespace mlir::iu {

/// Returns whether `op` gives the elements of its first operand, in order.
bool isReshape(Operation *op);

/// Returns `newest` and the versions before it, down to the first that is not
/// made by a step in `block`.
SmallVector<Value> getVersions(Value newest, Block &block);

/// If `version` comes from a branch with a side that replaces the version
/// before, returns that side.
Block *getReplacingSide(Value version);

/// Returns whether the steps between `versions` are known to overwrite, outside
/// any branch, so much that an undo costs about as much as a copy.
bool overwritesMuch(ArrayRef<Value> versions);

/// Builds a value with the elements of `tensor`. Unlike a cast, it is saved
/// where it stands, and is not recomputed by a supplier that restores nothing.
Value buildSnapshot(TensorBuilder &b, Value tensor);

/// Given the elements of `version`, builds those of the one before. This adds
/// reads to the forward code, and may build reversals, innermost first.
Value buildUndo(TensorBuilder &b, Value version, Value elements,
                SmallVectorImpl<Reversal> &reversals);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_VERSIONS_H
