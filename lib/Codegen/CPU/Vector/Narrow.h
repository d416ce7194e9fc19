//===- Narrow.h - Index arithmetic in 32 bits -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_NARROW_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_NARROW_H

#include "mlir/IR/Block.h"

namespace mlir::iu {

/// Computes in `i32` each `index` of `block` of which only the low 32 bits are
/// needed, so that a vector holds twice as many.
void narrowIndices(Block &block);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_VECTOR_NARROW_H
