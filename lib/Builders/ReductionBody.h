//===- ReductionBody.h - The body of a fold, scan or contraction ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BUILDERS_REDUCTIONBODY_H
#define INDEXEDUPDATE_LIB_BUILDERS_REDUCTIONBODY_H

#include "Builders/IndexBuilder.h"
#include "Builders/KernelBody.h"

namespace mlir::iu {

/// Returns whether `op` is an `iu.fold`, an `iu.scan` or an `iu.contract`.
inline bool isReductionKernel(Operation *op) {
  return isa<ContractOp, FoldOp, ScanOp>(op);
}

/// Builds the parts of such an op, on tensors or on memrefs.
class ReductionBody : public KernelBody {
public:
  using State = SmallVector<Value>;
  using Loops = SmallVector<unsigned>;

  explicit ReductionBody(Operation *kernel);

  KernelOpInterface getOp() const { return op; }
  Value getDest() const { return op->getOperand(0); }
  ArrayRef<unsigned> getKeptLoops() const { return kept; }
  ArrayRef<unsigned> getReducedLoops() const { return reduced; }
  /// Returns those of `loops` whose extent may be other than 1.
  Loops dropUnitLoops(ArrayRef<unsigned> loops) const;

  /// Gives the reduced loop of a scan the coordinate of its `step`th term.
  void bindStep(IndexBuilder &b, Value step, IRMapping &scope) const;

  /// Returns the values of the body that make up a term.
  ValueRange getTerm() const { return terminator->getOperands(); }
  /// These two need an `iu.accumulate`.
  State buildNeutral(IndexBuilder &b) const;
  State merge(IndexBuilder &b, ValueRange lhs, ValueRange rhs) const;

  /// Returns the op that `merge` consists of, if a state is one integer, and
  /// that op takes both states.
  Operation *getIntegerMerge() const;

  /// Returns the values of the body that `finish` needs.
  SmallVector<Value> getFinishInputs() const;
  /// Builds the element that replaces `old`.
  Value finish(IndexBuilder &b, Value old, ValueRange state,
               IRMapping &scope) const;
  /// Returns the position in the destination that `scope` gives.
  SmallVector<Value> getPosition(const IRMapping &scope) const;
  /// Finishes the element of `dest` at `scope`, and returns the new `dest`.
  Value store(IndexBuilder &b, Value dest, ValueRange state,
              IRMapping &scope) const;

private:
  State cloneRegion(IndexBuilder &b, Region &region, ValueRange first,
                    ValueRange rest, IRMapping &scope) const;

  Operation *terminator;
  Loops kept, reduced;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_BUILDERS_REDUCTIONBODY_H
