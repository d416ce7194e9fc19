//===- Formula.h - The elements of a row-sparse tensor ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_FORMULA_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_FORMULA_H

#include "Transforms/Sparse/RowSparsity.h"
#include "Transforms/Sparse/Terms.h"

namespace mlir::iu {

/// The rows of each listed member.
using RowLists = DenseMap<Value, RowList>;

/// Builds the elements that an op needs, on chosen rows only. It inlines the
/// ops between that op and the listed members, and loads from dense tensors.
class Formula {
public:
  /// `op` is one of the analysis' uses. This builds the checks of extents that
  /// the inlined ops would have had.
  Formula(TensorBuilder &b, const RowSparsity &analysis, const RowLists &lists,
          Operation *op);

  /// Returns whether no listed member is left in the formula, since all reach
  /// it through the results of other uses.
  bool isDense() const { return sources.empty(); }

  /// Chooses the rows that any listed member has, and returns them without
  /// values.
  RowList chooseListedRows();
  /// Chooses the rows of `keys`, which may repeat.
  void chooseRows(Value keys);

  /// Makes the extent of a loop that uses the formula depend on the checks.
  Value guard(Value extent) { return b.guard(extent, witness); }

  /// Builds the op's element or term at `point`, or the element of the tensor
  /// that it reads. `slot` is the place of that row among the chosen ones, or
  /// null for a row that no member lists.
  Value build(Value slot, ValueRange point);

private:
  struct Source {
    /// The member's rows, in the order of the chosen ones.
    Value rows;
    /// If not null, this is -1 for each chosen row that the member lacks.
    Value slots;
  };

  void addOperands(Operation *op);
  void addTensor(Value tensor);
  KeyGroups merge(Value wanted);
  Value load(Value member, ValueRange position);
  Value buildElement(Value array, ValueRange position);
  Value buildResult(Operation *op, ValueRange point);

  TensorBuilder &b;
  const RowSparsity &analysis;
  const RowLists &lists;
  Operation *root;
  Value witness;
  DenseSet<Value> visited;
  llvm::MapVector<Value, Source> sources;

  /// The state of `build`. `origin` is the index 0.
  Value slot, origin;
  DenseMap<Value, SmallVector<std::pair<SmallVector<Value>, Value>, 1>> built;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_FORMULA_H
