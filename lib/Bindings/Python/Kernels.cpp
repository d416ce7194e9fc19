//===- Kernels.cpp - The report of kernels, for Python --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Pipelines/Kernels.h"

#include "Bindings/Python/Trace.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::python;

static std::vector<Line> getLines(ArrayRef<Location> locations) {
  std::vector<Line> lines;
  for (Location loc : locations) {
    auto place = cast<FileLineColLoc>(loc);
    lines.emplace_back(place.getFilename().str(), place.getLine());
  }
  return lines;
}

std::vector<TracedKernel> Trace::findKernels() {
  FailureOr<SmallVector<KernelReport, 0>> reports =
      iu::findKernels(getProgram(), {options.target == Target::CUDA});
  if (failed(reports))
    throw takeCompileError();

  std::vector<TracedKernel> kernels;
  for (const KernelReport &report : *reports) {
    const Plan &plan = report.plan;
    std::vector<std::string> strategies;
    for (const Plan::Choice &choice : plan.choices)
      strategies.emplace_back(stringifyStrategy(choice.strategy));
    kernels.emplace_back(report.kind, getExtents(report.extents),
                         getLines(report.sources), getLines(report.fused),
                         strategies, plan.getReason(),
                         std::vector(plan.notes.begin(), plan.notes.end()));
  }
  return kernels;
}
