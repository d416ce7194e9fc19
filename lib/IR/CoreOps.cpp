//===- CoreOps.cpp - The ops that lowering goes through -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/CoreOps.h"

#include "IR/Values.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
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

/// Verifies the types that the only block of a region of `op` takes.
static LogicalResult verifyArguments(Operation *op, TypeRange expected,
                                     unsigned region = 0) {
  TypeRange found(ValueRange(op->getRegion(region).front().getArguments()));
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

/// Verifies the types that the only block of a region of `op` yields.
static LogicalResult verifyYield(Operation *op, TypeRange expected,
                                 unsigned region = 0) {
  auto yield = dyn_cast<YieldOp>(op->getRegion(region).front().back());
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

static LogicalResult verifyLoops(KernelOpInterface op, StringRef kind,
                                 ArrayRef<int64_t> loops) {
  int64_t previous = -1;
  for (int64_t loop : loops) {
    if (loop <= previous || loop >= int64_t(op.getExtents().size()))
      return op.emitOpError("expected increasing ")
             << kind << " loops below " << op.getExtents().size()
             << ", but found " << loops;
    previous = loop;
  }
  return success();
}

LogicalResult ScatterOp::verifyRegions() {
  if (failed(verifyLoops(*this, "index", getIndexLoops())))
    return failure();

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

LogicalResult OrderOp::verifyRegions() {
  ShapedType type = getDest().getType();
  ArrayRef<int64_t> shape = type.getShape();
  if (getWithKeys() && (shape.empty() || shape.consume_front() != 2))
    return emitOpError("expected a leading axis of extent 2 with 'with_keys', "
                       "but found ")
           << type;
  if (shape.empty() || shape.size() != getExtents().size() ||
      !type.getElementType().isInteger(64))
    return emitOpError("expected a destination of 'i64' with an axis for each "
                       "loop, and at least one, but found ")
           << type;
  Builder b(getContext());
  bool isWide = llvm::is_contained(getBody().front().back().getOperandTypes(),
                                   b.getI64Type());
  return verifyYield(*this, b.getIntegerType(isWide ? 64 : 32));
}

//===----------------------------------------------------------------------===//
// Dense reductions
//===----------------------------------------------------------------------===//

static TypeRange getStateTypes(AccumulateOp op) {
  return op.getTerm().getTypes();
}
static TypeRange getStateTypes(MultiplyAddOp op) {
  return op->getOperands().take_front().getTypes();
}

template <typename TerminatorT, typename OpT>
static LogicalResult verifyReduction(OpT op, size_t rank) {
  if (failed(verifyLoops(op, "reduced", op.getReducedLoops())))
    return failure();
  if (op.getReducedLoops().empty())
    return op.emitOpError("expected a reduced loop");
  ShapedType type = op.getDest().getType();
  if (type.getRank() != int64_t(rank))
    return op.emitOpError("expected a destination of rank ")
           << rank << ", but found " << type;
  auto end = dyn_cast<TerminatorT>(op.getBody().front().back());
  if (!end)
    return op.emitOpError("expected the region to end in '")
           << TerminatorT::getOperationName() << "'";

  SmallVector<Type> arguments = {type.getElementType()};
  llvm::append_range(arguments, getStateTypes(end));
  unsigned finish = end.getFinish().getRegionNumber();
  return failure(failed(verifyArguments(end, arguments, finish)) ||
                 failed(verifyYield(end, type.getElementType(), finish)));
}

LogicalResult FoldOp::verifyRegions() {
  uint64_t lanes = getLanes().value_or(1);
  if (!llvm::isPowerOf2_64(lanes) || lanes > kMaxLanes)
    return emitOpError("expected the lanes to be a power of two up to ")
           << kMaxLanes << ", but found " << int64_t(lanes);
  return verifyReduction<AccumulateOp>(*this, getExtents().size() -
                                                  getReducedLoops().size());
}

LogicalResult ScanOp::verifyRegions() {
  if (getReducedLoops().size() != 1)
    return emitOpError("expected one reduced loop");
  return verifyReduction<AccumulateOp>(*this, getExtents().size());
}

LogicalResult AccumulateOp::verifyRegions() {
  TypeRange state = getStateTypes(*this);
  auto hasType = [](Attribute neutral, Type type) {
    return arith::ConstantOp::isBuildableWith(neutral, type) ||
           complex::ConstantOp::isBuildableWith(neutral, type);
  };
  if (!llvm::all_of_zip(getNeutral(), state, hasType))
    return emitOpError("expected neutral constants of the types (")
           << state << "), but found " << getNeutral();
  SmallVector<Type> two(state);
  llvm::append_range(two, state);
  return failure(failed(verifyArguments(*this, two)) ||
                 failed(verifyYield(*this, state)));
}

Block *ContractOp::getEpilogue() {
  return &cast<MultiplyAddOp>(getBody().front().back()).getFinish().front();
}

LogicalResult ContractOp::verifyRegions() {
  return verifyReduction<MultiplyAddOp>(*this, getExtents().size() -
                                                   getReducedLoops().size());
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

LogicalResult ParallelOp::verifyRegions() {
  return failure(failed(verifyCoordinates(*this, 1)) ||
                 failed(verifyYield(*this, {})));
}

#define GET_OP_CLASSES
#include "IR/CoreOps.cpp.inc"
