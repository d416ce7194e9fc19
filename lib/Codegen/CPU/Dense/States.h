//===- States.h - The running states of a fold or a scan ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_STATES_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_STATES_H

#include "Codegen/CPU/Dense/Transposition.h"
#include "Codegen/CPU/Plans.h"

namespace mlir::iu {

/// An array of states, as a buffer for each scalar of a state.
class StateArray {
public:
  using State = ReductionBody::State;

  StateArray(IndexBuilder &b, const ReductionBody &body,
             function_ref<Value(Type)> allocate);
  /// Allocates in the block of a task.
  StateArray(IndexBuilder &b, const ReductionBody &body, int64_t size);

  ArrayRef<Value> getBuffers() const { return buffers; }
  State load(Value offset) const;
  void store(ValueRange state, Value offset) const;
  /// Makes the first `count` states neutral.
  void clear(IndexBuilder::Operand count) const;
  /// Merges `state` into the one at `offset`, and returns the result.
  State merge(ValueRange state, Value offset) const;
  /// Merges the `count` states from `first` on into the first `count`.
  void mergeInto(IndexBuilder::Operand count,
                 IndexBuilder::Operand first) const;
  /// Merges `lanes` runs of `count` states into the first, by halves.
  void mergeLanes(Value count, int64_t lanes) const;

private:
  IndexBuilder &b;
  const ReductionBody &body;
  SmallVector<Value> buffers;
};

/// The loops of a fold or a scan whose extent is not 1. A vector of results
/// runs along the `inner` kept loops.
struct FoldLoops {
  explicit FoldLoops(const ReductionBody &body);

  cpu::FoldFacts getFacts(const ReductionBody &body) const;
  /// Return the loads that cross a vector of terms, and one of results, if
  /// tiles of them can be used.
  std::optional<TransposedLoads> crossTerms(const ReductionBody &body) const;
  std::optional<TransposedLoads> crossResults(const ReductionBody &body) const;

  ReductionBody::Loops outer, reduced, inner;
};

/// Divides the inner results into blocks, so that there is work for all tasks.
class ResultBlocks {
public:
  /// There are `numOthers` pieces of work for each block.
  ResultBlocks(IndexBuilder &b, const cpu::FoldPlan &plan, Value numResults,
               Value numOthers, Value tasks);

  Value getCount() const { return count; }
  /// Returns the results of a block, with null bounds if it is the only one.
  PointRange getRange(IndexBuilder &b, Value number) const;

private:
  Value numResults, count, width;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_STATES_H
