//===- Sink.h - Moves derivatives into branches ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_SINK_H
#define INDEXEDUPDATE_LIB_AUTODIFF_SINK_H

#include "Autodiff/Activity.h"

namespace mlir::iu {

/// Makes a branch of each choice, in a loop, of a number or a whole tensor that
/// takes a dense op to compute.
void branchOnCostlyChoices(Block &root);

/// Has a branch in a loop compute again each value whose derivative only that
/// branch needs, such as a norm that is compared and then divided by. The
/// iterations that do not take the branch then save nothing for it. This
/// outdates `activity`.
void sinkIntoBranches(Block &root, const Activity &activity);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_SINK_H
