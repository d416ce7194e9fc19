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

/// Applies the rewrites of `iu-simplify` whose root is `op`. This erases no op
/// after `op`.
void applyAlgebra(IndexedOpInterface op);

/// Replaces a select between two whole tensors with an `scf.if`. An elementwise
/// select needs a uniform condition, and `gains` must accept one of its sides.
void convertChoiceToBranch(Operation *op, function_ref<bool(Value)> gains);

/// Replaces `read` by its tensor or a reshape of that, if it reads all elements
/// in order.
LogicalResult convertToReshape(AtOp read);

/// Returns whether `op` is a `tensor.collapse_shape` or a
/// `tensor.expand_shape`.
bool regroupsAxes(Operation *op);

/// Merges the static reshapes in `block` that give one tensor the same shape.
void mergeReshapes(Block *block);

/// Turns each select between two whole tensors into an `scf.if`. Then sinks
/// updates into the branch that uses them, or undoes them in the other.
void convertChoicesToBranches(Operation *root);

/// Replaces each `iu.stop_gradient` under `root` by its operand.
void eraseStopGradients(Operation *root);

/// Replaces `op`, and erases the ops that become dead as a result.
void replaceAndPrune(Operation *op, ValueRange replacements);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_ALGEBRA_H
