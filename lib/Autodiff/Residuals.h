//===- Residuals.h - Forward values for backward code ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_RESIDUALS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_RESIDUALS_H

#include "Builders/TensorBuilder.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::iu {

/// A block of a loop or a branch, and a later one that runs once for each time
/// that it has, in the opposite order.
struct Reversal {
  Block *forward, *backward;
};

/// Builds the loop of a reversal. `supplyResiduals` sets its bound.
SmallVector<Value>
buildReverseLoop(TensorBuilder &b, ValueRange inits,
                 function_ref<SmallVector<Value>(ValueRange)> body);

/// Builds the branch of two reversals. `body` takes each block of `forward`.
SmallVector<Value>
buildReverseBranch(TensorBuilder &b, scf::IfOp forward,
                   function_ref<SmallVector<Value>(Block &)> body);

/// A *residual* is a value of a forward block that its backward block uses.
/// This recomputes, restores or saves each. `reversals` go innermost first.
/// Loops and branches are replaced, so their results must not be held on to.
LogicalResult supplyResiduals(ArrayRef<Reversal> reversals);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_RESIDUALS_H
