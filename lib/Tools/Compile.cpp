//===- Compile.cpp - Compile a program ahead of time ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Compile.h"

#include "Compiler/Library.h"
#include "Compiler/SourceProgram.h"
#include "Host/Files.h"
#include "Tools/CommandLine.h"
#include "Tools/Print.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::iu;

using Output = AheadOfTimeOptions::Output;

static LogicalResult report(llvm::Error error) {
  return report("iu-compile", std::move(error));
}

static llvm::Expected<std::string>
getPrefix(const AheadOfTimeOptions &options) {
  if (options.prefix && makePrefix(*options.prefix) != *options.prefix)
    return makeError("expected a C identifier as --prefix, but found '{0}'",
                     *options.prefix);
  if (options.prefix)
    return *options.prefix;
  return options.program == "-"
             ? "iu"
             : makePrefix(llvm::sys::path::stem(options.program));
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
  if (!options.printStage && options.kind == Output::Shared &&
      options.runtimeLibrary.empty())
    return makeError(
        "a shared library for {0} needs that system's libIURuntime.a. Name it "
        "with --runtime, or use --emit=obj",
        options.processor.triple);
  for (StringRef path : {options.output, options.header})
    if (llvm::Error error = verifyOutput(path, options.program))
      return error;
  return llvm::Error::success();
}

static CodeGenerator::Format getFormat(Output kind) {
  switch (kind) {
  case Output::LLVM:
    return CodeGenerator::Format::LLVM;
  case Output::Assembly:
    return CodeGenerator::Format::Assembly;
  case Output::Ptx:
    return CodeGenerator::Format::Ptx;
  default:
    return CodeGenerator::Format::Object;
  }
}

LogicalResult iu::compileProgram(const AheadOfTimeOptions &options) {
  if (failed(::report(verifyOptions(options))))
    return failure();
  if (options.printStage)
    return printProgram("iu-compile", options.program, *options.printStage,
                        options.compile, options.output, options.processor);

  std::string prefix;
  std::unique_ptr<llvm::MemoryBuffer> source;
  if (failed(::report(getPrefix(options).moveInto(prefix))) ||
      failed(::report(readProgram(options.program).moveInto(source))))
    return failure();
  SourceProgram program(std::move(source), llvm::errs());
  if (!program.getModule())
    return failure();

  CodeGenerator generator(program.getModule(), options.processor);
  std::optional<Library> library =
      buildLibrary(generator, options.compile, prefix, getFormat(options.kind));
  if (!library ||
      (options.kind == Output::Shared &&
       failed(::report(linkLibrary(library->code, options.output,
                                   options.runtimeLibrary, options.processor)
                           .moveInto(library->code)))))
    return failure();

  SmallVector<OutputFile> files = {
      {options.output, [&](raw_ostream &os) { os << library->code; }}};
  if (!options.header.empty())
    files.push_back(
        {options.header, [&](raw_ostream &os) { os << library->header; }});
  return ::report(writeFiles(files));
}
