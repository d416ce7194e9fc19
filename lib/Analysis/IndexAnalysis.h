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

/// Says whether indices are unique, sorted or in bounds, from the op's flags,
/// its slices and masks, and what its index arrays are made of. Rewrites and
/// lowerings all ask here. A "false" means only that it is not known.
class IndexAnalysis {
public:
  using Entry = SubscriptLayout::Entry;

  explicit IndexAnalysis(IndexedOpInterface op);

  const SubscriptLayout &getLayout() const { return layout; }

  /// Returns whether no position is selected twice. -1 and n-1 are the same.
  bool isUnique() const;
  /// Returns whether the tuples of advanced positions never decrease.
  bool isSorted() const;
  /// Returns whether the `oob` mode never comes into play.
  bool isInBounds() const;

  // These are for an entry of the layout.
  bool isInBounds(const Entry &entry) const;
  bool isNonNegative(const Entry &entry) const;
  /// Returns a slice of the same positions as an array of rank 1.
  std::optional<SubscriptItem> getSlice(const Entry &array) const;

private:
  int64_t getSize(const Entry &entry) const;
  bool keepsApart(const Entry &array) const;
  std::optional<SmallVector<int64_t>> getPositions(const Entry &array) const;
  bool isInjective(const Entry &array) const;

  mutable IndexedOpInterface op;
  SubscriptLayout layout;
};

/// Returns whether two ops select the same positions of tensors of one shape.
bool selectAlike(IndexedOpInterface lhs, IndexedOpInterface rhs);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INDEXANALYSIS_H
