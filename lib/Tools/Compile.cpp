//===- Compile.cpp - Compile a program ahead of time ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Compile.h"

#include "Compiler/CodeGenerator.h"
#include "Compiler/Exports.h"
#include "Compiler/SourceProgram.h"
#include "Host/Files.h"
#include "Tools/CommandLine.h"
#include "Tools/Print.h"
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
using Output = AheadOfTimeOptions::Output;

static LogicalResult report(llvm::Error error) {
  return report("iu-compile", std::move(error));
}

/// Finds the C compiler, which knows how to link on this system.
static llvm::Expected<std::string> findLinker() {
  std::string chosen = llvm::sys::Process::GetEnv("IU_LINKER").value_or("");
  SmallVector<StringRef> names = {"cc", "gcc", "clang", "clang-22"};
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

/// Returns the contents of a shared library of `object` and the runtime.
static llvm::Expected<std::string> link(StringRef object,
                                        const AheadOfTimeOptions &options) {
  llvm::Expected<std::string> linker = findLinker();
  if (!linker)
    return linker.takeError();
  if (!fs::exists(options.runtimeLibrary))
    return makeError("cannot find the runtime, '{0}'", options.runtimeLibrary);

  SmallString<128> folder;
  if (std::error_code error = fs::createUniqueDirectory("iu-compile", folder))
    return makeError("cannot make a temporary folder: {0}", error.message());
  llvm::scope_exit removeFolder(
      [&] { std::ignore = fs::remove_directories(folder); });
  std::string input = (folder + "/program.o").str();
  std::string output = (folder + "/program.so").str();
  if (llvm::Error error =
          writeFiles({{input, [&](raw_ostream &os) { os << object; }}}))
    return error;

  // Hide the runtime's symbols, so that two libraries do not clash. Its threads
  // never end, so the library must not be unloaded.
  std::string soname =
      ("-soname=" + llvm::sys::path::filename(options.output)).str();
  std::string reason;
  if (llvm::sys::ExecuteAndWait(
          *linker,
          {*linker, "-shared", "-o", output, input, options.runtimeLibrary,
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

static llvm::Expected<std::string>
getPrefix(const AheadOfTimeOptions &options) {
  auto isValid = [](StringRef name) {
    return !name.empty() && !llvm::isDigit(name.front()) &&
           name == makeIdentifier(name);
  };
  if (options.prefix && !isValid(*options.prefix))
    return makeError("expected a C identifier as --prefix, but found '{0}'",
                     *options.prefix);
  if (options.prefix)
    return *options.prefix;
  if (options.program == "-")
    return "iu";
  std::string stem = makeIdentifier(llvm::sys::path::stem(options.program));
  return isValid(stem) ? stem : "iu_" + stem;
}

static llvm::Error verifyOptions(const AheadOfTimeOptions &options) {
  bool isCuda = options.compile.target == Target::CUDA;
  if (!isCuda && options.kind == Output::Ptx)
    return makeError("--emit=ptx needs --target=cuda");
  if (!isCuda && !options.compile.chips.empty())
    return makeError("--chip needs --target=cuda");
  if (options.printStage &&
      (options.kind != Output::Shared || !options.header.empty()))
    return makeError("--print-stage goes with neither --emit nor --header");
  if (!options.printStage && options.kind == Output::Shared &&
      options.output == "-")
    return makeError("name the shared library with -o");
  for (StringRef path : {options.output, options.header})
    if (llvm::Error error = verifyOutput(path, options.program))
      return error;
  return llvm::Error::success();
}

static CodeGenerator::Format getFormat(Output kind) {
  if (kind == Output::LLVM)
    return CodeGenerator::Format::LLVM;
  return kind == Output::Assembly ? CodeGenerator::Format::Assembly
                                  : CodeGenerator::Format::Object;
}

LogicalResult iu::compileProgram(const AheadOfTimeOptions &options) {
  if (failed(::report(verifyOptions(options))))
    return failure();
  if (options.printStage)
    return printProgram("iu-compile", options.program, *options.printStage,
                        options.compile, options.output, options.cpu);

  std::string prefix;
  std::unique_ptr<llvm::MemoryBuffer> source;
  if (failed(::report(getPrefix(options).moveInto(prefix))) ||
      failed(::report(readProgram(options.program).moveInto(source))))
    return failure();
  SourceProgram program(std::move(source), llvm::errs());
  if (!program.getModule())
    return failure();

  auto exports = getExports(program.getModule(), prefix);
  CodeGenerator generator(program.getModule(), options.cpu);
  if (failed(exports) || failed(generator.lower(options.compile)))
    return failure();
  llvm::Module *module = generator.translate();
  if (!module || !llvm::all_of(*exports, [&](const Export &exported) {
        return succeeded(defineExport(exported, *module));
      }))
    return failure();
  bool isCuda = options.compile.target == Target::CUDA;
  if (isCuda && failed(defineStreamSetter(*exports, prefix, *module)))
    return failure();
  FailureOr<std::string> code = options.kind == Output::Ptx
                                    ? generator.getPtx()
                                    : generator.emit(getFormat(options.kind));
  if (failed(code) || (options.kind == Output::Shared &&
                       failed(::report(link(*code, options).moveInto(*code)))))
    return failure();

  SmallVector<OutputFile> files = {
      {options.output, [&](raw_ostream &os) { os << *code; }}};
  if (!options.header.empty())
    files.push_back({options.header, [&](raw_ostream &os) {
                       writeHeader(*exports, prefix, generator.getCPU(), isCuda,
                                   os);
                     }});
  return ::report(writeFiles(files));
}
