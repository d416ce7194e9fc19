//===- LayoutUses.h - What a layout would do to an argument ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_LAYOUTUSES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_LAYOUTUSES_H

#include "Analysis/InPlace/CopyReport.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::iu {

/// Returns whether `op` expands or collapses a memref of static shape.
bool isStaticBufferReshape(Operation *op);

/// Returns why a memref argument of a public function must or should be copied
/// to row-major order, instead of being used with `layout`, if it should.
std::optional<CopyReport> findLayoutCopy(BlockArgument argument,
                                         StridedLayoutAttr layout,
                                         SymbolTable &symbols);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_LAYOUTUSES_H
