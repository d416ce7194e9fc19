//===- IntegerValues.h - Ranges and progressions of integers --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Upstream's range analysis stops at tensors. These functions look through the
// ops that define a tensor, up to a fixed number of ops.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_INTEGERVALUES_H
#define INDEXEDUPDATE_LIB_ANALYSIS_INTEGERVALUES_H

#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace mlir::iu {

/// Returns bounds on an integer, or on the elements of a tensor of them.
ConstantIntRanges getRange(Value value);

/// The elements of a tensor, as `start + sum(steps[i] * coordinates[i])`.
struct Progression {
  /// Returns the least and the greatest offset from `start` within `shape`.
  std::optional<std::pair<int64_t, int64_t>>
  getReach(ArrayRef<int64_t> shape) const;

  /// Absent if it is known only at run time. The sum may then wrap at 64 bits.
  std::optional<int64_t> start;
  SmallVector<int64_t> steps;
};

std::optional<Progression> getProgression(Value tensor);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INTEGERVALUES_H
