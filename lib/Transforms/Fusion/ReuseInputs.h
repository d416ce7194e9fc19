//===- ReuseInputs.h - Write a result over an input that dies -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_REUSEINPUTS_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_REUSEINPUTS_H

#include "mlir/IR/Block.h"

namespace mlir::iu {

/// Makes each large elementwise op of `block` write over a temporary that it is
/// the last to read, if there is one, rather than into a new tensor.
void reuseInputs(Block *block);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_FUSION_REUSEINPUTS_H
