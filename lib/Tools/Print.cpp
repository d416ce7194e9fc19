//===- Print.cpp - Print a program after a stage --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Print.h"

#include "Compiler/SourceProgram.h"
#include "Compiler/Stages.h"
#include "Host/Files.h"
#include "Tools/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

LogicalResult iu::printProgram(StringRef tool, StringRef input, StringRef stage,
                               const CompileOptions &options, StringRef output,
                               const Processor &processor) {
  std::unique_ptr<llvm::MemoryBuffer> source;
  if (failed(report(tool, verifyStageName(stage))) ||
      failed(report(tool, readProgram(input).moveInto(source))))
    return failure();
  SourceProgram program(std::move(source), llvm::errs());
  if (!program.getModule())
    return failure();
  FailureOr<std::string> text =
      printStage(program.getModule(), stage, options, /*flags=*/{}, processor);
  if (failed(text))
    return failure();
  return report(tool, writeFiles({{output.str(),
                                   [&](raw_ostream &os) { os << *text; }}}));
}
