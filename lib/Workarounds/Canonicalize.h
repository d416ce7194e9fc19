//===- Canonicalize.h - Canonicalization, less a few patterns -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_WORKAROUNDS_CANONICALIZE_H
#define INDEXEDUPDATE_LIB_WORKAROUNDS_CANONICALIZE_H

#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace mlir::iu {

/// Canonicalizes as the description of `iu-canonicalize` says.
class Canonicalizer {
public:
  Canonicalizer(MLIRContext *context, bool isBufferized);

  void run(Operation *root) const;

private:
  bool isBufferized;
  /// These leave a loop or a branch alone if it has many results.
  FrozenRewritePatternSet narrowPatterns;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_WORKAROUNDS_CANONICALIZE_H
