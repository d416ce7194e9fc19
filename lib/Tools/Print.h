//===- Print.h - Print a program after a stage ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TOOLS_PRINT_H
#define INDEXEDUPDATE_LIB_TOOLS_PRINT_H

#include "Compiler/Processor.h"
#include "IndexedUpdate/Compiler/CompileOptions.h"

namespace mlir::iu {

/// Does what `--print-stage` asks of `tool`: writes the program in the file
/// `input` to `output`, after `stage`. A failure has been explained on standard
/// error.
LogicalResult printProgram(StringRef tool, StringRef input, StringRef stage,
                           const CompileOptions &options,
                           StringRef output = "-",
                           const Processor &processor = {});

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TOOLS_PRINT_H
