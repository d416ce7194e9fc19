//===- OptMain.cpp - The command line of iu-opt ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Mains.h"

#include "Compiler/SourceProgram.h"
#include "Compiler/Stages.h"
#include "Compiler/Upstream.h"
#include "Host/Files.h"
#include "Tools/CommandLine.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace mlir::iu;

/// Call this before registering upstream's passes, to list only ours.
static void printHelp() {
  llvm::outs()
      << "OVERVIEW: mlir-opt with the iu dialect and its passes\n\n"
         "USAGE: iu-opt [passes and pipelines] [-o <file>] <program.mlir>\n\n"
         "Pipelines:\n";
  for (const char *name : {"iu-lower-to-upstream", "iu-bufferize",
                           "iu-lower-to-cpu", "iu-lower-to-cuda"})
    PassPipelineInfo::lookup(name)->printHelpStr(/*indent=*/2,
                                                 /*descIndent=*/32);
  llvm::outs() << '\n';
  printRegisteredPasses();
  llvm::outs()
      << "\n--print-stage=<name> runs the CPU's stages through that one.\n"
         "--help-list shows upstream's passes and options too.\n";
}

/// Does as upstream's driver, but checks the text before parsing it, and writes
/// nothing until all has succeeded. So the output may be the input.
static LogicalResult optimize(StringRef inputPath, StringRef outputPath,
                              DialectRegistry &registry,
                              const MlirOptMainConfig &config) {
  std::unique_ptr<llvm::MemoryBuffer> input;
  if (failed(report("iu-opt", readProgram(inputPath).moveInto(input))))
    return failure();
  input = prepareSource(std::move(input), llvm::errs());
  std::string result;
  llvm::raw_string_ostream buffer(result);
  if (!input || failed(MlirOptMain(buffer, std::move(input), registry, config)))
    return failure();
  return report(
      "iu-opt",
      writeFiles({{outputPath, [&](llvm::raw_ostream &os) { os << result; }}}));
}

/// Has `config` run the stages through `name`, after its own passes.
static LogicalResult appendStages(StringRef name, MlirOptMainConfig &config) {
  llvm::Expected<PipelineStage> last = parseStage(name);
  if (!last)
    return report("iu-opt", last.takeError());
  config.setPassPipelineSetupFn(
      [given = config, last = *last](PassManager &pm) {
        LogicalResult result = given.setupPassPipeline(pm);
        addCompilerStages(pm, CompileOptions(), last);
        return result;
      });
  return success();
}

int iu::optMain(int argc, char **argv) {
  registerPassesAndPipelines();
  if (llvm::any_of(llvm::ArrayRef(argv, argc), [](StringRef argument) {
        return argument == "--help" || argument == "-help" || argument == "-h";
      })) {
    printHelp();
    return 0;
  }
  registerUpstreamPasses();

  DialectRegistry registry;
  registerUpstreamDialects(registry);
  registerDialects(registry);
  llvm::cl::opt<std::string> printStage(
      "print-stage", llvm::cl::value_desc("name"),
      llvm::cl::desc(
          "After any passes, run the CPU's stages through this one"));
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "IndexedUpdate optimizer driver\n", registry);
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));

  llvm::InitLLVM init(argc, argv);
  prepareProcess();
  if (printStage.getNumOccurrences() > 0 &&
      failed(appendStages(printStage, config)))
    return 1;
  return asMainReturnCode(optimize(input, output, registry, config));
}
