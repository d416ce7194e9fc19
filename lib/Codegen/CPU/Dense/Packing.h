//===- Packing.h - The factors of a matrix product ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_PACKING_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_PACKING_H

#include "Codegen/CPU/Dense/DenseNest.h"

namespace mlir::iu {

/// One factor of an `iu.contract`, as a matrix of *lines* by terms. The lines
/// of the left factor are the result's rows, and those of the right its
/// columns. To *pack* a part of it is to evaluate that part into a buffer, so
/// gathers and other producers cost no pass of their own.
class Factor {
public:
  /// Stores an element, given the offsets of its line and its term.
  using Store = function_ref<void(Value element, Value line, Value term)>;

  /// `condition` may be null.
  Factor(const ReductionBody &body, Value value, Value condition);

  /// Returns the loops that the factor varies with.
  LoopSet getLoops() const;
  /// Returns whether successive terms lie closer in memory than lines do.
  bool runsAlongTerms() const;
  bool isConditional() const { return inputs.size() > 1; }

  // In both ways of packing, `scope` has the coordinates of the batch. Where
  // the condition is false, the element is -0, which no other element is.

  /// Packs `count` lines from the first of `lines`, one line at a time. The
  /// last of `lines` is repeated if they are fewer.
  void packByLine(IndexBuilder &b, const IRMapping &scope, PointRange lines,
                  int64_t count, PointRange terms, Store store) const;
  /// Packs `lines`, one term at a time, in pieces of `width` lines. The last
  /// piece is padded with zeros. `store` gets the line's offset in its piece.
  void packByTerm(
      IndexBuilder &b, const IRMapping &scope, PointRange lines, int64_t width,
      PointRange terms,
      function_ref<void(Value element, Value piece, Value line, Value term)>
          store) const;

  /// Prefetches what `packByLine` will load.
  void prefetchLines(IndexBuilder &b, const IRMapping &scope, PointRange lines,
                     PointRange terms, const TargetInfo &target) const;

  /// The loops that number the lines.
  ReductionBody::Loops lineLoops;

private:
  Value compute(IndexBuilder &b, IRMapping &scope) const;

  const ReductionBody *body;
  SmallVector<Value, 2> inputs;
  ReductionBody::Loops termLoops;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_DENSE_PACKING_H
