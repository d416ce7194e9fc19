//===- Pipelines.h - The named pipelines ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_PIPELINES_PIPELINES_H
#define INDEXEDUPDATE_PIPELINES_PIPELINES_H

#include "IndexedUpdate/Conversion/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

namespace mlir::iu {

/// The stages that all pipelines share, in order. A pipeline is a prefix of
/// them.
enum class PipelineStage : uint8_t {
  /// Limits are verified, and upstream's gathers and scatters imported.
  Legalize,
  /// Derivatives are expanded.
  Transform,
  /// Calls are inlined, and whole reads and updates rewritten.
  Simplify,
  /// Dense ops get their checks, and each sum its order and its width.
  Numerics,
  /// Subscripts are resolved, which leaves kernel ops and linalg ops.
  Normalize,
  /// Producers are fused. Which writes need a copy is decided on this form.
  Fuse,
  /// Tensors become memrefs, which are freed.
  Bufferize,
  /// Kernels are adapted to the target. Strategies are chosen on this form.
  Prepare,
  /// Kernels become loops and vectors, or launches on the GPU.
  Emit,
  /// Parallel work is outlined, as the CPU's tasks or the GPU's kernels.
  Outline,
  /// Only the LLVM dialect is left, with OpenMP's or with PTX in a global.
  Lower,
};

/// Returns the names of the stages, in order: "legalize" and so on.
SmallVector<StringRef> getStageNames();

/// Gives a command-line option of the type `PipelineStage` its values.
struct StageValues {
  template <typename OptionT>
  void apply(OptionT &option) const {
    for (auto [i, name] : llvm::enumerate(getStageNames()))
      option.getParser().addLiteralOption(name, i, "");
  }
};

struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<bool> checkPromises{
      *this, "check-promises",
      llvm::cl::desc("Test 'unique' and 'sorted' at run time"),
      llvm::cl::init(false)};
};

struct CPUPipelineOptions : PassPipelineOptions<CPUPipelineOptions> {
  Option<bool> checkPromises{
      *this, "check-promises",
      llvm::cl::desc("Test 'unique' and 'sorted' at run time"),
      llvm::cl::init(false)};
  Option<int64_t> grain{
      *this, "grain",
      llvm::cl::desc("The fewest elements worth a thread; 0 builds no threaded "
                     "code"),
      llvm::cl::init(kDefaultGrain)};
  Option<unsigned> vectorBits{
      *this, "vector-bits",
      llvm::cl::desc(
          "The width of the CPU's vector registers: 128, 256 or 512"),
      llvm::cl::init(256)};
  Option<bool> vectorMath{
      *this, "vector-math",
      llvm::cl::desc(
          "Call glibc's libmvec for x86-64, with vectors of that width"),
      llvm::cl::init(false)};
  Option<OnFailure> onFailure{
      *this, "on-failure",
      llvm::cl::desc("What a failed check does; 'status' also gives the module "
                     "the runtime's entry points, allocator and threads"),
      llvm::cl::init(OnFailure::Abort), getOnFailureValues()};
  Option<bool> interruptible{
      *this, "interruptible",
      llvm::cl::desc(
          "With 'status', have long loops ask the runtime whether to stop"),
      llvm::cl::init(false)};
  Option<bool> placeResults{
      *this, "place-results",
      llvm::cl::desc("With 'status', compute results in the caller's buffers"),
      llvm::cl::init(false)};
  Option<PipelineStage> stopAfter{
      *this, "stop-after", llvm::cl::desc("The last stage to run"),
      llvm::cl::init(PipelineStage::Lower), StageValues()};
};

struct CUDAPipelineOptions : PassPipelineOptions<CUDAPipelineOptions> {
  Option<bool> checkPromises{
      *this, "check-promises",
      llvm::cl::desc("Test 'unique' and 'sorted' at run time"),
      llvm::cl::init(false)};
  Option<int64_t> grain{
      *this, "grain",
      llvm::cl::desc("Four times the most elements that are left to one block"),
      llvm::cl::init(kDefaultGrain)};
  ListOption<std::string> chips{
      *this, "chip",
      llvm::cl::desc("The chips to emit PTX for; sm_80 by default")};
  Option<bool> interruptible{
      *this, "interruptible",
      llvm::cl::desc(
          "Have long loops on the host ask the runtime whether to stop"),
      llvm::cl::init(false)};
  Option<bool> placeResults{
      *this, "place-results",
      llvm::cl::desc("Compute results in the caller's buffers"),
      llvm::cl::init(false)};
  Option<PipelineStage> stopAfter{
      *this, "stop-after", llvm::cl::desc("The last stage to run"),
      llvm::cl::init(PipelineStage::Lower), StageValues()};
};

// Each pipeline runs on a `builtin.module`.

/// Adds the passes of every pipeline up to `iu-partition`.
void buildPartitionPipeline(OpPassManager &pm);

/// `iu-lower-to-upstream`: runs the stages through `Normalize`, and converts
/// the `iu` ops that are left to upstream's, on tensors.
void buildLowerToUpstreamPipeline(OpPassManager &pm,
                                  const PipelineOptions &options);

/// `iu-bufferize`: runs the stages through `Bufferize`, for no one target.
void buildBufferizePipeline(OpPassManager &pm, const PipelineOptions &options);

/// `iu-lower-to-cpu`: stops at the LLVM dialect, with OpenMP's unless the
/// code uses the runtime.
void buildLowerToCPUPipeline(OpPassManager &pm,
                             const CPUPipelineOptions &options);

/// `iu-lower-to-cuda`: stops at host code in the LLVM dialect, which holds its
/// kernels as PTX and calls the runtime.
void buildLowerToCUDAPipeline(OpPassManager &pm,
                              const CUDAPipelineOptions &options);

/// `iu-report-copies`: emits a remark for each copy that `iu-lower-to-cpu`
/// would make, and leaves the module as it is.
std::unique_ptr<Pass> createReportCopiesPass();

/// `iu-report-kernels`: emits a remark for each kernel that the CPU's or CUDA's
/// pipeline would emit, and leaves the module as it is.
std::unique_ptr<Pass> createReportKernelsPass();

/// Adds the dialect to `registry`, with the upstream dialects that programs may
/// mix it with and everything that the pipelines need.
void registerDialects(DialectRegistry &registry);

/// Registers the command-line flags of every `iu` pass and pipeline.
void registerPassesAndPipelines();

} // namespace mlir::iu

#endif // INDEXEDUPDATE_PIPELINES_PIPELINES_H
