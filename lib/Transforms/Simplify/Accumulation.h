//===- Accumulation.h - A gradient that only reads add to -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_ACCUMULATION_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_ACCUMULATION_H

#include "Transforms/Simplify/Terms.h"

namespace mlir::iu {

/// A tensor of zeros, and the `adjoint` additions, loops and branches that it
/// has been through.
class Accumulation {
public:
  /// Succeeds if `gradient` uses such a tensor, and nothing else does.
  static FailureOr<Accumulation> match(OpOperand &gradient);

  /// Returns whether a list of the terms is likely to cost less than the
  /// tensor.
  bool isSparse() const;
  /// Has the additions list their terms, and leave the tensor at zero.
  Terms takeTerms() &&;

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

  /// How many of the last axes all additions take whole.
  size_t rowRank = 0;
  /// The most terms that there can be, or `kDynamic`.
  int64_t capacity = 0;
  /// What the terms are summed in.
  Type element;
  /// The log that stands for each version.
  DenseMap<Value, TermLog> logs;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SIMPLIFY_ACCUMULATION_H
