//===- ApplyLayouts.h - Arguments that are used where they lie ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_APPLYLAYOUTS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_APPLYLAYOUTS_H

#include "Analysis/InPlace/CopyReport.h"
#include "mlir/Pass/Pass.h"

namespace mlir::iu {

/// Returns whether any argument of a function of `module` has `iu.layout`.
bool hasLayouts(ModuleOp module);

/// Creates `iu-apply-layouts`, which adds each copy that it makes to `copies`.
std::unique_ptr<Pass>
createApplyLayoutsPass(SmallVectorImpl<CopyReport> &copies);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_APPLYLAYOUTS_H
