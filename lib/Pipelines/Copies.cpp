//===- Copies.cpp - The copies that a program would make ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Pipelines/Copies.h"

#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Bufferization/ApplyLayouts.h"
#include "Transforms/Sparse/SparseSteps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::iu;

static void addStagesOnTensors(OpPassManager &pm,
                               PipelineStage last = PipelineStage::Fuse) {
  CPUPipelineOptions options;
  options.onFailure = OnFailure::Status;
  options.stopAfter = last;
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

/// Names the location of each op that was written beside an `iu.vjp`. The ops
/// that differentiation builds get other locations.
static constexpr StringLiteral kBesideGradient = "beside a gradient";

/// Returns whether there is any such op.
static bool markOpsBesideGradients(ModuleOp module) {
  auto name = StringAttr::get(module.getContext(), kBesideGradient);
  bool isAny = false;
  for (auto function : module.getOps<func::FuncOp>()) {
    auto stop = [](VjpOp) { return WalkResult::interrupt(); };
    if (!function.walk(stop).wasInterrupted())
      continue;
    isAny = true;
    function.walk([&](Operation *op) {
      if (!isa<VjpOp>(op))
        op->setLoc(NameLoc::get(name, op->getLoc()));
    });
  }
  return isAny;
}

static bool isBesideGradient(Operation *op) {
  auto visit = [](Location part) {
    auto name = dyn_cast<NameLoc>(part);
    return name && name.getName() == kBesideGradient ? WalkResult::interrupt()
                                                     : WalkResult::advance();
  };
  return op->getLoc()->walk(visit).wasInterrupted();
}

/// Reports each row-sparse gradient that its user makes dense, unless by asking
/// for just that: by returning it, or with `iu.stop_gradient`.
static SmallVector<CopyReport, 0> reportDenseGradients(ModuleOp module) {
  OwningOpRef<ModuleOp> clone = module.clone();
  if (!markOpsBesideGradients(*clone))
    return {};
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
  PassManager pm(module->getName());
  addStagesOnTensors(pm, PipelineStage::Transform);
  pm.addPass(createExpandDenseOpsPass());
  pm.addPass(createInlinePass());
  if (failed(pm.run(*clone)))
    return {};

  SmallVector<CopyReport, 0> reports;
  for (auto [tensor, op, hasStep] : findDenseGradients(*clone))
    if (isBesideGradient(op) && !isa<StopGradientOp>(op) &&
        (hasStep || !isa<func::ReturnOp>(op)))
      reports.push_back(
          describeCopy(op, tensor, "this makes a row-sparse gradient dense"));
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
  reports.append(reportDenseGradients(module));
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
        module, [&](ModuleOp clone, const InPlaceAnalysis &analysis) {
          llvm::for_each(reportAllCopies(clone, analysis), iu::emitRemark);
          llvm::for_each(reportDenseGradients(module), iu::emitRemark);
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
    if (!containsOp(module, isMarkedInPlace))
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
