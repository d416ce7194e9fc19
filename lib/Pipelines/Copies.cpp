//===- Copies.cpp - The copies that a program would make ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Pipelines/Copies.h"

#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Bufferization/ApplyLayouts.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::iu;

static void addStagesOnTensors(OpPassManager &pm) {
  CPUPipelineOptions options;
  options.onFailure = OnFailure::Status;
  options.stopAfter = PipelineStage::Fuse;
  buildLowerToCPUPipeline(pm, options);
}

static void addPassesOnBuffers(OpPassManager &pm,
                               SmallVectorImpl<CopyReport> &reports) {
  pm.addPass(createOneShotBufferizePass());
  pm.addPass(createCSEPass());
  pm.addPass(createApplyLayoutsPass(reports));
}

/// Runs the stages on tensors on a clone of `module`, and calls `inspect` on
/// the clone and the in-place analysis that bufferization would use.
static LogicalResult analyzeClone(
    ModuleOp module,
    function_ref<LogicalResult(ModuleOp, const InPlaceAnalysis &)> inspect) {
  OwningOpRef<ModuleOp> clone = module.clone();
  PassManager pm(module->getName());
  addStagesOnTensors(pm);
  return failure(failed(pm.run(*clone)) ||
                 failed(inspect(*clone, InPlaceAnalysis(*clone))));
}

/// Returns the copies of `analysis`, after those of arguments with a layout.
/// These are decided on buffers, so a module that cannot be bufferized has
/// none.
static SmallVector<CopyReport, 0>
reportAllCopies(ModuleOp module, const InPlaceAnalysis &analysis) {
  SmallVector<CopyReport, 0> reports;
  if (hasLayouts(module)) {
    ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
    OwningOpRef<ModuleOp> clone = module.clone();
    PassManager pm(module->getName());
    addPassesOnBuffers(pm, reports);
    (void)pm.run(*clone);
  }
  reports.append(reportCopies(analysis));
  return reports;
}

FailureOr<SmallVector<CopyReport, 0>> iu::findCopies(ModuleOp module) {
  SmallVector<CopyReport, 0> reports;
  if (failed(analyzeClone(module,
                          [&](ModuleOp clone, const InPlaceAnalysis &analysis) {
                            reports = reportAllCopies(clone, analysis);
                            return success();
                          })))
    return failure();
  return reports;
}

namespace {
/// A pass that analyses a clone of the module, and changes nothing.
template <typename PassT>
struct InspectionPass : PassWrapper<PassT, OperationPass<ModuleOp>> {
  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager pm(ModuleOp::getOperationName());
    SmallVector<CopyReport, 0> reports;
    addStagesOnTensors(pm);
    addPassesOnBuffers(pm, reports);
    pm.getDependentDialects(registry);
  }

  void runOnOperation() override {
    this->markAllAnalysesPreserved();
    if (failed(PassT::inspect(this->getOperation())))
      this->signalPassFailure();
  }

private:
  friend PassT;
  InspectionPass() = default;
};

struct ReportCopiesPass : InspectionPass<ReportCopiesPass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ReportCopiesPass)

  StringRef getArgument() const override { return "iu-report-copies"; }
  StringRef getDescription() const override {
    return "Emit a remark for each copy that remains: size, cause and loop";
  }

  static LogicalResult inspect(ModuleOp module) {
    return analyzeClone(
        module, [](ModuleOp clone, const InPlaceAnalysis &analysis) {
          llvm::for_each(reportAllCopies(clone, analysis), iu::emitRemark);
          return verifyInPlaceUpdates(analysis);
        });
  }
};

struct VerifyInPlacePass : InspectionPass<VerifyInPlacePass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(VerifyInPlacePass)

  StringRef getArgument() const override { return "iu-verify-inplace"; }
  StringRef getDescription() const override {
    return "Fail if an update that is marked 'inplace' needs a copy";
  }

  static LogicalResult inspect(ModuleOp module) {
    WalkResult search = module.walk([](Operation *op) {
      return isMarkedInPlace(op) ? WalkResult::interrupt()
                                 : WalkResult::advance();
    });
    if (!search.wasInterrupted())
      return success();
    return analyzeClone(module, [](ModuleOp, const InPlaceAnalysis &analysis) {
      return verifyInPlaceUpdates(analysis);
    });
  }
};
} // namespace

std::unique_ptr<Pass> iu::createReportCopiesPass() {
  return std::make_unique<ReportCopiesPass>();
}

std::unique_ptr<Pass> iu::createVerifyInPlacePass() {
  return std::make_unique<VerifyInPlacePass>();
}
