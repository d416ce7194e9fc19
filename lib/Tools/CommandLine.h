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

/// Makes a file that outgrows its limit an error, not a crash, and undoes what
/// a preloaded library has done to the floating-point mode.
void prepareProcess();

/// Calls `prepareProcess`, and removes the thousands of options that libLLVM
/// registers,
/// `--threads` among them.
void prepareTool();

/// Prints `error`, if it is one, to standard error. Returns failure then.
LogicalResult report(StringRef tool, llvm::Error error);

/// Reads a file, or standard input for "-".
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readProgram(StringRef path);

/// Fails if writing to `path` would replace the file `program`.
llvm::Error verifyOutput(StringRef path, StringRef program);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TOOLS_COMMANDLINE_H
