//===- Preprocess.h - Prepares a block for differentiation ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_PREPROCESS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_PREPROCESS_H

#include "mlir/IR/Block.h"

namespace mlir::iu {

/// Decomposes the active ops of `block` until all have rules, and moves ops to
/// where their derivatives cost least. `isOutput` picks the operands of the
/// terminator that are differentiated. `block` must be its op's only block.
void preprocessForDifferentiation(Block &block,
                                  function_ref<bool(unsigned)> isOutput);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_PREPROCESS_H
