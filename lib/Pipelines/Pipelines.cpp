//===- Pipelines.cpp - The named stages and pipelines ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Pipelines/Pipelines.h"

#include "IndexedUpdate/Autodiff/Passes.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Pipelines/Copies.h"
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

namespace {
/// What the pipelines differ in.
struct Config {
  enum Backend : uint8_t { None, CPU, CUDA };

  /// Whether the code calls the runtime to allocate, to fail, to sort and for
  /// threads.
  bool usesRuntime() const { return onFailure == OnFailure::Status; }
  bool mayUseRanks() const {
    return backend == None || (backend == CPU && usesRuntime());
  }

  Backend backend;
  bool checkPromises;
  int64_t grain = kDefaultGrain;
  OnFailure onFailure = OnFailure::Abort;
  bool interruptible = false;
  /// The oldest comes first.
  SmallVector<std::string> chips = {};
  unsigned vectorBits = 0;
  bool vectorMath = false;
  bool placeResults = false;
};
} // namespace

//===----------------------------------------------------------------------===//
// The stages on tensors
//===----------------------------------------------------------------------===//

static void addLegalize(OpPassManager &pm, const Config &) {
  pm.addPass(createVerifyLimitsPass());
  pm.addPass(createConvertTensorToIUPass());
  pm.addPass(createWidenIntegersPass());
}

static void addPartition(OpPassManager &pm, const Config &config) {
  pm.addPass(createUnifyExtentsPass());
  pm.addPass(createBatchPass());
  pm.addPass(createPartitionPass({/*hasRuntime=*/config.mayUseRanks()}));
}

static void addTransform(OpPassManager &pm, const Config &config) {
  addPartition(pm, config);
  pm.addPass(createAutodiffPass());
  pm.addPass(createPlanExchangesPass());
}

static void addSimplify(OpPassManager &pm, const Config &config) {
  pm.addPass(createExpandDenseOpsPass());
  pm.addPass(createInlinePass());
  pm.addPass(createUnifyExtentsPass());
  pm.addPass(createSparseStepsPass());
  pm.addPass(createEraseStopGradientsPass());
  pm.addPass(createSimplifyPass({config.checkPromises}));
  pm.addPass(createHoistReadsPass());
}

/// The checks come first, since a sum that is unrolled or split no longer has
/// operands whose shapes could be compared. No later stage makes or reorders a
/// dense sum.
static void addNumerics(OpPassManager &pm, const Config &) {
  pm.addPass(createCheckDenseOpsPass());
  pm.addPass(createCheckDivisionsPass());
  pm.addPass(createWidenSumsPass());
}

static void addNormalize(OpPassManager &pm, const Config &config) {
  pm.addPass(createExpandOrderingPass({/*useLibrary=*/config.usesRuntime()}));
  if (config.backend != Config::None)
    pm.addPass(createFormFoldsPass());
  // Of the reductions with one combiner, only float products are left.
  if (config.backend == Config::CUDA)
    pm.addPass(createSplitReductionsPass());
  pm.addPass(createNormalizePass({config.checkPromises}));
  pm.addPass(createCancelTransposesPass());
  pm.addPass(createExpandComplexPass());
  pm.addPass(createUnifyExtentsPass());
  // No CSE on tensors: two equal tensors would become one, and updating both
  // would cost a copy.
  pm.addPass(createCanonicalizePass());
}

static void addFuse(OpPassManager &pm, const Config &config) {
  FusePassOptions options;
  if (config.backend == Config::CUDA)
    options = {/*orderLoops=*/false, /*tileExtent=*/1};
  pm.addPass(createFusePass(options));
  pm.addPass(createHoistChecksPass());
  // A function whose calls have folded away makes no copies, and needs no code.
  if (config.backend != Config::None)
    pm.addPass(createSymbolDCEPass());
}

static void addBufferize(OpPassManager &pm, const Config &config) {
  pm.addPass(createOneShotBufferizePass(
      {/*allowUnknownOps=*/config.backend == Config::None}));
  pm.addPass(createCSEPass());
  // The runtime gives a GPU every argument in row-major order.
  if (config.backend != Config::CUDA)
    pm.addPass(createApplyLayoutsPass());
  pm.addPass(createDeallocatePass({/*cloneResults=*/!config.usesRuntime()}));
}

//===----------------------------------------------------------------------===//
// The stages of code generation
//===----------------------------------------------------------------------===//

static void addPrepare(OpPassManager &pm, const Config &config) {
  pm.addPass(createConvertBufferizationToMemRefPass());
  if (config.mayUseRanks())
    pm.addPass(createSaveRowsPass());
  if (config.usesRuntime() && config.placeResults)
    pm.addPass(createPlaceResultsPass());
  if (config.usesRuntime())
    pm.addPass(createEmitEntryPointsPass());
  if (config.backend == Config::CPU) {
    pm.addPass(createShareKernelsPass());
    pm.addPass(createDeferChecksPass());
    pm.addPass(createStripMinePass({config.grain}));
    pm.addPass(createPrefetchLoopsPass());
  }
}

static void addEmit(OpPassManager &pm, const Config &config) {
  if (config.mayUseRanks())
    pm.addPass(createExchangesToCallsPass());
  if (config.backend == Config::CPU)
    pm.addPass(createConvertToLoopsPass({config.grain, config.vectorBits}));
  else
    pm.addPass(createConvertToGPUPass(
        {config.chips.empty() ? "sm_80" : config.chips.front(), config.grain}));
  pm.addPass(createCanonicalizePass({/*isBufferized=*/true}));
  pm.addPass(createCSEPass());
  pm.addPass(createConvertComplexToStandardPass());
  pm.addPass(createConvertMathToFuncs());
  pm.addPass(createLegalizeScalarsPass());
  if (config.backend == Config::CPU) {
    pm.addPass(createInvertDivisorsPass());
    pm.addPass(createVectorizePass());
    pm.addPass(createExpandConfinePass());
  }
  pm.addPass(
      createCallMathLibraryPass({config.vectorMath ? config.vectorBits : 0}));
  pm.addPass(createCheckAllocationsPass());
}

static void addOutline(OpPassManager &pm, const Config &config) {
  if (config.backend == Config::CUDA)
    return pm.addPass(createOutlineKernelsPass());
  if (config.usesRuntime())
    pm.addPass(createInlineEntryPointsPass());
  pm.addPass(createSplitLongBlocksPass());
  pm.addPass(config.usesRuntime() ? createConvertToRuntimePass()
                                  : createConvertToOpenMPPass());
}

static void addLower(OpPassManager &pm, const Config &config) {
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(createLowerAffinePass());
  if (config.usesRuntime()) {
    pm.addPass(createCheckRecursionPass());
    if (config.interruptible)
      pm.addPass(createInsertPollsPass());
  }
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(createConvertVectorToLLVMPass());
  // Nothing that folds may run between here and the end of memrefs: it could
  // make a shape that fails its check static, and the verifier would reject it.
  pm.addPass(createLowerChecksPass({config.onFailure}));
  FinalizeMemRefToLLVMConversionPassOptions memrefOptions;
  memrefOptions.useGenericFunctions = config.usesRuntime();
  pm.addPass(createFinalizeMemRefToLLVMConversionPass(memrefOptions));
  pm.addPass(createConvertToLLVMPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
  pm.addPass(createEraseBFloat16Pass());
  if (config.backend == Config::CUDA)
    pm.addPass(createSerializeKernelsPass({config.chips}));
}

//===----------------------------------------------------------------------===//
// The pipelines
//===----------------------------------------------------------------------===//

/// In the order of `PipelineStage`.
static constexpr struct {
  StringLiteral name;
  void (*add)(OpPassManager &, const Config &);
} kStages[] = {
    {"legalize", addLegalize},   {"transform", addTransform},
    {"simplify", addSimplify},   {"numerics", addNumerics},
    {"normalize", addNormalize}, {"fuse", addFuse},
    {"bufferize", addBufferize}, {"prepare", addPrepare},
    {"emit", addEmit},           {"outline", addOutline},
    {"lower", addLower},
};
static_assert(std::size(kStages) == size_t(PipelineStage::Lower) + 1);

SmallVector<StringRef> iu::getStageNames() {
  SmallVector<StringRef> names;
  for (const auto &stage : kStages)
    names.push_back(stage.name);
  return names;
}

static void addStages(OpPassManager &pm, PipelineStage last,
                      const Config &config) {
  for (const auto &stage : ArrayRef(kStages).take_front(size_t(last) + 1))
    stage.add(pm, config);
}

void iu::buildPartitionPipeline(OpPassManager &pm) {
  Config config = {Config::None, /*checkPromises=*/false};
  addLegalize(pm, config);
  addPartition(pm, config);
}

void iu::buildLowerToUpstreamPipeline(OpPassManager &pm,
                                      const PipelineOptions &options) {
  // Upstream has no op for an exchange.
  pm.addPass(createPartitionPass({/*hasRuntime=*/false}));
  pm.addPass(createVerifyInPlacePass());
  addStages(pm, PipelineStage::Normalize,
            {Config::None, options.checkPromises});
  pm.addPass(createConvertToUpstreamPass());
}

void iu::buildBufferizePipeline(OpPassManager &pm,
                                const PipelineOptions &options) {
  addStages(pm, PipelineStage::Bufferize,
            {Config::None, options.checkPromises});
}

void iu::buildLowerToCPUPipeline(OpPassManager &pm,
                                 const CPUPipelineOptions &options) {
  addStages(pm, options.stopAfter,
            {Config::CPU, options.checkPromises, options.grain,
             options.onFailure, options.interruptible, /*chips=*/{},
             options.vectorBits, options.vectorMath, options.placeResults});
}

void iu::buildLowerToCUDAPipeline(OpPassManager &pm,
                                  const CUDAPipelineOptions &options) {
  SmallVector<std::string> chips(options.chips.begin(), options.chips.end());
  llvm::sort(chips,
             [](StringRef x, StringRef y) { return x.compare_numeric(y) < 0; });
  addStages(pm, options.stopAfter,
            {Config::CUDA, options.checkPromises, options.grain,
             OnFailure::Status, options.interruptible, chips, /*vectorBits=*/0,
             /*vectorMath=*/false, options.placeResults});
}

void iu::registerPassesAndPipelines() {
  registerIUAutodiffPasses();
  registerIUTransformsPasses();
  registerIUConversionPasses();
  registerPass(createReportCopiesPass);
  registerPass(createReportKernelsPass);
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
