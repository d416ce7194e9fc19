//===- Overlap.h - Kernels that read their destination --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel's reads must see the old elements of its destination. The kernel can
// still run in place if no element is read after it has been written.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_OVERLAP_H
#define INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_OVERLAP_H

#include "IR/CoreOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::iu {

/// `constant + sum(coefficient * term)`, over `index` values.
struct LinearSum {
  bool isZero() const { return terms.empty() && constant == 0; }

  int64_t constant = 0;
  /// No coefficient is 0.
  llvm::SmallMapVector<Value, int64_t, 4> terms;
};

/// A read of a kernel's destination at a fixed distance from the written
/// position, as in `x[i] = x[i + 2]`.
struct Shift {
  /// Returns whether the read trails the write, as in `x[i] = x[i - 1]`, if
  /// that is known at compile time.
  std::optional<bool> isBehind() const {
    return lead.terms.empty() ? std::optional(lead.constant < 0) : std::nullopt;
  }

  /// The outermost loop along which the read is shifted.
  unsigned loop;
  /// The variable in which both positions are linear: the loop's coordinate
  /// `i`, or `select(c, last - i, i)` if the direction is chosen at run time.
  Value counter;
  /// How far the read is ahead of the write: 2 in `x[i] = x[i + 2]`. The terms
  /// are defined outside the kernel.
  LinearSum lead;
};

/// Returns the shift of `read`, if running its loop in the right direction is
/// enough for `read` to see the old element.
std::optional<Shift> findShift(tensor::ExtractOp read, KernelOpInterface op);

/// Returns whether `read` is known never to see an element that the owner of
/// `dest` has written to `dest`.
bool seesOldElement(tensor::ExtractOp read, OpOperand &dest);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_OVERLAP_H
