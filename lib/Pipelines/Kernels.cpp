//===- Kernels.cpp - The kernels that a program would be compiled to ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Pipelines/Kernels.h"

#include "Builders/KernelBody.h"
#include "IR/SubscriptLayout.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;

/// Adds the passes in front of `convert-iu-to-loops` or `convert-iu-to-gpu`.
static void addPassesBeforeEmission(OpPassManager &pm,
                                    const KernelReportOptions &options) {
  if (options.isForCuda) {
    CUDAPipelineOptions cuda;
    cuda.checkPromises = options.checkPromises;
    cuda.stopAfter = PipelineStage::Prepare;
    return buildLowerToCUDAPipeline(pm, cuda);
  }
  CPUPipelineOptions cpu;
  cpu.checkPromises = options.checkPromises;
  cpu.grain = options.grain;
  cpu.onFailure = OnFailure::Status;
  cpu.stopAfter = PipelineStage::Prepare;
  buildLowerToCPUPipeline(pm, cpu);
}

static void buildReportPipeline(OpPassManager &pm,
                                const KernelReportOptions &options,
                                const PlanObserver &observer) {
  addPassesBeforeEmission(pm, options);
  pm.addPass(
      options.isForCuda
          ? createConvertToGPUPass({options.chip, options.grain}, observer)
          : createConvertToLoopsPass({options.grain}, observer));
}

//===----------------------------------------------------------------------===//
// Describing a kernel
//===----------------------------------------------------------------------===//

/// Dense ops become scatters too, so the kind is told from the position. One
/// index is no reduction, though its position cannot vary.
static StringRef getScatterKind(ScatterOp op) {
  if (op.getIndexLoops().empty())
    return "map";
  KernelBody body(op);
  for (Value coordinate : op.getCombineOp().getPosition())
    for (int64_t loop : op.getIndexLoops())
      if (body.getLoops(coordinate).test(loop))
        return "scatter";
  return llvm::all_of(
             op.getIndexLoops(),
             [&](int64_t loop) { return isOneInteger(op.getExtents()[loop]); })
             ? "scatter"
             : "reduction";
}

static StringRef getKind(Operation *kernel) {
  return llvm::TypeSwitch<Operation *, StringRef>(kernel)
      .Case(getScatterKind)
      .Case([](CompactOp) { return "compaction"; })
      .Case([](ContractOp) { return "product"; })
      .Case([](FoldOp) { return "reduction"; })
      .Case([](OrderOp) { return "sort"; })
      .Case([](ScanOp) { return "scan"; })
      .Case([](ReduceOp op) {
        return op.getKind() == ReduceKind::Sum ? "count" : "check";
      })
      .Case([](linalg::LinalgOp op) {
        return op.isAllParallelLoops() ? "map" : "reduction";
      })
      .DefaultUnreachable("not a kernel");
}

/// Adds the places in the source that `loc` stands for. For inlined code that
/// is the place in the callee.
static void addSourceLocations(Location loc, SetVector<Location> &found) {
  if (auto fused = dyn_cast<FusedLoc>(loc))
    for (Location part : fused.getLocations())
      addSourceLocations(part, found);
  else if (auto place = loc->findInstanceOf<FileLineColLoc>())
    found.insert(place);
}

static KernelReport describe(Operation *kernel, const Plan &plan) {
  KernelReport report;
  report.plan = plan;
  report.kind = getKind(kernel);
  report.extents = getStaticExtents(kernel);
  // Fusion clones a producer's ops into the body, and they keep their
  // locations.
  SetVector<Location> found;
  addSourceLocations(kernel->getLoc(), found);
  report.sources.assign(found.begin(), found.end());
  kernel->walk([&](Operation *op) { addSourceLocations(op->getLoc(), found); });
  report.fused.assign(found.begin() + report.sources.size(), found.end());
  return report;
}

std::string KernelReport::summarize() const {
  return kind.str() + " over " + formatShape(extents) + " uses " +
         plan.getName() + ", since " + plan.getReason();
}

FailureOr<SmallVector<KernelReport, 0>>
iu::findKernels(ModuleOp module, const KernelReportOptions &options) {
  SmallVector<KernelReport, 0> reports;
  OwningOpRef<ModuleOp> clone = module.clone();
  PassManager pm(module->getName());
  buildReportPipeline(pm, options, [&](Operation *kernel, const Plan &plan) {
    reports.push_back(describe(kernel, plan));
  });
  if (failed(pm.run(*clone)))
    return failure();
  return reports;
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

static void emitReport(const KernelReport &report, Location fallback) {
  Location loc = report.sources.empty() ? fallback : report.sources.front();
  InFlightDiagnostic remark = mlir::emitRemark(loc, report.summarize());
  for (const std::string &note : report.plan.notes)
    remark.attachNote() << note;
  for (Location fused : report.fused)
    remark.attachNote(fused) << "this is fused into it";
  for (Location source : report.sources)
    if (source != loc)
      remark.attachNote(source) << "this runs the same code";
}

namespace {
struct ReportKernelsPass
    : PassWrapper<ReportKernelsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ReportKernelsPass)

  ReportKernelsPass() = default;
  ReportKernelsPass(const ReportKernelsPass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "iu-report-kernels"; }
  StringRef getDescription() const override {
    return "Emit a remark for each kernel: what is fused into it, its strategy "
           "and the reason";
  }

  KernelReportOptions getOptions() const {
    return {target == "cuda", checkPromises, grain, chip};
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager pm(ModuleOp::getOperationName());
    buildReportPipeline(pm, getOptions(), /*observer=*/nullptr);
    pm.getDependentDialects(registry);
  }

  void runOnOperation() override {
    markAllAnalysesPreserved();
    ModuleOp module = getOperation();
    if (target != "cpu" && target != "cuda") {
      emitError(module.getLoc(),
                "expected the target 'cpu' or 'cuda', but found '")
          << target.getValue() << "'";
      return signalPassFailure();
    }
    FailureOr<SmallVector<KernelReport, 0>> reports =
        findKernels(module, getOptions());
    if (failed(reports))
      return signalPassFailure();
    for (const KernelReport &report : *reports)
      emitReport(report, module.getLoc());
  }

  Option<std::string> target{*this, "target", llvm::cl::desc("'cpu' or 'cuda'"),
                             llvm::cl::init("cpu")};
  Option<bool> checkPromises{
      *this, "check-promises",
      llvm::cl::desc("Test 'unique' and 'sorted' at run time")};
  Option<int64_t> grain{*this, "grain",
                        llvm::cl::desc("As in the target's pipeline"),
                        llvm::cl::init(kDefaultGrain)};
  Option<std::string> chip{
      *this, "chip", llvm::cl::desc("The oldest GPU that the code must run on"),
      llvm::cl::init("sm_80")};
};
} // namespace

std::unique_ptr<Pass> iu::createReportKernelsPass() {
  return std::make_unique<ReportKernelsPass>();
}
