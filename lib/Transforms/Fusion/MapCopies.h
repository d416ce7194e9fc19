//===- MapCopies.h - Useful work in the place of a copy -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_MAPCOPIES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_MAPCOPIES_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::iu {

/// Turns `f(x.at[s].set(v))` into `f(x).at[s].set(f(v))`, where `map` is the
/// elementwise `f` and `x` is a borrowed argument, which then needs no copy.
void mapBeforeWrite(linalg::GenericOp map);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_MAPCOPIES_H
