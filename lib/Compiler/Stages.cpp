//===- Stages.cpp - A program as text, after any stage --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Stages.h"

#include "Compiler/CodeGenerator.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::iu;

/// The forms of a program that come before or after the stages.
static constexpr StringRef kOtherForms[] = {"iu", "llvm", "asm", "ptx"};

void iu::addCompilerStages(OpPassManager &pm, const CompileOptions &options,
                           PipelineStage last, VectorSupport vectors) {
  auto setShared = [&](auto &pipeline) {
    pipeline.checkPromises = options.checkPromises;
    pipeline.grain = options.grain;
    pipeline.interruptible = options.interruptible;
    pipeline.placeResults = options.placeResults;
    pipeline.stopAfter = last;
  };
  if (options.target == Target::CUDA) {
    CUDAPipelineOptions pipeline;
    setShared(pipeline);
    pipeline.chips = options.chips;
    return buildLowerToCUDAPipeline(pm, pipeline);
  }
  CPUPipelineOptions pipeline;
  setShared(pipeline);
  pipeline.onFailure = OnFailure::Status;
  pipeline.vectorBits = vectors.bits;
  pipeline.vectorMath = vectors.hasMathLibrary;
  buildLowerToCPUPipeline(pm, pipeline);
}

llvm::Expected<PipelineStage> iu::parseStage(StringRef name,
                                             ArrayRef<StringRef> others) {
  SmallVector<StringRef> names = getStageNames();
  if (StringRef *found = llvm::find(names, name); found != names.end())
    return PipelineStage(found - names.begin());
  llvm::append_range(names, others);
  return llvm::createStringError("expected one of the stages " +
                                 llvm::join(names, ", ") + ", but found '" +
                                 name + "'");
}

llvm::Error iu::verifyStageName(StringRef name) {
  return llvm::is_contained(kOtherForms, name)
             ? llvm::Error::success()
             : parseStage(name, kOtherForms).takeError();
}

FailureOr<std::string> iu::printStage(ModuleOp module, StringRef name,
                                      CompileOptions options,
                                      const OpPrintingFlags &flags,
                                      const Processor &processor) {
  auto print = [&](ModuleOp printed) {
    std::string text;
    llvm::raw_string_ostream os(text);
    printed->print(os, flags);
    return text;
  };
  if (name == "iu")
    return print(module);

  CodeGenerator generator(module, processor);
  if (!llvm::is_contained(kOtherForms, name)) {
    llvm::Expected<PipelineStage> stage = parseStage(name, kOtherForms);
    if (!stage)
      return emitError(module.getLoc(), llvm::toString(stage.takeError()));
    FailureOr<ModuleOp> lowered = generator.lower(options, *stage);
    if (failed(lowered))
      return failure();
    return print(*lowered);
  }

  if (name == "ptx")
    options.target = Target::CUDA;
  if (failed(generator.lower(options)))
    return failure();
  if (name == "ptx")
    return generator.getPtx();
  if (!generator.translate())
    return failure();
  return generator.emit(name == "llvm" ? CodeGenerator::Format::LLVM
                                       : CodeGenerator::Format::Assembly);
}
