//===- Walker.h - The walk of InPlaceAnalysis -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_WALKER_H
#define INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_WALKER_H

#include "Analysis/InPlace/BufferTracker.h"
#include "IR/Values.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace mlir::iu {

/// What callers need to know about a function's buffers. The function's results
/// never alias each other.
struct Summary {
  struct Result {
    /// The arguments that the result may alias.
    llvm::SmallSetVector<unsigned, 2> arguments;
    /// A read-only value that the result may alias, if any.
    Value readOnly;
  };

  /// For each argument, an op that writes it, if any.
  SmallVector<Operation *> updates;
  SmallVector<Result> results;
};

/// A tensor argument of a loop's region. `buffer` is a placeholder for
/// whichever buffer the loop passes in.
struct Carry {
  BlockArgument argument;
  Buffer *buffer;
  /// The operand of the loop that initializes the argument, if any.
  OpOperand *init;
  /// The operand of a terminator that is passed to the argument.
  OpOperand *yielded;
  /// Whether no other value shares the carry's memory.
  bool isExclusive = true;
};

/// Finds a carry of one loop by its `buffer`.
using CarryMap = DenseMap<Buffer *, const Carry *>;

class Walker {
public:
  Walker(BufferTracker &tracker, DenseMap<Operation *, Summary> &summaries)
      : tracker(tracker), summaries(summaries) {}

  void visitFunction(func::FuncOp function);

  /// Whether a summary changed after a recursive call had used it.
  bool isStale = false;

private:
  void visit(Block &block);
  void visitRepeated(Block &block, function_ref<void()> defineArguments);
  void visitOpaque(Region &region);
  void visitOp(Operation *op);
  void visitBranches(Operation *op);
  void visitLoop(LoopLikeOpInterface loop);
  void visitCall(func::CallOp call);
  void visitReturn(func::ReturnOp op);

  void makeContiguous(OpOperand &use, Operation *update = nullptr);
  SmallVector<OpOperand *> findAliasingOperands(OpOperand &use);
  OpOperand *findCompetingUse(OpOperand &yielded, Value result) const;
  void copyInBranches(Value result, ArrayRef<OpOperand *> yields);
  void makeCarriesWritable(MutableArrayRef<Carry> carries);
  void findExclusiveCarries(MutableArrayRef<Carry> carries,
                            const CarryMap &byBuffer);
  BufferSet collectSources(const Carry &carry, const CarryMap &byBuffer,
                           bool mayBeInit) const;

  BufferTracker &tracker;
  DenseMap<Operation *, Summary> &summaries;
  SymbolTableCollection symbols;
  DenseSet<Operation *> started, finished, usedEarly;
  /// For the terminators that `findAliasingOperands` has seen, the operands
  /// that have had each buffer.
  DenseMap<Operation *, DenseMap<Buffer *, SmallVector<OpOperand *, 1>>>
      holders;
};

inline auto getTensorOperands(Operation *op) {
  return llvm::make_filter_range(
      op->getOpOperands(), [](OpOperand &use) { return isTensor(use.get()); });
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_ANALYSIS_INPLACE_WALKER_H
