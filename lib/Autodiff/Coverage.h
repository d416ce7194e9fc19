//===- Coverage.h - Which derivatives need masks --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_COVERAGE_H
#define INDEXEDUPDATE_LIB_AUTODIFF_COVERAGE_H

#include "Autodiff/Activity.h"

namespace mlir::iu {

enum class Mode : uint8_t { Forward, Reverse };

/// A derivative is *whole* if its mask is known to hold everywhere. Any other
/// needs its mask only if it flows on, through none that is whole, to an op
/// that may make something of a zero.
class Coverage {
public:
  /// The sweep of `block` starts from whole derivatives of `whole`, and is to
  /// give the masks of `wanted`.
  Coverage(Block &block, const Activity &activity, Mode mode, ValueRange whole,
           ValueRange wanted);

  bool isWhole(Value value) const { return whole.contains(value); }
  bool needsMask(Value value) const { return masked.contains(value); }

private:
  DenseSet<Value> whole, masked;
};

/// Returns whether the rules of `op` are known to take zeros to zeros, even
/// where its operands are infinite or NaN.
bool keepsZeros(Operation *op);

/// Returns whether `op` is a scalar op that picks among its operands.
bool isChoice(Operation *op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_COVERAGE_H
