//===- Routes.h - Which rows go to which rank -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_ROUTES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_ROUTES_H

#include "Transforms/Sharding/Ranks.h"

namespace mlir::iu {

/// What an exchange carries. Only exchanges of one kind are merged.
enum class Cargo : uint8_t { Counts, Indices, Replies, Values };

/// Builds an exchange of one list. Until `mergeExchanges`, the tag is the
/// cargo. `length` is at least the sum of the `received` counts.
Value buildExchange(TensorBuilder &b, Cargo cargo, Value list, Value sent,
                    Value received, Value length);
/// Likewise, for a list that has one row for each rank.
Value exchangeOneEach(TensorBuilder &b, Cargo cargo, Value list);

/// Merges the exchanges of each block that do not depend on one another, and
/// tags all with their position and types.
void mergeExchanges(func::FuncOp function);

/// Builds how often each rank is among `owners`.
Value countByOwner(TensorBuilder &b, Value owners);

/// A list of rows, bucketed by owner. Each bucket keeps the list's order.
struct Route {
  /// `owners` is a vector, in which -1 drops a row.
  static Route get(TensorBuilder &b, Value owners);
  /// For a list that is in bucket order already. The result has no `order`.
  static Route fromCounts(TensorBuilder &b, Value sent);

  /// Moves a list in bucket order to the owners, or what they have received
  /// back from them.
  Value send(TensorBuilder &b, Cargo cargo, Value list) const {
    return buildExchange(b, cargo, list, sent, received, numReceived);
  }
  Value sendBack(TensorBuilder &b, Cargo cargo, Value list) const {
    return buildExchange(b, cargo, list, received, sent, numSent);
  }

  /// For each row in bucket order, its position in the list.
  Value order;
  /// How many rows go to each rank and come from each, and the two sums.
  Value sent, received, numSent, numReceived;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SHARDING_ROUTES_H
