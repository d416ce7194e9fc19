//===- iu-compile.cpp - Compiles a program to a library -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Mains.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/TargetSelect.h"

/// The runtime's path from the tool is the same, built or installed.
static std::string getRuntimeLibrary(const char *argv0) {
  static char anchor;
  llvm::SmallString<128> path(llvm::sys::fs::getMainExecutable(argv0, &anchor));
  llvm::sys::path::remove_filename(path);
  llvm::sys::path::append(path, IU_RUNTIME_FROM_TOOLS);
  return std::string(path);
}

int main(int argc, char **argv) {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  return mlir::iu::compileMain(argc, argv, getRuntimeLibrary(argv[0]));
}
