//===- CommandLine.h - What the tools' main functions share ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TOOLS_COMMANDLINE_H
#define INDEXEDUPDATE_LIB_TOOLS_COMMANDLINE_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

namespace llvm {
class MemoryBuffer;
} // namespace llvm

namespace mlir::iu {

/// Ignores SIGXFSZ, so that an oversized file is a write error, and resets the
/// floating-point mode, which a preloaded library may change.
void prepareProcess();

/// Calls `prepareProcess`, and removes libLLVM's own options, such as
/// `--threads`.
void prepareTool();

/// If `error` is set, prints it to standard error and fails.
LogicalResult report(StringRef tool, llvm::Error error);

/// Reads a file, or standard input for "-".
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readProgram(StringRef path);

/// Fails if writing to `path` would replace the file `program`.
llvm::Error verifyOutput(StringRef path, StringRef program);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TOOLS_COMMANDLINE_H
