//===- Run.h - Run a program on files -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TOOLS_RUN_H
#define INDEXEDUPDATE_LIB_TOOLS_RUN_H

#include "IndexedUpdate/Execution/Executable.h"

#include <string>
#include <vector>

namespace mlir::iu {

/// What `iu-run` was asked to do.
struct RunOptions {
  std::string program;
  /// May be empty if the program has one public function.
  std::string entry;
  std::vector<std::string> inputs, outputs;
  CompileOptions compile;
  /// Unset, this is `IU_NUM_THREADS`, or else the number of cores.
  std::optional<int64_t> threads;
  /// If set, the program is printed after this stage, and not run.
  std::optional<std::string> printStage;
  bool useReference = false;
  bool bench = false;
};

/// Runs the program. A failure has been explained on standard error.
LogicalResult runProgram(const RunOptions &options);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TOOLS_RUN_H
