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

/// Applies each *run* of rows with equal keys in order, and stores it once.
void emitRuns(ThreadMapper &mapper, const Keys &keys, const ScatterPlan &plan,
              Lookup getKey, Lookup getRow);

} // namespace mlir::iu::cuda

#endif // INDEXEDUPDATE_LIB_CODEGEN_CUDA_RUNS_H
