//===- MapCopies.h - Replace a copy with an elementwise op ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_MAPCOPIES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_MAPCOPIES_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::iu {

/// Rewrites `f(x.at[s].set(v))` to `f(x).at[s].set(f(v))`, where `map` is the
/// elementwise `f`. This applies if `x` is an argument that is not donated: `f`
/// then makes the new buffer, and `x` is not copied.
void mapBeforeWrite(linalg::GenericOp map);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_MAPCOPIES_H
