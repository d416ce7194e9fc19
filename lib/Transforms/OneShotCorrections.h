//===- OneShotCorrections.h - Where One-Shot misses a copy ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Upstream's models of a few ops let a write in place change a value that is
// still needed. These functions restore the value semantics.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_ONESHOTCORRECTIONS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_ONESHOTCORRECTIONS_H

#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"

namespace mlir::iu {

/// Returns a copy of `tensor` that is made just before `op`.
Value copyBefore(Operation *op, Value tensor);

/// Rewrites the ops whose reads or aliases the analysis would not see.
void prepareForAnalysis(Operation *root);

/// Returns the operands that need a copy which One-Shot may not make.
SmallVector<OpOperand *>
findMissedCopies(Operation *root,
                 const bufferization::OneShotAnalysisState &analysis);

/// Gives `use` a copy of its tensor, unless it has one to itself already.
void ensureCopied(OpOperand &use);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_ONESHOTCORRECTIONS_H
