//===- Mains.h - The three tools, as functions ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TOOLS_MAINS_H
#define INDEXEDUPDATE_LIB_TOOLS_MAINS_H

#include "mlir/Support/LLVM.h"

namespace mlir::iu {

// Each takes over the process, and returns its exit status. The executables and
// the commands of the Python package both call them.

/// `runtime` is the path of the runtime's archive for this machine.
int compileMain(int argc, char **argv, StringRef runtime);
int optMain(int argc, char **argv);
int runMain(int argc, char **argv);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TOOLS_MAINS_H
