//===- Rewrites.h - What iu-fuse does besides inlining --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_REWRITES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_REWRITES_H

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::iu {

/// In `h.at[to].add(h[from])`, the read cannot be fused into the update, which
/// overwrites `h`. If the read is much larger than `h`, as it is for the edges
/// of a graph, this has it read a new temporary that holds `h`. Once the read
/// is fused, that is the only temporary. Returns whether `producer` changed.
bool saveSources(linalg::LinalgOp producer, const InPlaceAnalysis &analysis);

/// Moves each elementwise op of `block` that is the only user of a kernel's
/// result into the epilogue of that kernel. `tanh(a @ b + c)` then writes one
/// tensor, from tiles that are still in the cache.
void fuseEpilogues(Block *block);

/// Rewrites `f(x.at[s].set(v))` to `f(x).at[s].set(f(v))`, where `map` is the
/// elementwise `f`. This applies if `x` is an argument that is not donated: `f`
/// then makes the new buffer, and `x` is not copied.
void mapBeforeWrite(linalg::GenericOp map);

/// Makes each large elementwise op of `block` write over a temporary that it is
/// the last to read, if there is one, rather than into a new tensor.
void reuseInputs(Block *block);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_REWRITES_H
