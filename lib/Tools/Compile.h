//===- Compile.h - Compile a program ahead of time ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TOOLS_COMPILE_H
#define INDEXEDUPDATE_LIB_TOOLS_COMPILE_H

#include "Compiler/Processor.h"
#include "IndexedUpdate/Execution/Executable.h"

#include <string>

namespace mlir::iu {

/// What `iu-compile` was asked to do.
struct AheadOfTimeOptions {
  enum class Output : uint8_t { LLVM, Assembly, Ptx, Object, Shared };

  std::string program, output;
  /// May be empty.
  std::string header;
  Output kind = Output::Shared;
  Processor processor;
  /// Starts the name of each C function. Unset, it is the program's name.
  std::optional<std::string> prefix;
  /// If set, the program after this stage is written, in place of code.
  std::optional<std::string> printStage;
  CompileOptions compile;
  /// The archive that a shared library is linked with.
  std::string runtimeLibrary;
};

/// Compiles the program. A failure has been explained on standard error.
LogicalResult compileProgram(const AheadOfTimeOptions &options);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TOOLS_COMPILE_H
