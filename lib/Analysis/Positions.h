//===- Positions.h - Facts about sorted and grouped indices -----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_POSITIONS_H
#define INDEXEDUPDATE_LIB_ANALYSIS_POSITIONS_H

#include "mlir/IR/Value.h"

#include <optional>

namespace mlir::iu {

/// An axis of a tensor, which stands for its extent.
struct Axis {
  /// Returns the same extent on the earliest tensor that is known to have it.
  Axis getSource() const;
  bool operator==(const Axis &other) const {
    return tensor == other.tensor && number == other.number;
  }

  Value tensor;
  int64_t number;
};

/// Returns an axis on which each element of `indices` is a position, as those
/// of an `iu.argsort` are on the sorted axis.
std::optional<Axis> getIndexedAxis(Value indices);

/// Returns an axis along which no two elements of `indices` are equal.
std::optional<int64_t> getDistinctAxis(Value indices);

/// Returns whether the signed elements of a vector are known never to decrease.
bool isAscending(Value indices);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_POSITIONS_H
