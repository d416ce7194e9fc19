//===- Accumulation.h - A gradient that only reads add to -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_ACCUMULATION_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_ACCUMULATION_H

#include "Transforms/Sparse/Terms.h"

namespace mlir::iu {

/// A gradient that starts as zeros, and that only `iu.add ... adjoint` changes,
/// possibly in loops and branches. Each SSA value on the way is a *version*.
class Accumulation {
public:
  /// Returns the tensors under `root` that may be such gradients.
  static SmallVector<Value> findLastVersions(Operation *root);
  /// Succeeds if `gradient` is such a tensor, and nothing else reads a version.
  static FailureOr<Accumulation> match(OpOperand &gradient);

  /// Returns whether the terms are known to cost more than a dense tensor.
  bool hasManyTerms() const;
  /// Returns the number of trailing axes that make up a row.
  size_t getRowRank() const { return rowRank; }
  /// Builds the rows of the gradient. The tensor may then stay zero, and this
  /// object is of no further use.
  RowList takeRows();

private:
  explicit Accumulation(OpOperand &gradient) : gradient(&gradient) {}

  void measure();
  TermLog getLog(Value version, Operation *user);
  void record(Block &block);
  void carryLogs(Operation *op, ArrayRef<unsigned> numbers);

  OpOperand *gradient;
  SmallVector<AddOp> additions;
  /// The additions, loops and branches, and which results are versions of the
  /// tensor.
  DenseMap<Operation *, SmallVector<unsigned, 1>> steps;

  /// The number of trailing axes that every addition indexes with `:`.
  size_t rowRank = 0;
  /// The most terms that there can be, or `kDynamic`.
  int64_t capacity = 0;
  /// The element type in which the terms are summed.
  Type element;
  /// The log that stands for each version.
  DenseMap<Value, TermLog> logs;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_ACCUMULATION_H
