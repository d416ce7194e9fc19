//===- Variation.h - Which values differ between rows -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_VARIATION_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_VARIATION_H

#include "mlir/IR/Block.h"

namespace mlir::iu::batching {

/// Visits the ops of `block`, and those in its loops and branches, inner ones
/// first. It leaves out the bodies of kernels. `visit` may replace its op.
void forEachStep(Block &block, function_ref<void(Operation *)> visit);

/// Finds the values of a function's body that are *batched*: they may differ
/// from row to row. All others are *shared*.
class Variation {
public:
  /// `arguments` lists the batched arguments of `body`.
  Variation(Block &body, ArrayRef<int64_t> arguments);

  bool isBatched(Value value) const { return batched.contains(value); }
  /// Returns whether `op`, or an op in its regions, uses a batched value.
  bool usesBatch(Operation *op) const;

  /// Returns the batched tensor from which a loop or a branch makes `result` by
  /// updates alone, or null. A batched update leaves the rows that are not
  /// active as they were, so such a result needs no merging of rows.
  Value getUpdated(OpResult result) const { return previous.lookup(result); }
  /// Returns whether a loop only updates the carry that gives `result`.
  bool onlyUpdates(OpResult result) const { return getInit(result) != nullptr; }

private:
  Value getEarliest(Value tensor, Block &block) const;
  Value getInit(OpResult result) const;
  Value findPrevious(OpResult result) const;

  DenseSet<Value> batched;
  /// Maps a version of a batched tensor to the version before it.
  DenseMap<Value, Value> previous;
};

} // namespace mlir::iu::batching

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_BATCHING_VARIATION_H
