//===- Lifetimes.h - When buffers are allocated and freed -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_LIFETIMES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_LIFETIMES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Moves allocations out of loops, and frees each buffer that stays in its
/// block right after its last use. Upstream's deallocation, which would free
/// everything at the end of the block, is left with the others.
void planLifetimes(func::FuncOp function);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_LIFETIMES_H
