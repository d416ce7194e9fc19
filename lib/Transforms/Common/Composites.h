//===- Composites.h - Tensor ops as linalg ops and updates ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_COMPOSITES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_COMPOSITES_H

#include "Builders/TensorBuilder.h"

namespace mlir::iu {

/// Builds the result of a `tensor.concat`, a `tensor.generate` or a
/// `tensor.pad` from `linalg` ops and `iu.set`.
Value expandComposite(TensorBuilder &b, Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_COMMON_COMPOSITES_H
