//===- SaveSources.h - Store a source instead of a larger read ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_SAVESOURCES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_SAVESOURCES_H

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace mlir::iu {

/// In `h.at[to].add(h[from])`, the read cannot be fused into the update, which
/// overwrites `h`. If the read is much larger than `h`, as it is for the edges
/// of a graph, this has it read a new temporary that holds `h`. Once the read
/// is fused, that is the only temporary. Returns whether `producer` changed.
bool saveSources(linalg::LinalgOp producer, const InPlaceAnalysis &analysis);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_SAVESOURCES_H
