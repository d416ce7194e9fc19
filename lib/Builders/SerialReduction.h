//===- SerialReduction.h - Reduction kernels as scalar loops --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BUILDERS_SERIALREDUCTION_H
#define INDEXEDUPDATE_LIB_BUILDERS_SERIALREDUCTION_H

#include "Builders/ReductionBody.h"

namespace mlir::iu {

/// Builds what a reduction kernel does where its kept loops have `coordinates`:
/// it writes one element of `dest`, or for a scan, one line. Returns the new
/// `dest`.
Value reduceSerially(IndexBuilder &b, const ReductionBody &body,
                     ValueRange coordinates, Value dest);

/// Builds the result of `op` with plain loops.
Value reduceSerially(IndexBuilder &b, ReduceOp op);

/// Returns whether the fold or contraction `op` has so few terms that
/// `expandReduction` builds no loop for them.
bool isShortReduction(Operation *op);

/// Builds upstream's ops for a reduction kernel on tensors, and returns their
/// result. But for a scan, that is one parallel `linalg.generic`.
Value expandReduction(Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_BUILDERS_SERIALREDUCTION_H
