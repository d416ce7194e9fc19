//===- Pipelines.cpp - The named pipelines --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Pipelines/Pipelines.h"

#include "IndexedUpdate/Autodiff/Passes.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Pipelines/Copies.h"
#include "Workarounds/Canonicalize.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::iu;

/// Adds the passes that work on whole reads and updates.
static void addRewrites(OpPassManager &pm, bool checkPromises) {
  pm.addPass(createVerifyLimitsPass());
  pm.addPass(createConvertTensorToIUPass());
  pm.addPass(createWidenIntegersPass());
  pm.addPass(createAutodiffPass());
  pm.addPass(createExpandDenseOpsPass());
  pm.addPass(createInlinePass());
  pm.addPass(createSimplifyPass({checkPromises}));
  pm.addPass(createHoistReadsPass());
  pm.addPass(createCheckDenseOpsPass());
  pm.addPass(createCheckDivisionsPass());
}

/// Adds the passes that follow those, up to where copies are decided.
static void addKernelFormation(OpPassManager &pm, bool checkPromises,
                               bool orderLoops = true) {
  pm.addPass(createNormalizePass({checkPromises}));
  pm.addPass(createExpandComplexPass());
  // No CSE on tensors: two equal tensors would become one, and updating both
  // would cost a copy.
  pm.addPass(createTensorCanonicalizerPass());
  pm.addPass(createFusePass({orderLoops}));
  pm.addPass(createHoistChecksPass());
}

void iu::buildCPUTensorPipeline(OpPassManager &pm, bool checkPromises) {
  addRewrites(pm, checkPromises);
  pm.addPass(createWidenSumsPass());
  addKernelFormation(pm, checkPromises);
  // A function whose calls have folded away makes no copies, and needs no code.
  pm.addPass(createSymbolDCEPass());
}

void iu::buildLowerToUpstreamPipeline(OpPassManager &pm,
                                      const PipelineOptions &options) {
  pm.addPass(createVerifyInPlacePass());
  addRewrites(pm, options.checkPromises);
  pm.addPass(createNormalizePass({options.checkPromises}));
  pm.addPass(createExpandComplexPass());
  pm.addPass(createTensorCanonicalizerPass());
  pm.addPass(createConvertToUpstreamPass());
}

void iu::buildBufferizePipeline(OpPassManager &pm,
                                const PipelineOptions &options) {
  addRewrites(pm, options.checkPromises);
  addKernelFormation(pm, options.checkPromises);
  pm.addPass(createOneShotBufferizePass());
  pm.addPass(createCSEPass());
  pm.addPass(createDeallocatePass());
}

/// Adds the passes from tensors to memrefs that are freed.
static void addBufferization(OpPassManager &pm, bool usesRuntime) {
  pm.addPass(createOneShotBufferizePass({/*allowUnknownOps=*/false}));
  pm.addPass(createCSEPass());
  pm.addPass(createDeallocatePass({/*cloneResults=*/!usesRuntime}));
  pm.addPass(createConvertBufferizationToMemRefPass());
  if (usesRuntime)
    pm.addPass(createEmitEntryPointsPass());
}

/// Adds the passes that leave only scalar ops which LLVM has.
static void addScalarLowering(OpPassManager &pm) {
  pm.addPass(createBufferCanonicalizerPass());
  pm.addPass(createCSEPass());
  pm.addPass(createConvertComplexToStandardPass());
  pm.addPass(createConvertMathToFuncs());
  pm.addPass(createLegalizeScalarsPass());
}

static void addLLVMConversion(OpPassManager &pm, OnFailure onFailure,
                              bool interruptible) {
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(createLowerAffinePass());
  if (onFailure == OnFailure::Status) {
    pm.addPass(createCheckRecursionPass());
    if (interruptible)
      pm.addPass(createInsertPollsPass());
  }
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(createConvertVectorToLLVMPass());
  // Nothing that folds may run between here and the end of memrefs: a shape
  // that fails its check would meet a verifier.
  pm.addPass(createLowerChecksPass({onFailure}));
  FinalizeMemRefToLLVMConversionPassOptions memrefOptions;
  memrefOptions.useGenericFunctions = onFailure == OnFailure::Status;
  pm.addPass(createFinalizeMemRefToLLVMConversionPass(memrefOptions));
  pm.addPass(createConvertToLLVMPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
  pm.addPass(createEraseBFloat16Pass());
}

void iu::buildLowerToCPUPipeline(OpPassManager &pm,
                                 const CPUPipelineOptions &options) {
  bool usesRuntime = options.onFailure == OnFailure::Status;
  buildCPUTensorPipeline(pm, options.checkPromises);
  addBufferization(pm, usesRuntime);

  pm.addPass(createShareKernelsPass());
  pm.addPass(createDeferChecksPass());
  pm.addPass(createPrefetchLoopsPass());
  pm.addPass(createConvertToLoopsPass({options.grain}));
  addScalarLowering(pm);
  pm.addPass(createVectorizePass());
  pm.addPass(createExpandConfinePass());
  pm.addPass(createCheckAllocationsPass());
  pm.addPass(createSplitLongBlocksPass());
  pm.addPass(usesRuntime ? createConvertToRuntimePass()
                         : createConvertToOpenMPPass());
  addLLVMConversion(pm, options.onFailure, options.interruptible);
}

void iu::buildLowerToCUDAPipeline(OpPassManager &pm,
                                  const CUDAPipelineOptions &options) {
  addRewrites(pm, options.checkPromises);
  pm.addPass(createSplitReductionsPass());
  pm.addPass(createWidenSumsPass());
  addKernelFormation(pm, options.checkPromises, /*orderLoops=*/false);
  pm.addPass(createSymbolDCEPass());
  addBufferization(pm, /*usesRuntime=*/true);

  SmallVector<std::string> chips(options.chips.begin(), options.chips.end());
  llvm::sort(chips,
             [](StringRef x, StringRef y) { return x.compare_numeric(y) < 0; });
  pm.addPass(createConvertToGPUPass(
      {chips.empty() ? "sm_80" : chips.front(), options.grain}));
  addScalarLowering(pm);
  pm.addPass(createCheckAllocationsPass());
  pm.addPass(createOutlineKernelsPass());
  addLLVMConversion(pm, OnFailure::Status, options.interruptible);
  pm.addPass(createSerializeKernelsPass({chips}));
}

void iu::registerPassesAndPipelines() {
  registerIUAutodiffPasses();
  registerIUTransformsPasses();
  registerIUConversionPasses();
  registerPass(createReportCopiesPass);
  registerPass(createVerifyInPlacePass);
  PassPipelineRegistration<PipelineOptions>(
      "iu-lower-to-upstream", "Lower to upstream dialects, on tensors",
      buildLowerToUpstreamPipeline);
  PassPipelineRegistration<PipelineOptions>(
      "iu-bufferize", "Lower to memrefs, updating donated arguments in place",
      buildBufferizePipeline);
  PassPipelineRegistration<CPUPipelineOptions>(
      "iu-lower-to-cpu", "Lower to the LLVM dialect, with vectors and threads",
      buildLowerToCPUPipeline);
  PassPipelineRegistration<CUDAPipelineOptions>(
      "iu-lower-to-cuda", "Lower to the LLVM dialect, with kernels in PTX",
      buildLowerToCUDAPipeline);
}
