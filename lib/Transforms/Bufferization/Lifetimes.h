//===- Lifetimes.h - When buffers are allocated and freed -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_LIFETIMES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_LIFETIMES_H

#include "Transforms/Bufferization/AliasClasses.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

namespace mlir::iu {

/// Returns whether the buffer may be used, after `use`, in ways that alias
/// analysis cannot see.
bool mayEscape(OpOperand &use);

/// Moves allocations out of the loops under `root`.
void hoistAllocations(Operation *root);

/// Frees each buffer right after its last use, instead of at `op`, which
/// upstream puts at the end of a block to free all that the block owns.
void freeEarly(bufferization::DeallocOp op, const AliasClasses &classes);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BUFFERIZATION_LIFETIMES_H
