//===- CompileMain.cpp - The command line of iu-compile -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Mains.h"

#include "Tools/CommandLine.h"
#include "Tools/Compile.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

using namespace mlir::iu;
namespace cl = llvm::cl;

int mlir::iu::compileMain(int argc, char **argv, StringRef runtime) {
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
          clEnumValN(Target::CPU, "cpu", "A CPU"),
          clEnumValN(Target::CUDA, "cuda", "An NVIDIA GPU, sm_80 or later")));
  cl::opt<std::string> triple(
      "triple", cl::value_desc("name"), cl::cat(own),
      cl::desc("The system to build for, such as aarch64-linux-gnu (default: "
               "this one)"));
  cl::opt<std::string> otherRuntime(
      "runtime", cl::value_desc("libIURuntime.a"), cl::cat(own),
      cl::desc(
          "The runtime to link a shared library with, for another system"));
  cl::opt<std::string> cpu(
      "cpu", cl::value_desc("name"), cl::cat(own),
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
  options.processor = {triple, cpu};
  if (prefix.getNumOccurrences() > 0)
    options.prefix = prefix;
  if (printStage.getNumOccurrences() > 0)
    options.printStage = printStage;
  options.compile = {checkPromises, grain, target, chips};
  options.runtimeLibrary = otherRuntime;
  if (otherRuntime.empty() && options.processor.isLikeHost())
    options.runtimeLibrary = runtime;
  return mlir::succeeded(compileProgram(options)) ? 0 : 1;
}
