//===- Stages.h - A program as text, after any stage ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_COMPILER_STAGES_H
#define INDEXEDUPDATE_LIB_COMPILER_STAGES_H

#include "Compiler/Processor.h"
#include "IndexedUpdate/Compiler/CompileOptions.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "llvm/Support/Error.h"

namespace mlir::iu {

/// What the stages need to know of the CPU that will run the code.
struct VectorSupport {
  unsigned bits = 256;
  bool hasMathLibrary = false;
};

/// Adds the stages through `last`, as the JIT and `iu-compile` run them.
void addCompilerStages(OpPassManager &pm, const CompileOptions &options,
                       PipelineStage last, VectorSupport vectors = {});

/// Returns the stage called `name`. An error lists the known names, and after
/// them `others`, which the caller accepts too.
llvm::Expected<PipelineStage> parseStage(StringRef name,
                                         ArrayRef<StringRef> others = {});

/// Fails, with a list of the known names, unless `printStage` accepts `name`.
llvm::Error verifyStageName(StringRef name);

/// Returns `module` as text after the stage `name`, and leaves it unchanged.
/// The name may also be "iu" for the module itself, "llvm" for optimized LLVM
/// IR, "asm", or "ptx", which implies CUDA. Failures are reported as
/// diagnostics.
FailureOr<std::string> printStage(ModuleOp module, StringRef name,
                                  CompileOptions options,
                                  const OpPrintingFlags &flags = {},
                                  const Processor &processor = {});

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_COMPILER_STAGES_H
