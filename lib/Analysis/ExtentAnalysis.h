//===- ExtentAnalysis.h - Which dynamic extents are equal -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_EXTENTANALYSIS_H
#define INDEXEDUPDATE_LIB_ANALYSIS_EXTENTANALYSIS_H

#include "IndexedUpdate/IR/Ops.h"

namespace mlir::iu {

/// Follows a dynamic extent back to where it was first known. It assumes that
/// the ops on the way do not fail. It remembers its answers, so it must not
/// outlive a value that it has seen.
class ExtentAnalysis {
public:
  /// An axis of a tensor, or else an integer and `kScalar`.
  using Origin = std::pair<Value, int64_t>;
  static constexpr int64_t kScalar = -1;

  /// The result is defined wherever `extent` is.
  Origin find(Origin extent);
  /// Returns the origin of a dimension of what `op` selects, if it has one.
  std::optional<Origin> find(IndexedOpInterface op, unsigned dim);

  /// These hold for static extents too.
  bool areEqual(Origin lhs, Origin rhs);
  bool isPositive(Origin extent);
  bool haveSameShape(Value lhs, Value rhs);
  /// Returns whether `value` needs no run-time check to be broadcast to what
  /// `op` selects.
  bool fitsSelection(Value value, IndexedOpInterface op);

  /// A *premise* compares an extent of a function's arguments with another, or
  /// with 0, and is asserted before the function touches any element.
  bool isPremise(Operation *op);
  static bool mayPrecedePremise(Operation *op);

private:
  std::optional<Origin> step(Origin extent);
  std::optional<Origin> stepThroughRegions(Origin extent);
  void readPremises(Block *entry);

  DenseMap<Origin, Origin> parents;
  DenseSet<Block *> entries;
  DenseSet<Operation *> premises;
  DenseSet<Origin> positives;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_EXTENTANALYSIS_H
