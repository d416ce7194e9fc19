//===- iu-opt.cpp - The IndexedUpdate optimizer driver --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/SourceProgram.h"
#include "Compiler/Stages.h"
#include "Host/Files.h"
#include "Tools/CommandLine.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

/// Call this before registering upstream's passes, to list only ours.
static void printHelp() {
  llvm::outs()
      << "OVERVIEW: mlir-opt with the iu dialect and its passes\n\n"
         "USAGE: iu-opt [passes and pipelines] [-o <file>] <program.mlir>\n\n"
         "Pipelines:\n";
  for (const char *name : {"iu-lower-to-upstream", "iu-bufferize",
                           "iu-lower-to-cpu", "iu-lower-to-cuda"})
    mlir::PassPipelineInfo::lookup(name)->printHelpStr(/*indent=*/2,
                                                       /*descIndent=*/32);
  llvm::outs() << '\n';
  mlir::printRegisteredPasses();
  llvm::outs()
      << "\n--print-stage=<name> runs the CPU's stages through that one.\n"
         "--help-list shows upstream's passes and options too.\n";
}

/// Does as upstream's driver, but checks the text before parsing it, and writes
/// nothing until all has succeeded. So the output may be the input.
static mlir::LogicalResult optimize(llvm::StringRef inputPath,
                                    llvm::StringRef outputPath,
                                    mlir::DialectRegistry &registry,
                                    const mlir::MlirOptMainConfig &config) {
  using namespace mlir::iu;
  std::unique_ptr<llvm::MemoryBuffer> input;
  if (failed(report("iu-opt", readProgram(inputPath).moveInto(input))))
    return mlir::failure();
  input = prepareSource(std::move(input), llvm::errs());
  std::string result;
  llvm::raw_string_ostream buffer(result);
  if (!input ||
      failed(mlir::MlirOptMain(buffer, std::move(input), registry, config)))
    return mlir::failure();
  return report(
      "iu-opt",
      writeFiles({{outputPath, [&](llvm::raw_ostream &os) { os << result; }}}));
}

/// Has `config` run the stages through `name`, after its own passes.
static mlir::LogicalResult appendStages(llvm::StringRef name,
                                        mlir::MlirOptMainConfig &config) {
  using namespace mlir::iu;
  llvm::Expected<PipelineStage> last = parseStage(name);
  if (!last)
    return report("iu-opt", last.takeError());
  config.setPassPipelineSetupFn(
      [given = config, last = *last](mlir::PassManager &pm) {
        mlir::LogicalResult result = given.setupPassPipeline(pm);
        addCompilerStages(pm, CompileOptions(), last);
        return result;
      });
  return mlir::success();
}

int main(int argc, char **argv) {
  mlir::iu::registerPassesAndPipelines();
  if (llvm::any_of(llvm::ArrayRef(argv, argc), [](llvm::StringRef argument) {
        return argument == "--help" || argument == "-help" || argument == "-h";
      })) {
    printHelp();
    return 0;
  }
  mlir::registerAllPasses();

  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::iu::registerDialects(registry);
  llvm::cl::opt<std::string> printStage(
      "print-stage", llvm::cl::value_desc("name"),
      llvm::cl::desc(
          "After any passes, run the CPU's stages through this one"));
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "IndexedUpdate optimizer driver\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, input, output, registry));

  llvm::InitLLVM init(argc, argv);
  mlir::iu::prepareProcess();
  if (printStage.getNumOccurrences() > 0 &&
      failed(appendStages(printStage, config)))
    return 1;
  return mlir::asMainReturnCode(optimize(input, output, registry, config));
}
