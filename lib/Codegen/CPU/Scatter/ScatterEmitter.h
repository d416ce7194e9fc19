//===- ScatterEmitter.h - Builds the plan of a CPU scatter ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_SCATTEREMITTER_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_SCATTEREMITTER_H

#include "Codegen/CPU/Plans.h"
#include "Codegen/CPU/Scatter/PrecomputedValues.h"
#include "Codegen/CPU/Scatter/ScatterNest.h"

namespace mlir::iu {

class RowEntry;
class StablePartition;

/// The loops whose extent is not 1, and those of each kind among them.
struct ScatterLoops {
  explicit ScatterLoops(ScatterOp op);

  SmallVector<unsigned> all, index, window;
};

/// Partitions.cpp has the two strategies that give each task a part of the
/// destination, and ScatterToLoops.cpp has the rest.
class ScatterEmitter {
public:
  ScatterEmitter(ScatterOp op, const TargetInfo &target);

  Plan run();

private:
  using Scope = ScatterNest::Scope;
  /// Builds the scope of the row at an offset in a block.
  using RowGetter = function_ref<Scope(Value)>;

  struct Row {
    /// The offset in the destination, leaving out what the windows add.
    Value key;
    Value isUpdated;
  };

  /// A task's part of the hashes, from `first` to `first + span` inclusive.
  /// They have 32 bits to suit vectors.
  struct HashRange {
    Value first, span;
  };

  void emitChoices(ArrayRef<Plan::Choice> choices, const Scope &scope,
                   Value tasks);
  Value buildCondition(Strategy strategy, const Scope &scope, Value tasks);
  void emit(Strategy strategy, const Scope &scope, Value tasks);

  void emitLoops(const Scope &scope, PointRange range);
  void emitSerialRows(const Scope &scope);
  void emitSplitRuns(const Scope &scope, Value tasks);
  void emitPrivateBins(const Scope &scope, Value tasks);
  void emitStablePartition(const Scope &scope, Value tasks);
  void emitHashPartition(const Scope &scope, Value tasks);

  void updateInOrder(const Scope &scope, PointRange range);
  Value isOneRun(Value count, RowGetter getRow);
  void updateRun(Value count, RowGetter getRow);
  Row computeRow(const Scope &scope, ValueRange coordinates);
  Row computeRow(IRMapping &values, ValueRange untested);
  Value findRunBoundary(const Scope &scope, Value number, Value total);
  Value sampleRowLocality(const Scope &scope);
  HashRange getHashRange(Value task, Value tasks);
  Value isInHashRange(const Row &row, const HashRange &range);
  Value countBuckets(Value tasks);
  void fillPartition(const StablePartition &partition, const RowEntry &entry,
                     const Scope &scope, PointRange range, Value numBuckets);
  void updateListed(const Scope &scope, PointRange range, ValueRange known,
                    function_ref<void(Value, IRMapping &)> bindRow,
                    bool unrolls);
  void updateFiltered(const Scope &scope,
                      const std::optional<PrecomputedValues> &precomputed,
                      Value first, Value list, Value count);

  SmallVector<unsigned> getIndexLoopsFirst() const {
    return llvm::to_vector(
        llvm::concat<const unsigned>(loops.index, loops.window));
  }
  Value countPoints(ArrayRef<unsigned> part) {
    return b.product(body.getExtents(part));
  }
  Value countDestElements() { return b.product(b.getSizes(op.getDest())); }
  /// Builds whether the elements are updated often enough to be kept in cache.
  Value isBusy() {
    return b.le(countDestElements(),
                b.div(countPoints(loops.all), target.minPartitionUses));
  }
  /// Builds how many tasks have enough updates to repay their private bins.
  Value countBinTasks() {
    Value bins = b.div(countPoints(loops.all), target.minUpdatesPerBin);
    return b.div(bins, b.max(countDestElements(), 1));
  }

  IndexBuilder b;
  ScatterOp op;
  const TargetInfo &target;
  KernelBody body;
  ScatterLoops loops;
  cpu::ScatterPlan plan;
  ScatterNest nest;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_SCATTEREMITTER_H
