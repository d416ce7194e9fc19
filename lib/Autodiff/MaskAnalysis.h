//===- MaskAnalysis.h - Which derivatives need masks ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_MASKANALYSIS_H
#define INDEXEDUPDATE_LIB_AUTODIFF_MASKANALYSIS_H

#include "Autodiff/Activity.h"

namespace mlir::iu {

enum class Mode : uint8_t { Forward, Reverse };

/// Finds which derivatives need a mask (see Derivative.h). A derivative is
/// *full* if its mask is known to be all true. A derivative needs a mask only
/// if it is not full and flows, through values that are not full, into an op
/// that could turn a zero into a NaN, such as a product.
class MaskAnalysis {
public:
  /// The tangents or seeds of `given` are full. The caller needs the masks of
  /// `wanted`.
  MaskAnalysis(Block &block, const Activity &activity, Mode mode,
               ValueRange given, ValueRange wanted);

  bool isFull(Value value) const { return full.contains(value); }
  bool needsMask(Value value) const { return masked.contains(value); }

private:
  DenseSet<Value> full, masked;
};

/// Returns whether the rules of `op` are known to map a zero derivative to
/// zero, even where the op's operands are infinite or NaN.
bool preservesZeros(Operation *op);

/// Returns whether `op` is a scalar select, minimum or maximum.
bool isSelectLike(Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_MASKANALYSIS_H
