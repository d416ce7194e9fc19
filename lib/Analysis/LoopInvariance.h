//===- LoopInvariance.h - Values that no turn of a loop changes -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_LOOPINVARIANCE_H
#define INDEXEDUPDATE_LIB_ANALYSIS_LOOPINVARIANCE_H

#include "mlir/IR/Operation.h"

namespace mlir::iu {

/// Finds the values of a loop on buffers that are the same in every turn. In
/// the body of a kernel, that means the same at each point.
///
/// Unlike loop-invariant code motion, this says nothing of whether a value may
/// be computed early: a load may rely on a check that comes before it.
class LoopInvariance {
public:
  explicit LoopInvariance(Operation *loop) : loop(loop), last(loop) {}
  /// Takes the ops from `first` to `last` of a block for the loop.
  LoopInvariance(Operation *first, Operation *last) : loop(first), last(last) {}

  Operation *getLoop() const { return loop; }
  bool isDefinedOutside(Value value) const {
    return !contains(value.getParentBlock()->getParentOp());
  }
  bool isInvariant(Value value);

private:
  bool contains(Operation *op) const;
  bool analyze(Value value);
  bool isOnlyRead(Value buffer) const;

  Operation *loop, *last;
  DenseMap<Value, bool> known;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_LOOPINVARIANCE_H
