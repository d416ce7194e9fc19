//===- Combiner.h - The op that takes a term into a running value ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block has a *combiner* if it yields `combiner(old, term)`, where `old` is a
// block argument that nothing else uses:
//
//   ^bb0(%x: f32, %old: f32):
//     %term = arith.mulf %x, %x : f32
//     %new = arith.addf %old, %term : f32  // The combiner.
//     linalg.yield %new : f32
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_COMBINER_H
#define INDEXEDUPDATE_LIB_ANALYSIS_COMBINER_H

#include "IR/CoreOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace mlir::iu {

/// Returns the combiner that takes `old` as either operand, or null.
Operation *matchCombiner(BlockArgument old);

/// Returns the combiner of a reduction that has one result, or null.
Operation *matchCombiner(linalg::LinalgOp op);

/// Returns whether `combiner` is associative and commutative, up to rounding.
bool isAssociative(Operation *combiner);

/// Returns the combiner of `op` if it is the only op in `iu.combine` and the
/// updates may be reordered and regrouped, or else null. A combiner that is not
/// commutative has the old element as its first operand.
Operation *matchOrderFreeCombiner(KernelOpInterface op);

/// Returns the `e` with `combiner(x, e) == x`, for an order-free combiner.
TypedAttr getIdentity(Operation *combiner);

/// Returns the operand of `combiner` that is not the old element.
Value getCombinedTerm(Operation *combiner);

/// Builds `combiner(x, y)`, in the type of `x`.
Value applyCombiner(OpBuilder &b, Operation *combiner, Value x, Value y);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_COMBINER_H
