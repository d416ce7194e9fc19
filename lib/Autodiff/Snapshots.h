//===- Snapshots.h - Saves a tensor only where a branch needs it ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A loop saves a residual on every iteration. If only the derivative of a
// branch needs a tensor, the branch takes a *snapshot* (a copy) of it. The
// snapshot is defined in the branch, so it is saved only if the branch runs.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_SNAPSHOTS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_SNAPSHOTS_H

#include "Autodiff/ControlFlow.h"

namespace mlir::iu {

/// The forward block of each backward block.
using Counterparts = DenseMap<Block *, Block *>;

/// Builds a snapshot, `iu.at %tensor[...]`. A cast would not do: backward code
/// would recompute the cast from `tensor`, whereas a read is saved.
Value buildSnapshot(TensorBuilder &b, Value tensor);

/// Returns whether `use` lies in the backward code of the block `forward`.
bool isInBackwardOf(Block *forward, OpOperand &use,
                    const Counterparts &counterparts);

/// Redirects the backward `uses` of a tensor to snapshots, if all are in
/// branches directly in `outer`, on one side per branch. Returns those sides.
SmallVector<Reversal> takeSnapshots(ArrayRef<OpOperand *> uses, Reversal outer,
                                    const Counterparts &counterparts);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_SNAPSHOTS_H
