//===- FoldedConstants.h - Constants that must stay constant --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_FOLDEDCONSTANTS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_FOLDEDCONSTANTS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::iu {

/// Returns the ops that lead to a math function whose operands depend on no
/// argument of a public function. The compiler may evaluate such a function
/// itself, and round otherwise than the library does at run time.
DenseSet<Operation *> findFoldedConstants(ModuleOp module);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_FOLDEDCONSTANTS_H
