//===- Rewrites.h - Ops that work on listed rows only -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_REWRITES_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_REWRITES_H

#include "Transforms/Sparse/Formula.h"

namespace mlir::iu {

/// Builds a dense tensor like `like`, with `rows` on a uniform `background`.
Value buildDense(TensorBuilder &b, const RowList &rows, Value background,
                 Value like);

/// Builds, in front of `op`, a value to replace it that needs the dense form of
/// no member. Returns null if `op` can stay. The rows of a reduction along rows
/// are added to `lists`.
Value buildSparseUse(Operation *op, RowSparsity::Use use,
                     const RowSparsity &analysis, RowLists &lists);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_REWRITES_H
