//===- Runs.h - Applying rows that are sorted by key ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CUDA_RUNS_H
#define INDEXEDUPDATE_LIB_CODEGEN_CUDA_RUNS_H

#include "Codegen/CUDA/Keys.h"
#include "Codegen/CUDA/Plans.h"

namespace mlir::iu::cuda {

/// Maps an offset in the sequence of rows, sorted by key, to a key or a row.
using Lookup = function_ref<Value(Value)>;

/// Returns whether a team can load the values of a run for one thread to apply.
bool canStageRuns(const Rows &rows);

/// Allocates the bounds of each key's run. They are needed only if threads are
/// mapped to keys, which is where there are no more keys than rows.
Value allocateBounds(IndexBuilder &b, Value numRows, Value numKeys);
void findBounds(ThreadMapper &mapper, const Keys &keys, const ScatterPlan &plan,
                Lookup getKey, Value bounds);

/// Applies each *run* of rows with equal keys in order, and stores it once.
void emitRuns(ThreadMapper &mapper, const Keys &keys, const ScatterPlan &plan,
              Lookup getKey, Lookup getRow, Value bounds);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_RUNS_H
