//===- RunMain.cpp - The command line of iu-run ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Mains.h"

#include "Tools/CommandLine.h"
#include "Tools/Run.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

using namespace mlir::iu;
namespace cl = llvm::cl;

int mlir::iu::runMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  prepareTool();

  cl::OptionCategory own("iu-run options");
  cl::opt<std::string> program(cl::Positional, cl::Required,
                               cl::desc("<program.mlir>"), cl::cat(own));
  cl::opt<std::string> entry(
      "entry", cl::value_desc("name"), cl::cat(own),
      cl::desc("The function to run, if several are public"));
  cl::list<std::string> inputs(
      "input", cl::value_desc("file.npy|literal"), cl::cat(own),
      cl::desc("The next argument: a file, or a literal such as '[0, 2, 2]'"));
  cl::list<std::string> outputs(
      "output", cl::value_desc("file.npy"), cl::cat(own),
      cl::desc("Where to write the next result; with none, they are printed"));
  cl::opt<Target> target(
      "target", cl::init(Target::CPU), cl::desc("Where to run"), cl::cat(own),
      cl::values(
          clEnumValN(Target::CPU, "cpu", "This machine's CPU"),
          clEnumValN(Target::CUDA, "cuda", "An NVIDIA GPU, sm_80 or later")));
  cl::opt<int64_t> threads(
      "threads", cl::value_desc("count"), cl::cat(own),
      cl::desc("How many threads to use (default: IU_NUM_THREADS, "
               "OMP_NUM_THREADS, or one per usable core)"));
  cl::opt<int64_t> grain(
      "grain", cl::value_desc("elements"), cl::init(kDefaultGrain),
      cl::cat(own),
      cl::desc(
          "The fewest elements worth a thread; 0 builds no threaded code"));
  cl::opt<bool> reference(
      "reference", cl::cat(own),
      cl::desc("Run the slow, plain evaluator instead of compiling"));
  cl::opt<bool> checkPromises(
      "check-promises", cl::cat(own),
      cl::desc("Test 'unique' and 'sorted' at run time"));
  cl::opt<bool> bench(
      "bench", cl::cat(own),
      cl::desc("Print the time of a call, rather than its results"));
  cl::opt<std::string> printStage(
      "print-stage", cl::value_desc("name"), cl::cat(own),
      cl::desc("Print the program after this stage, instead of running it"));

  cl::ParseCommandLineOptions(argc, argv,
                              "Runs an IndexedUpdate program on .npy files\n");

  RunOptions options;
  options.program = program;
  options.entry = entry;
  options.inputs = inputs;
  options.outputs = outputs;
  if (printStage.getNumOccurrences() > 0)
    options.printStage = printStage;
  options.compile = {checkPromises, grain, target};
  if (threads.getNumOccurrences() > 0)
    options.threads = threads;
  options.useReference = reference;
  options.bench = bench;
  return mlir::succeeded(runProgram(options)) ? 0 : 1;
}
