//===- KernelBody.h - The body of a kernel, value by value ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BUILDERS_KERNELBODY_H
#define INDEXEDUPDATE_LIB_BUILDERS_KERNELBODY_H

#include "IR/CoreOps.h"
#include "IR/Values.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SmallBitVector.h"

namespace mlir::iu {

/// A set of a kernel's loops.
using LoopSet = llvm::SmallBitVector;

/// Lets a lowering compute any value of a kernel's body at any point, and
/// outside the loops that it does not vary with. A *scope* is an `IRMapping`
/// from the body's values, coordinates included, to those built so far.
///
/// The ops of the body, apart from its terminator, must do no more than read
/// and `iu.confine_index`.
class KernelBody {
public:
  explicit KernelBody(Operation *kernel);

  /// Returns the block argument that is the coordinate along `loop`.
  Value getCoordinate(unsigned loop) const { return block.getArgument(loop); }
  /// Returns the loops that `value` varies with.
  LoopSet getLoops(Value value) const;
  /// Returns whether `scope` has every coordinate that `value` varies with.
  bool isComputable(Value value, const IRMapping &scope) const;
  /// Returns the ops of the body that `values` depend on, in order, leaving out
  /// those that only the values in `known` need.
  SmallVector<Operation *> getSlice(ValueRange values,
                                    const IRMapping &known = {}) const;

  /// Builds as much of what `values` depend on as `scope` allows.
  void hoist(OpBuilder &b, ValueRange values, IRMapping &scope) const;
  /// Builds `values`, which must be computable.
  SmallVector<Value> compute(OpBuilder &b, ValueRange values,
                             IRMapping &scope) const;
  Value compute(OpBuilder &b, Value value, IRMapping &scope) const;
  /// Builds the operands of the body's terminator at the point `coordinates`.
  SmallVector<Value> computeYielded(OpBuilder &b, ValueRange coordinates) const;
  /// Builds the element that replaces `old` in an `iu.scatter`.
  Value computeCombined(OpBuilder &b, Value old, IRMapping &scope) const;

private:
  Block &block;
  DenseMap<Operation *, LoopSet> loopsOfOp;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_BUILDERS_KERNELBODY_H
