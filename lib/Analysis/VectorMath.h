//===- VectorMath.h - Math functions that have a vector routine -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_VECTORMATH_H
#define INDEXEDUPDATE_LIB_ANALYSIS_VECTORMATH_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// Returns the C name of the function that `op` computes, such as "exp", if the
/// vector math library has it. Otherwise returns "".
StringRef getVectorMathName(Operation *op);

inline bool isVectorMath(Operation *op) {
  return !getVectorMathName(op).empty();
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_VECTORMATH_H
