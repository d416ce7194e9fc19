//===- iu-opt.cpp - The IndexedUpdate optimizer driver --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/SourceProgram.h"
#include "Host/Files.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "Tools/CommandLine.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

/// Must run before upstream's passes are registered, which would bury ours.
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
  llvm::outs() << "\n--help-list shows upstream's passes and options too.\n";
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
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "IndexedUpdate optimizer driver\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, input, output, registry));

  llvm::InitLLVM init(argc, argv);
  mlir::iu::prepareProcess();
  return mlir::asMainReturnCode(optimize(input, output, registry, config));
}
