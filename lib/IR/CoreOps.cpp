//===- CoreOps.cpp - The ops that lowering goes through -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/CoreOps.h"

#include "IR/Values.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::iu;

#include "IR/CoreEnums.cpp.inc"
#include "IR/KernelOpInterface.cpp.inc"

void IUDialect::registerCoreOps() {
  addOperations<
#define GET_OP_LIST
#include "IR/CoreOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// CheckOp and GuardOp
//===----------------------------------------------------------------------===//

LogicalResult CheckOp::verify() {
  size_t expected = getMessage().count("{}");
  if (expected != getFormatArgs().size())
    return emitOpError("expected ")
           << expected << " arguments for the message, "
           << "but found " << getFormatArgs().size();
  return success();
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.replaceOp(op, op.getCondition());
  return success();
}

std::string
CheckOp::formatReport(function_ref<std::string(StringRef)> formatText,
                      function_ref<std::string(Value)> formatValue) {
  std::string report;
  if (auto loc = getLoc()->findInstanceOf<FileLineColLoc>())
    report =
        formatText(llvm::formatv("{0}:{1}:{2}: ", loc.getFilename().getValue(),
                                 loc.getLine(), loc.getColumn())
                       .str());
  report += "error: ";
  StringRef rest = getMessage();
  for (Value value : getFormatArgs()) {
    auto [text, after] = rest.split("{}");
    report += formatText(text) + formatValue(value);
    rest = after;
  }
  return report + formatText(rest);
}

OpFoldResult GuardOp::fold(FoldAdaptor adaptor) {
  Attribute witness = adaptor.getWitness();
  return witness && matchPattern(witness, m_One()) ? getSource() : Value();
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// Verifies the types that the only block of `op` takes.
static LogicalResult verifyArguments(Operation *op, TypeRange expected) {
  TypeRange found(ValueRange(op->getRegion(0).front().getArguments()));
  if (found != expected)
    return op->emitOpError("expected region arguments (")
           << expected << "), but found (" << found << ")";
  return success();
}

static LogicalResult verifyCoordinates(Operation *op, size_t count) {
  return verifyArguments(
      op, SmallVector<Type>(count, IndexType::get(op->getContext())));
}

LogicalResult iu::detail::verifyKernelOp(Operation *op) {
  return verifyCoordinates(op, cast<KernelOpInterface>(op).getExtents().size());
}

/// Verifies the types that the only block of `op` yields.
static LogicalResult verifyYield(Operation *op, TypeRange expected) {
  auto yield = dyn_cast<YieldOp>(op->getRegion(0).front().back());
  if (!yield || yield.getValues().getTypes() != expected)
    return op->emitOpError("expected the region to end in an 'iu.yield' of (")
           << expected << ")";
  return success();
}

static void
getDestinationEffects(OpOperand &dest,
                      SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (!isa<MemRefType>(dest.get().getType()))
    return;
  effects.emplace_back(MemoryEffects::Read::get(), &dest);
  effects.emplace_back(MemoryEffects::Write::get(), &dest);
}

CombineOp ScatterOp::getCombineOp() {
  return cast<CombineOp>(getBody().front().back());
}

std::optional<ValueRange> ScatterOp::getWrittenPosition() {
  return ValueRange(getCombineOp().getPosition());
}

Block *ScatterOp::getCombiner() { return &getCombineOp().getBody().front(); }

LogicalResult ScatterOp::orderLoop(unsigned loop) {
  if (getOrderedLoop() || !getIndexLoops().empty() ||
      !onlyReads(getCombineOp().getBody()))
    return failure();
  setOrderedLoop(loop);
  return success();
}

LogicalResult ScatterOp::verifyRegions() {
  int64_t previous = -1;
  for (int64_t loop : getIndexLoops()) {
    if (loop <= previous || loop >= int64_t(getExtents().size()))
      return emitOpError("expected increasing index loops below ")
             << getExtents().size() << ", but found " << getIndexLoops();
    previous = loop;
  }

  if (getOrderedLoop() &&
      (*getOrderedLoop() >= getExtents().size() || !getIndexLoops().empty()))
    return emitOpError("expected an ordered loop below ")
           << getExtents().size() << ", and no index loops beside it";

  if (!isa<CombineOp>(getBody().front().back()))
    return emitOpError("expected the region to end in 'iu.combine'");
  CombineOp combine = getCombineOp();
  ShapedType type = getDest().getType();
  if (int64_t(combine.getPosition().size()) != type.getRank())
    return combine.emitOpError("expected ")
           << type.getRank() << " coordinates, but found "
           << combine.getPosition().size();
  return failure(failed(verifyArguments(combine, type.getElementType())) ||
                 failed(verifyYield(combine, type.getElementType())));
}

Value ReduceOp::combine(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  if (getKind() == ReduceKind::Sum)
    return b.createOrFold<arith::AddIOp>(lhs, rhs);
  return b.createOrFold<arith::MaxUIOp>(lhs, rhs);
}

LogicalResult ReduceOp::verifyRegions() {
  return verifyYield(*this, getType());
}

LogicalResult CompactOp::verifyRegions() {
  ShapedType type = getDest().getType();
  if (type.getRank() != 1)
    return emitOpError("expected a destination of rank 1, but found ") << type;
  Type predicate = IntegerType::get(getContext(), 1);
  return verifyYield(*this, {predicate, type.getElementType()});
}

LogicalResult ParallelOp::verifyRegions() {
  return failure(failed(verifyCoordinates(*this, 1)) ||
                 failed(verifyYield(*this, {})));
}

#define GET_OP_CLASSES
#include "IR/CoreOps.cpp.inc"
