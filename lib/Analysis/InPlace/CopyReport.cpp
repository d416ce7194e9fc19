//===- CopyReport.cpp - Explaining copies ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/CopyReport.h"

#include "Builders/IndexBuilder.h"
#include "IR/Values.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::iu;

static std::string explainReadOnly(Value source) {
  if (matchPattern(source, m_Constant()))
    return "it is a constant";
  auto argument = dyn_cast<BlockArgument>(source);
  if (!argument || !argument.getOwner()->isEntryBlock() ||
      !isa<func::FuncOp>(argument.getOwner()->getParentOp()))
    return "its buffer may not be written";
  // A front end names an argument with a `NameLoc`. The name "constant" marks
  // an argument through which the front end passes a captured constant.
  auto name = dyn_cast<NameLoc>(argument.getLoc());
  if (name && name.getName() == "constant")
    return "it is a constant";
  return (name ? name.getName().str()
               : "argument " + std::to_string(argument.getArgNumber())) +
         " is not donated";
}

static std::string explain(const Copy &copy) {
  switch (copy.cause) {
  case Copy::Cause::UsedLater:
    if (copy.use->getOwner()->hasTrait<OpTrait::IsTerminator>())
      return "it is kept while the original is updated";
    return isa<func::ReturnOp>(copy.conflicts.front()->getOwner())
               ? "its old value is returned"
               : "its old value is used later";
  case Copy::Cause::UsedMeanwhile:
    return copy.use->getOwner()->hasTrait<OpTrait::IsTerminator>()
               ? "it is passed on twice"
               : "its old value is used while it is updated";
  case Copy::Cause::ReadOnly:
    return explainReadOnly(copy.source);
  case Copy::Cause::Repeated:
    return "it comes from outside the loop, and every iteration needs it";
  case Copy::Cause::Strided:
    return "it is a slice, and must be contiguous here";
  }
  llvm_unreachable("unknown cause");
}

/// Returns a loop around `op` or around a call that reaches it. `visited` has
/// the functions whose callers have been searched.
static Operation *findLoop(Operation *op, DenseSet<Operation *> &visited) {
  if (Operation *loop = getEnclosingLoop(op))
    return loop;
  auto function = op->getParentOfType<func::FuncOp>();
  if (!visited.insert(function).second || function.isPublic())
    return nullptr;
  if (auto uses = function.getSymbolUses(function->getParentOp()))
    for (const SymbolTable::SymbolUse &use : *uses)
      if (Operation *loop = findLoop(use.getUser(), visited))
        return loop;
  return nullptr;
}

std::optional<uint64_t> iu::getStaticBytes(Value array) {
  auto type = cast<ShapedType>(array.getType());
  if (!type.hasStaticShape())
    return std::nullopt;
  uint64_t bytes = getElementBytes(array);
  for (uint64_t extent : type.getShape())
    bytes = llvm::SaturatingMultiply(bytes, extent);
  return bytes;
}

CopyReport iu::describeCopy(Operation *op, Value tensor, std::string reason) {
  DenseSet<Operation *> visited;
  Operation *loop = findLoop(op, visited);
  return {op->getLoc(),
          cast<TensorType>(tensor.getType()),
          getStaticBytes(tensor),
          std::move(reason),
          UnknownLoc::get(op->getContext()),
          loop ? std::optional(loop->getLoc()) : std::nullopt};
}

static CopyReport describe(const Copy &copy) {
  CopyReport report =
      describeCopy(copy.use->getOwner(), copy.use->get(), explain(copy));
  report.culprit = report.loc;
  if (copy.source)
    report.culprit = copy.source.getLoc();
  else if (!copy.conflicts.empty())
    report.culprit = copy.conflicts.front()->getOwner()->getLoc();
  return report;
}

std::string CopyReport::summarize() const {
  std::string size = bytes ? llvm::formatv(" ({0} bytes)", *bytes).str() : "";
  return llvm::formatv("copies {0}{1}{2}, since {3}", type, size,
                       loop ? " in a loop" : "", reason);
}

SmallVector<CopyReport, 0> iu::reportCopies(const InPlaceAnalysis &analysis) {
  SmallVector<CopyReport, 0> reports;
  for (const Copy &copy : analysis.getCopies())
    if (copy.movesElements())
      reports.push_back(describe(copy));
  return reports;
}

static void attachNotes(InFlightDiagnostic &diagnostic,
                        const CopyReport &report) {
  if (report.culprit != diagnostic.getUnderlyingDiagnostic()->getLocation() &&
      report.culprit->findInstanceOf<FileLineColLoc>())
    diagnostic.attachNote(report.culprit) << "this forces the copy";
  if (report.loop)
    diagnostic.attachNote(report.loop) << "this loop repeats it";
}

void iu::emitRemark(const CopyReport &report) {
  InFlightDiagnostic remark = mlir::emitRemark(report.loc, report.summarize());
  attachNotes(remark, report);
}

LogicalResult iu::verifyInPlaceUpdates(const InPlaceAnalysis &analysis) {
  bool isValid = true;
  for (const Copy &copy : analysis.getCopies()) {
    if (!copy.movesElements() || !copy.update || !isMarkedInPlace(copy.update))
      continue;
    CopyReport report = describe(copy);
    InFlightDiagnostic error = emitError(copy.update->getLoc())
                               << "this update is marked 'inplace', but "
                               << report.summarize();
    if (report.loc != copy.update->getLoc() && report.loc != report.culprit)
      error.attachNote(report.loc) << "the copy is made here";
    attachNotes(error, report);
    isValid = false;
  }
  return success(isValid);
}
