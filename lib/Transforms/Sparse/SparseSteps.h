//===- SparseSteps.h - Gradients that stay dense ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_SPARSESTEPS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_SPARSESTEPS_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// A gradient with few rows that even so costs a pass over all rows.
struct DenseGradient {
  Value tensor;
  /// The op that needs or changes the other rows.
  Operation *culprit;
  /// Whether any of its uses is, or could have been, a sparse step.
  bool hasStep;
};

/// Returns the gradients under `root` that cost so after `iu-sparse-steps`.
/// This may change `root`, though not what it computes.
SmallVector<DenseGradient> findDenseGradients(Operation *root);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_SPARSESTEPS_H
