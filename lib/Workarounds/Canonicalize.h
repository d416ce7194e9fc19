//===- Canonicalize.h - The canonicalizer, less a few patterns ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_WORKAROUNDS_CANONICALIZE_H
#define INDEXEDUPDATE_LIB_WORKAROUNDS_CANONICALIZE_H

#include "mlir/Pass/Pass.h"

namespace mlir::iu {

/// Leaves out the patterns that skip the rounding between two conversions.
std::unique_ptr<Pass> createBufferCanonicalizerPass();

/// Leaves out two more. One changes what a program means: it assumes that a
/// loop keeps any extent that was static before the loop. The other parts a
/// branch into selects, which hides that a swap leaves two tensors apart.
std::unique_ptr<Pass> createTensorCanonicalizerPass();

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_WORKAROUNDS_CANONICALIZE_H
