//===- Outline.h - Moves ops into a function of their own -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_COMMON_OUTLINE_H
#define INDEXEDUPDATE_LIB_CODEGEN_COMMON_OUTLINE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Adds a function with internal linkage, and no body, arguments or results.
/// Its name is `name`, with a suffix if that is taken.
func::FuncOp createInternalFunction(Location loc, StringRef name,
                                    SymbolTable &symbols);

/// Moves `ops` into `function`, which is new, and makes it return `results`.
/// Its parameters are `leading`, and then every other value that the ops use
/// from outside, but for constants, which are cloned. Returns those values.
///
/// Upstream's `outlineSingleBlockRegion` and `makeRegionIsolatedFromAbove` take
/// only whole regions, and leave the caller no say in the order of parameters.
SmallVector<Value> outline(ArrayRef<Operation *> ops, func::FuncOp function,
                           ValueRange leading = {}, ValueRange results = {});
/// Likewise, for all ops of `block` but its terminator.
SmallVector<Value> outline(Block &block, func::FuncOp function,
                           ValueRange leading = {});

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_COMMON_OUTLINE_H
