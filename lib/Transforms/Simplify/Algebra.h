//===- Algebra.h - Rules on reads and updates -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_ALGEBRA_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_ALGEBRA_H

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace mlir::iu {

/// Applies the rules of `iu-simplify` that end at `op`. This erases nothing
/// after it.
void applyAlgebra(IndexedOpInterface op);

/// Replaces `op` by an `scf.if` if it chooses all of one tensor or of another.
/// An elementwise op is replaced only if one of the two `gains` by that.
void convertChoiceToBranch(Operation *op, function_ref<bool(Value)> gains);

/// Replaces `read` by its tensor or a reshape of that, if it takes all in
/// order.
LogicalResult convertToReshape(AtOp read);

/// Returns whether `op` expands or collapses a tensor of static shape.
bool isStaticReshape(Operation *op);

/// Leaves `block` at most one such reshape of a tensor to each other shape.
void mergeReshapes(Block *block);

/// Turns each choice of all of one tensor or of another into an `scf.if`, and
/// has branches make, or take back, the updates that they choose between.
void guardChoices(Operation *root);

/// If `op` adds a multiple of a gradient to a table, has it update only the
/// rows that `adjoint` additions reach. This erases nothing after it.
void makeStepSparse(linalg::LinalgOp op);

/// Replaces each `iu.stop_gradient` under `root` by its operand.
void eraseStopGradients(Operation *root);

/// Replaces `op`, and erases what only it needed.
void replaceAndPrune(Operation *op, ValueRange replacements);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_ALGEBRA_H
