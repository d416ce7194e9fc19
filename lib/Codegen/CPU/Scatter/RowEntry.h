//===- RowEntry.h - What a partition keeps of a row -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_ROWENTRY_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_ROWENTRY_H

#include "Analysis/LoopInvariance.h"
#include "Builders/IndexBuilder.h"
#include "Builders/KernelBody.h"

namespace mlir::iu {

struct TargetInfo;

/// The scalars that stand for a row of a scatter in a `StablePartition`, such
/// as its position and the index of the row that it gathers. The update then
/// reads them in sequence, and does not jump about in the arrays of indices.
///
/// If the positions are the same in every turn of a loop, the entry holds only
/// what that loop does not change, so that one partition serves all turns.
class RowEntry {
public:
  RowEntry(ScatterOp op, const KernelBody &body, ArrayRef<unsigned> indexLoops,
           const TargetInfo &target);

  /// Returns the outermost such loop, or null.
  Operation *getLoop() const {
    return invariance ? invariance->getLoop() : nullptr;
  }
  /// Returns whether the partition can test `condition`, and leave out the rows
  /// that fail it.
  bool canTest(Value condition) const { return tested.contains(condition); }

  /// Takes dynamic sizes to be below 2^32, so that indices into them get half
  /// the room. Returns whether they are.
  Value assumeSmallSizes(IndexBuilder &b);

  ArrayRef<Value> getValues() const { return values.getArrayRef(); }
  SmallVector<Type> getTypes() const;
  /// Builds the entry of the row in `scope`.
  SmallVector<Value> compute(IndexBuilder &b, IRMapping &scope) const;
  /// Adds the row of `entry` to `scope`.
  void bind(IndexBuilder &b, ValueRange entry, IRMapping &scope) const;

private:
  bool belongsToRow(Value value) const;
  bool canKeep(Value value);
  void findLoop(const TargetInfo &target);
  void collect(Value value, DenseSet<Value> &visited);
  std::optional<SmallVector<Value>> findBounds(Value value) const;
  bool fitsInWord(Value value) const;

  ScatterOp op;
  const KernelBody &body;
  LoopSet indexLoops, windowLoops;
  std::optional<LoopInvariance> invariance;
  SetVector<Value> values;
  DenseSet<Value> tested;
  bool areSizesSmall = false;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_ROWENTRY_H
