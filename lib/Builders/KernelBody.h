//===- KernelBody.h - The body of a kernel, value by value ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BUILDERS_KERNELBODY_H
#define INDEXEDUPDATE_LIB_BUILDERS_KERNELBODY_H

#include "Builders/IndexBuilder.h"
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
  SmallVector<Value> getExtents(ArrayRef<unsigned> loops) const;

  /// Returns a scope in which each loop of extent 1 has its coordinate.
  IRMapping bindUnitLoops(IndexBuilder &b) const;
  void bind(ArrayRef<unsigned> loops, ValueRange coordinates,
            IRMapping &scope) const;
  /// Gives `loops` the coordinates of the point with the row-major `number`.
  void bindNumber(IndexBuilder &b, ArrayRef<unsigned> loops, Value number,
                  IRMapping &scope) const;

  /// Returns the loops that `value` varies with.
  LoopSet getLoops(Value value) const;
  /// Returns whether `value` varies with any of `loops`.
  bool variesWith(Value value, ArrayRef<unsigned> loops) const;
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

protected:
  mutable KernelOpInterface op;

private:
  Block &block;
  DenseMap<Operation *, LoopSet> loopsOfOp;
};

/// Returns the extent of each loop of a kernel or a linalg op, or `kDynamic`.
/// Any other op has no loops.
SmallVector<int64_t> getStaticExtents(Operation *kernel);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_BUILDERS_KERNELBODY_H
