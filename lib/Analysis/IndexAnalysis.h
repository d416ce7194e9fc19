//===- IndexAnalysis.h - What is known of an op's indices -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_INDEXANALYSIS_H
#define INDEXEDUPDATE_LIB_ANALYSIS_INDEXANALYSIS_H

#include "IR/SubscriptLayout.h"
#include "IndexedUpdate/IR/Ops.h"

namespace mlir::iu {

/// Tells rewrites and lowerings whether an op's indices are unique, sorted or
/// in bounds, from its flags, slices and masks and the ops that define its
/// index arrays. A result of false means "not known".
class IndexAnalysis {
public:
  using Entry = SubscriptLayout::Entry;

  explicit IndexAnalysis(IndexedOpInterface op);

  const SubscriptLayout &getLayout() const { return layout; }

  /// Returns whether no position is selected twice. Index -1 repeats index n-1.
  bool isUnique() const;
  /// Returns whether the advanced indices select positions in sorted order.
  bool isSorted() const;
  /// Returns whether the op selects all elements in their order, as `x[:, new]`
  /// does.
  bool selectsAll() const;
  /// Returns whether every index is in bounds, so the `oob` mode has no effect.
  bool isInBounds() const;

  bool isInBounds(const Entry &entry) const;
  bool isNonNegative(const Entry &entry) const;
  /// Returns a slice that selects the same positions as a 1-D index array.
  std::optional<SubscriptItem> getSlice(const Entry &array) const;

private:
  bool countsWholeAxis(const Entry &array) const;
  int64_t getSize(const Entry &entry) const;
  bool keepsDistinct(const Entry &array) const;
  bool keepsOrder(const Entry &array) const;
  std::optional<SmallVector<int64_t>> getPositions(const Entry &array) const;
  bool isInjective(const Entry &array) const;

  mutable IndexedOpInterface op;
  SubscriptLayout layout;
};

/// Returns whether two ops select the same positions, given equal shapes.
bool selectAlike(IndexedOpInterface lhs, IndexedOpInterface rhs);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INDEXANALYSIS_H
