//===- Algebra.h - Rules on reads and updates -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_ALGEBRA_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_ALGEBRA_H

#include "IndexedUpdate/IR/Ops.h"

namespace mlir::iu {

/// Applies the rules of `iu-simplify` that end at `op`. This erases nothing
/// after it.
void applyAlgebra(IndexedOpInterface op);

/// Turns `op` into an `scf.if`, if it chooses all of one tensor or of another.
void convertChoiceToBranch(Operation *op);

/// Has `branch` itself make, or take back, the updates that it chooses between.
void guardUpdates(Operation *branch);

/// Replaces `op`, and erases what only it needed.
void replaceAndPrune(Operation *op, ValueRange replacements);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_ALGEBRA_H
