//===- iu-compile.cpp - Compiles a program to a library -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/CommandLine.h"
#include "Tools/Compile.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"

using namespace mlir::iu;
namespace cl = llvm::cl;

/// The runtime's path from the tool is the same, built or installed.
static std::string getRuntimeLibrary(const char *argv0) {
  static char anchor;
  llvm::SmallString<128> path(llvm::sys::fs::getMainExecutable(argv0, &anchor));
  llvm::sys::path::remove_filename(path);
  llvm::sys::path::append(path, IU_RUNTIME_FROM_TOOLS);
  return std::string(path);
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  prepareTool();

  using Output = AheadOfTimeOptions::Output;
  cl::OptionCategory own("iu-compile options");
  cl::opt<std::string> program(cl::Positional, cl::Required,
                               cl::desc("<program.mlir>"), cl::cat(own));
  cl::opt<std::string> output(
      "o", cl::value_desc("file"), cl::init("-"), cl::cat(own),
      cl::desc("Where to write the code (default: standard output)"));
  cl::opt<std::string> header("header", cl::value_desc("file.h"), cl::cat(own),
                              cl::desc("Where to write the C declarations"));
  cl::opt<Output> emit(
      "emit", cl::desc("What to write"), cl::init(Output::Shared), cl::cat(own),
      cl::values(
          clEnumValN(Output::LLVM, "llvm", "Optimized LLVM IR"),
          clEnumValN(Output::Assembly, "asm", "Assembly"),
          clEnumValN(Output::Ptx, "ptx", "The kernels of --target cuda"),
          clEnumValN(Output::Object, "obj", "An object, without the runtime"),
          clEnumValN(Output::Shared, "shared", "A shared library (default)")));
  cl::opt<Target> target(
      "target", cl::init(Target::CPU), cl::desc("Where the code runs"),
      cl::cat(own),
      cl::values(
          clEnumValN(Target::CPU, "cpu", "A CPU of this architecture"),
          clEnumValN(Target::CUDA, "cuda", "An NVIDIA GPU, sm_80 or later")));
  cl::opt<std::string> cpu(
      "cpu", cl::value_desc("name"), cl::init("native"), cl::cat(own),
      cl::desc("The CPU to build for, such as x86-64-v3 (default: native)"));
  cl::list<std::string> chips(
      "chip", cl::value_desc("sm_80,..."), cl::CommaSeparated, cl::cat(own),
      cl::desc("The GPUs to build for (default: sm_80, which later ones run)"));
  cl::opt<std::string> prefix(
      "prefix", cl::value_desc("name"), cl::cat(own),
      cl::desc("Call @f <name>_f in C (default: the program's file name)"));
  cl::opt<int64_t> grain(
      "grain", cl::value_desc("elements"), cl::init(kDefaultGrain),
      cl::cat(own),
      cl::desc(
          "The fewest elements worth a thread; 0 builds no threaded code"));
  cl::opt<bool> checkPromises(
      "check-promises", cl::cat(own),
      cl::desc("Test 'unique' and 'sorted' at run time"));
  cl::opt<std::string> printStage(
      "print-stage", cl::value_desc("name"), cl::cat(own),
      cl::desc("Print the program after this stage, instead of its code"));

  cl::ParseCommandLineOptions(
      argc, argv,
      "Compiles an IndexedUpdate program to a library that needs no LLVM\n");

  AheadOfTimeOptions options;
  options.program = program;
  options.output = output;
  options.header = header;
  options.kind = emit;
  options.cpu = cpu;
  if (prefix.getNumOccurrences() > 0)
    options.prefix = prefix;
  if (printStage.getNumOccurrences() > 0)
    options.printStage = printStage;
  options.compile = {checkPromises, grain, target, chips};
  options.runtimeLibrary = getRuntimeLibrary(argv[0]);
  return mlir::succeeded(compileProgram(options)) ? 0 : 1;
}
