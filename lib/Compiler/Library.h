//===- Library.h - A module as a library for C ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_COMPILER_LIBRARY_H
#define INDEXEDUPDATE_LIB_COMPILER_LIBRARY_H

#include "Compiler/CodeGenerator.h"

namespace mlir::iu {

/// The contents of two files.
struct Library {
  std::string code, header;
};

/// Returns a C identifier that is `name`, or like it.
std::string makePrefix(StringRef name);

/// Takes `generator` through all its steps, and adds a C function for each
/// public one. Failures are reported as diagnostics.
std::optional<Library> buildLibrary(CodeGenerator &generator,
                                    const CompileOptions &options,
                                    StringRef prefix,
                                    CodeGenerator::Format format);

/// Links `object` with the archive `runtime`, and returns the contents of a
/// shared library that is to be written to `path`.
llvm::Expected<std::string> linkLibrary(StringRef object, StringRef path,
                                        StringRef runtime,
                                        const Processor &processor = {});

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_COMPILER_LIBRARY_H
