//===- Residuals.h - Forward values for backward code ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_RESIDUALS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_RESIDUALS_H

#include "Autodiff/ControlFlow.h"

namespace mlir::iu {

/// Replaces each use of a *residual* with a restored, recomputed or saved copy.
/// A residual is a value of a forward block that the backward block uses out of
/// scope. `reversals` must list inner blocks first. Loops and branches are
/// rebuilt, which invalidates their results.
LogicalResult supplyResiduals(ArrayRef<Reversal> reversals);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_RESIDUALS_H
