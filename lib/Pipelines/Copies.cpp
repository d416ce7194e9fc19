//===- Copies.cpp - The copies that a program would make ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Pipelines/Copies.h"

#include "IndexedUpdate/Pipelines/Pipelines.h"

using namespace mlir;
using namespace mlir::iu;

static void addStagesOnTensors(OpPassManager &pm) {
  CPUPipelineOptions options;
  options.stopAfter = PipelineStage::Fuse;
  buildLowerToCPUPipeline(pm, options);
}

/// Runs those stages on a clone of `module`, and calls `inspect` on the
/// in-place analysis that bufferization would use.
static LogicalResult
analyzeClone(ModuleOp module,
             function_ref<LogicalResult(const InPlaceAnalysis &)> inspect) {
  OwningOpRef<ModuleOp> clone = module.clone();
  PassManager pm(module->getName());
  addStagesOnTensors(pm);
  return failure(failed(pm.run(*clone)) ||
                 failed(inspect(InPlaceAnalysis(*clone))));
}

FailureOr<SmallVector<CopyReport, 0>> iu::findCopies(ModuleOp module) {
  SmallVector<CopyReport, 0> reports;
  if (failed(analyzeClone(module, [&](const InPlaceAnalysis &analysis) {
        reports = reportCopies(analysis);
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
    addStagesOnTensors(pm);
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
    return analyzeClone(module, [](const InPlaceAnalysis &analysis) {
      llvm::for_each(reportCopies(analysis), iu::emitRemark);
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
    return search.wasInterrupted() ? analyzeClone(module, verifyInPlaceUpdates)
                                   : success();
  }
};
} // namespace

std::unique_ptr<Pass> iu::createReportCopiesPass() {
  return std::make_unique<ReportCopiesPass>();
}

std::unique_ptr<Pass> iu::createVerifyInPlacePass() {
  return std::make_unique<VerifyInPlacePass>();
}
