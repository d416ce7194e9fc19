//===- SparseSteps.h - Gradients that stay dense ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_SPARSESTEPS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_SPARSESTEPS_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// A gradient that would be cheaper as a list of rows, and is dense even so.
struct DenseGradient {
  Value tensor;
  /// The op that needs all of its elements.
  Operation *obstacle;
  /// Whether it would otherwise have had a sparse step.
  bool losesStep;
};

/// Returns the gradients under `root` that `iu-sparse-steps` would leave dense.
/// This may change `root`, though not what it computes.
SmallVector<DenseGradient> findDenseGradients(Operation *root);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_SPARSESTEPS_H
