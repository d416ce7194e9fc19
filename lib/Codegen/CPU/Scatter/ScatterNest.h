//===- ScatterNest.h - The loops of one task of a scatter -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_SCATTERNEST_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_SCATTERNEST_H

#include "Builders/KernelBody.h"
#include "Codegen/CPU/Threads/Tasks.h"

namespace mlir::iu {

/// Builds the loops of a bufferized scatter in a given order. Each value and
/// each condition is computed in the outermost loop that determines it.
class ScatterNest {
public:
  /// The values that are available at the insertion point, and the conditions
  /// of the update that no enclosing `scf.if` has tested.
  struct Scope {
    IRMapping values;
    SmallVector<Value> untestedConditions;
  };

  ScatterNest(IndexBuilder &b, ScatterOp op, const KernelBody &body,
              const TargetInfo &target, bool hasNontemporalStores);

  /// Tests the conditions that `scope` determines, and builds `inner` where
  /// they hold.
  void enter(Scope scope, function_ref<void(Scope &)> inner);
  /// Builds `loops` and the update inside them. The first `numRanged` loops
  /// cover only `range`.
  void emit(ArrayRef<unsigned> loops, const Scope &scope, PointRange range = {},
            size_t numRanged = 1);

private:
  void emitLoop(ArrayRef<unsigned> loops, const Scope &scope, PointRange range,
                size_t numRanged);
  void emitUpdate(IRMapping &values);

  IndexBuilder &b;
  ScatterOp op;
  const KernelBody &body;
  const TargetInfo &target;
  bool hasEffects, hasNontemporalStores;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_SCATTER_SCATTERNEST_H
