//===- Canonicalize.h - The canonicalizer, less a few patterns ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_WORKAROUNDS_CANONICALIZE_H
#define INDEXEDUPDATE_LIB_WORKAROUNDS_CANONICALIZE_H

#include "mlir/Pass/Pass.h"

namespace mlir::iu {

/// Creates a canonicalizer that does not fold `truncf(sitofp(x))` or
/// `truncf(uitofp(x))`, since that would round once where the program rounds
/// twice.
std::unique_ptr<Pass> createBufferCanonicalizerPass();

/// Likewise, and without two more patterns. `ForOpTensorCastFolder` wrongly
/// assumes that a loop keeps an extent that was static before it.
/// `ConvertTrivialIfToSelect` turns a branch that swaps two tensors into two
/// selects, after which the in-place analysis must assume that they alias.
std::unique_ptr<Pass> createTensorCanonicalizerPass();

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_WORKAROUNDS_CANONICALIZE_H
