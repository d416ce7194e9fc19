//===- Epilogue.h - Fuse a consumer into a matrix product -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_EPILOGUE_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_EPILOGUE_H

#include "mlir/IR/Block.h"

namespace mlir::iu {

/// Moves each elementwise op of `block` that is the only user of a kernel's
/// result into the epilogue of that kernel. `tanh(a @ b + c)` then writes one
/// tensor, from tiles that are still in the cache.
void fuseEpilogues(Block *block);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_EPILOGUE_H
