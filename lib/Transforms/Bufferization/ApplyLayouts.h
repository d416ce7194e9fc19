//===- ApplyLayouts.h - Arguments that are used where they lie ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_APPLYLAYOUTS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_APPLYLAYOUTS_H

#include "Analysis/InPlace/CopyReport.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Pass/Pass.h"

namespace mlir::iu {

/// Returns whether any argument of a function of `module` has `iu.layout`.
bool hasLayouts(ModuleOp module);

/// Creates `iu-apply-layouts`, which adds each copy that it makes to `copies`.
std::unique_ptr<Pass>
createApplyLayoutsPass(SmallVectorImpl<CopyReport> &copies);

/// Returns whether `op` expands or collapses a memref of static shape.
bool isStaticBufferReshape(Operation *op);

/// Returns why a memref argument of a public function must or should be copied
/// to row-major order, instead of being used with `layout`, if it should.
std::optional<CopyReport> findLayoutCopy(BlockArgument argument,
                                         StridedLayoutAttr layout,
                                         SymbolTable &symbols);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_APPLYLAYOUTS_H
