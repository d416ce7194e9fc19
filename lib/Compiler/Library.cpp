//===- Library.cpp - A module as a library for C --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Library.h"

#include "Compiler/Exports.h"
#include "Host/HostTensor.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace mlir;
using namespace mlir::iu;

namespace fs = llvm::sys::fs;

std::string iu::makePrefix(StringRef name) {
  return (name.empty() || llvm::isDigit(name.front()) ? "iu_" : "") +
         makeIdentifier(name);
}

std::optional<Library> iu::buildLibrary(CodeGenerator &generator,
                                        const CompileOptions &options,
                                        StringRef prefix,
                                        CodeGenerator::Format format) {
  auto exports = getExports(generator.getSource(), prefix);
  if (failed(exports) || failed(generator.lower(options)))
    return std::nullopt;
  llvm::Module *module = generator.translate();
  if (!module || !llvm::all_of(*exports, [&](const Export &exported) {
        return succeeded(defineExport(exported, *module));
      }))
    return std::nullopt;
  bool isCuda = options.target == Target::CUDA;
  if (failed(defineControls(*exports, prefix, isCuda, *module)))
    return std::nullopt;
  FailureOr<std::string> code = generator.emit(format);
  if (failed(code))
    return std::nullopt;

  Library library = {std::move(*code), /*header=*/""};
  llvm::raw_string_ostream os(library.header);
  writeHeader(*exports, prefix, generator.getCPU(), isCuda, os);
  return library;
}

/// Finds the C compiler, which knows how to link on this system.
static llvm::Expected<std::string> findLinker(const Processor &processor) {
  std::string chosen = llvm::sys::Process::GetEnv("IU_LINKER").value_or("");
  SmallVector<StringRef> names = {"cc", "gcc", "clang", "clang-22"};
  std::string cross =
      processor.getTriple().getArchName().str() + "-linux-gnu-gcc";
  if (!processor.isLikeHost())
    names = {cross};
  if (!chosen.empty())
    names = {chosen};
  for (StringRef name : names)
    if (llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(name))
      return *path;
  if (!chosen.empty())
    return makeError(
        "cannot link: '{0}' was not found. Set IU_LINKER to a C compiler",
        chosen);
  return makeError("cannot link: found none of {0}. Set IU_LINKER to a C "
                   "compiler, or use --emit=obj",
                   llvm::join(names, ", "));
}

llvm::Expected<std::string> iu::linkLibrary(StringRef object, StringRef path,
                                            StringRef runtime,
                                            const Processor &processor) {
  llvm::Expected<std::string> linker = findLinker(processor);
  if (!linker)
    return linker.takeError();
  if (!fs::exists(runtime))
    return makeError("cannot find the runtime, '{0}'", runtime);

  SmallString<128> folder;
  if (std::error_code error = fs::createUniqueDirectory("iu-compile", folder))
    return makeError("cannot make a temporary folder: {0}", error.message());
  llvm::scope_exit removeFolder(
      [&] { std::ignore = fs::remove_directories(folder); });
  std::string input = (folder + "/program.o").str();
  std::string output = (folder + "/program.so").str();
  std::error_code error;
  llvm::raw_fd_ostream os(input, error);
  if (!error) {
    os << object;
    os.close();
    error = os.error();
    os.clear_error();
  }
  if (error)
    return makeError("cannot write '{0}': {1}", input, error.message());

  // Hide the runtime's symbols, so that two libraries do not clash. Its threads
  // never end, so the library must not be unloaded.
  std::string soname = ("-soname=" + llvm::sys::path::filename(path)).str();
  std::string reason;
  if (llvm::sys::ExecuteAndWait(
          *linker,
          {*linker, "-shared", "-o", output, input, runtime,
           "-Wl,--exclude-libs=ALL,--gc-sections,-z,defs,-z,nodelete",
           "-Xlinker", soname, "-pthread", "-ldl", "-lstdc++", "-lm"},
          /*Env=*/std::nullopt, /*Redirects=*/{}, /*SecondsToWait=*/0,
          /*MemoryLimit=*/0, &reason) != 0)
    return makeError("linking with '{0}' failed{1}", *linker,
                     reason.empty() ? "" : ": " + reason);

  auto library = llvm::MemoryBuffer::getFile(output);
  if (!library)
    return makeError("'{0}' wrote no library", *linker);
  return (*library)->getBuffer().str();
}
