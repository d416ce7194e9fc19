//===- Lines.h - Merging many sequences of terms --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_LINES_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_LINES_H

#include "Builders/ReductionBody.h"
#include "Codegen/CUDA/Staging.h"

namespace mlir::iu::cuda {

/// How the states of a reduction are merged.
struct Merger {
  /// That of an `iu.fold` or an `iu.scan`.
  static Merger get(IndexBuilder &b, const ReductionBody &body);

  SmallVector<Type> types;
  std::function<Values()> buildNeutral;
  std::function<Values(ValueRange, ValueRange)> merge;
};

/// Independent sequences of terms. Neither number is zero.
struct Lines {
  /// Those of an `iu.fold` or an `iu.scan`: one for each of the kept points.
  static Lines get(IndexBuilder &b, const ReductionBody &body);

  Value count, length;
  /// Whether the terms of a line lie side by side in memory.
  bool areTermsAdjacent;
  std::function<Values(Value line, Value number)> read;
};

/// Returns whether the loads that `values` need step through memory along the
/// loops `along`, rather than along `across`.
bool isAdjacentAlong(const ReductionBody &body, ValueRange values,
                     ArrayRef<unsigned> along, ArrayRef<unsigned> across);

/// Returns how many of `count` lines one team is to take. They are few if the
/// teams would be, but fill whole sectors of memory.
PowerOfTwo chooseWidth(IndexBuilder &b, Value count, bool areTermsAdjacent);

/// Builds the kernels that merge each *chunk* of each line into one state.
class LineMerger {
public:
  using Receiver = function_ref<void(Value line, Value chunk, ValueRange)>;
  using FinalReceiver = function_ref<void(Value line, ValueRange)>;

  LineMerger(ThreadMapper &mapper, const Merger &merger)
      : mapper(mapper), b(mapper.b), merger(merger) {}

  /// Merges the terms of a chunk in order.
  void mergeStaged(const Lines &lines, Value chunkTerms, Receiver receive);
  /// Gives term `n` of a chunk to lane `n mod lanes`, as `iu.fold` does.
  void mergeInLanes(const Lines &lines, Value chunkTerms, PowerOfTwo lanes,
                    Receiver receive);
  /// Returns a good number of lanes, if the order cannot matter.
  PowerOfTwo chooseLanes(const Lines &lines);

  /// Has `mergeChunks` give the states of `chunks` chunks of `count` lines, and
  /// merges those of each line. A single block takes only one chunk.
  void mergeInTwoPasses(Value count, Value chunks, bool isOrdered,
                        function_ref<void(Receiver)> mergeChunks,
                        FinalReceiver receive);

private:
  void mergeWhole(const Lines &lines, bool isOrdered, FinalReceiver receive);

  ThreadMapper &mapper;
  IndexBuilder &b;
  const Merger &merger;
};

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_LINES_H
