//===- CommandLine.cpp - What the tools' main functions share -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/CommandLine.h"

#include "Host/HostTensor.h"
#include "IndexedUpdate/Execution/CallError.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cfenv>
#include <csignal>

using namespace mlir;
using namespace mlir::iu;

void iu::prepareProcess() {
  std::signal(SIGXFSZ, SIG_IGN);
  std::fesetenv(FE_DFL_ENV);
}

void iu::prepareTool() {
  prepareProcess();
  llvm::SmallSetVector<llvm::cl::Option *, 8> options;
  for (auto &[name, option] : llvm::cl::getRegisteredOptions())
    if (name != "h" && name != "help" && name != "version")
      options.insert(option);
  for (llvm::cl::Option *option : options)
    option->removeArgument();
}

LogicalResult iu::report(StringRef tool, llvm::Error error) {
  if (!error)
    return success();
  if (!error.isA<CallError>())
    llvm::errs() << tool << ": error: ";
  llvm::errs() << llvm::toString(std::move(error)) << '\n';
  return failure();
}

llvm::Error iu::verifyOutput(StringRef path, StringRef program) {
  if (llvm::sys::fs::equivalent(path, program))
    return makeError("will not write over the program, '{0}'", path);
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
iu::readProgram(StringRef path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return makeError("cannot read '{0}': {1}", path, file.getError().message());
  return std::move(*file);
}
