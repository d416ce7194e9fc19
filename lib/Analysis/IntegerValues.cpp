//===- IntegerValues.cpp - Ranges and progressions of integers ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/IntegerValues.h"

#include "IR/CoreOps.h"
#include "IR/SubscriptLayout.h"
#include "IR/Values.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::iu;

/// How many values one query may visit.
static constexpr int kBudget = 128;

static unsigned getWidth(Value value) {
  return ConstantIntRanges::getStorageBitwidth(value.getType());
}

/// Returns the scalar that `op` writes to each element of its one result.
static Value getElement(linalg::LinalgOp op) {
  if (!op || op->getNumResults() != 1 || !op.isAllParallelLoops() ||
      !op.getMatchingIndexingMap(op.getDpsInitOperand(0)).isIdentity())
    return nullptr;
  return op.getBlock()->getTerminator()->getOperand(0);
}

//===----------------------------------------------------------------------===//
// Ranges
//===----------------------------------------------------------------------===//

static ConstantIntRanges getRange(Value value, int &budget);

static std::optional<ConstantIntRanges> getArgumentRange(BlockArgument argument,
                                                         int &budget) {
  Operation *parent = argument.getOwner()->getParentOp();
  if (auto op = dyn_cast<linalg::LinalgOp>(parent))
    if (argument.getArgNumber() < op.getNumDpsInputs())
      return getRange(op.getMatchingOpOperand(argument)->get(), budget);
  auto loop = dyn_cast<scf::ForOp>(parent);
  if (!loop || argument != loop.getInductionVar() || loop.getUnsignedCmp())
    return std::nullopt;
  APInt first = getRange(loop.getLowerBound(), budget).smin();
  APInt end = getRange(loop.getUpperBound(), budget).smax();
  // The induction variable must not overflow on its last step.
  bool wraps = false;
  (void)(end - 1).sadd_ov(getRange(loop.getStep(), budget).smax(), wraps);
  if (!first.slt(end) || wraps)
    return std::nullopt;
  return ConstantIntRanges::fromSigned(first, end - 1);
}

static std::optional<ConstantIntRanges> getResultRange(Operation *op,
                                                       int &budget) {
  Value result = op->getResult(0);
  unsigned width = getWidth(result);
  auto between = [&](int64_t low, int64_t high) {
    return ConstantIntRanges::fromSigned(APInt(width, low, /*isSigned=*/true),
                                         APInt(width, high, /*isSigned=*/true));
  };

  if (APInt known; matchPattern(result, m_ConstantInt(&known)))
    return ConstantIntRanges::constant(known);
  if (DenseIntElementsAttr elements;
      matchPattern(result, m_Constant(&elements)) && !elements.empty()) {
    auto isLess = [](const APInt &x, const APInt &y) { return x.slt(y); };
    return ConstantIntRanges::fromSigned(*llvm::min_element(elements, isLess),
                                         *llvm::max_element(elements, isLess));
  }
  if (auto index = dyn_cast<linalg::IndexOp>(op)) {
    int64_t extent = index->getParentOfType<linalg::LinalgOp>()
                         .getStaticLoopRanges()[index.getDim()];
    return between(0, extent > 0 ? extent - 1 : INT64_MAX);
  }
  if (isa<ShapedDimOpInterface>(op))
    return between(0, INT64_MAX);
  if (Value element = getElement(dyn_cast<linalg::LinalgOp>(op)))
    return getWidth(element) == width ? std::optional(getRange(element, budget))
                                      : std::nullopt;
  if (auto read = dyn_cast<AtOp>(op); read && read.getOob() != OobMode::Drop)
    return getRange(read.getTensor(), budget);
  if (isa<GuardOp, tensor::CastOp, tensor::CollapseShapeOp,
          tensor::ExpandShapeOp, tensor::ExtractOp, tensor::ReshapeOp>(op))
    return getRange(op->getOperand(0), budget);
  if (isa<arith::RemSIOp>(op)) {
    int64_t divisor = getConstantIntValue(op->getOperand(1)).value_or(0);
    bool mayBeNegative =
        getRange(op->getOperand(0), budget).smin().isNegative();
    if (divisor > 0)
      return between(mayBeNegative ? 1 - divisor : 0, divisor - 1);
  }

  if (!isa<arith::AddIOp, arith::AndIOp, arith::DivUIOp, arith::ExtSIOp,
           arith::ExtUIOp, arith::IndexCastOp, arith::IndexCastUIOp,
           arith::MaxSIOp, arith::MaxUIOp, arith::MinSIOp, arith::MinUIOp,
           arith::MulIOp, arith::RemUIOp, arith::SelectOp, arith::ShRUIOp,
           arith::SubIOp, arith::TruncIOp>(op))
    return std::nullopt;
  std::optional<ConstantIntRanges> inferred;
  cast<InferIntRangeInterface>(op).inferResultRangesFromOptional(
      llvm::map_to_vector(
          op->getOperands(),
          [&](Value x) { return IntegerValueRange(getRange(x, budget)); }),
      [&](Value, const IntegerValueRange &range) {
        if (!range.isUninitialized())
          inferred = range.getValue();
      });
  return inferred;
}

/// Returns the range of a result of an op that sorts, searches or groups.
static ConstantIntRanges getPositionRange(OpResult result) {
  Operation *op = result.getOwner();
  auto sort = dyn_cast<ArgsortOp>(op);
  ArrayRef<int64_t> shape =
      cast<ShapedType>(op->getOperand(0).getType()).getShape();
  int64_t size = sort ? shape[sort.getAxis()] : shape.back();
  auto unique = dyn_cast<UniqueOp>(op);
  bool isCount =
      isa<SearchSortedOp>(op) || (unique && result == unique.getCounts());
  int64_t greatest = ShapedType::isDynamic(size) ? INT64_MAX
                     : isCount ? size
                               : std::max<int64_t>(size - 1, 0);
  return ConstantIntRanges::fromSigned(APInt(64, 0), APInt(64, greatest));
}

static bool givesPositions(Operation *op) {
  if (auto order = dyn_cast<OrderOp>(op))
    return !order.getWithKeys();
  return isa<ArgsortOp, RepeatOp, SearchSortedOp, UniqueOp>(op);
}

static ConstantIntRanges getRange(Value value, int &budget) {
  std::optional<ConstantIntRanges> range;
  if (--budget > 0 && getWidth(value) != 0) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      range = getArgumentRange(argument, budget);
    else if (givesPositions(value.getDefiningOp()))
      range = getPositionRange(cast<OpResult>(value));
    else if (value.getDefiningOp()->getNumResults() == 1)
      range = getResultRange(value.getDefiningOp(), budget);
  }
  return range.value_or(ConstantIntRanges::maxRange(getWidth(value)));
}

ConstantIntRanges iu::getRange(Value value) {
  int budget = kBudget;
  return ::getRange(value, budget);
}

//===----------------------------------------------------------------------===//
// Progressions
//===----------------------------------------------------------------------===//

using Result = std::optional<Progression>;

std::optional<std::pair<int64_t, int64_t>>
Progression::getReach(ArrayRef<int64_t> shape) const {
  int64_t least = 0, greatest = 0;
  for (auto [step, extent] : llvm::zip_equal(steps, shape)) {
    int64_t &end = step < 0 ? least : greatest;
    if (step == 0 || extent == 0)
      continue;
    if (ShapedType::isDynamic(extent))
      return std::nullopt;
    std::optional<int64_t> sum = llvm::checkedMulAdd(step, extent - 1, end);
    if (!sum)
      return std::nullopt;
    end = *sum;
  }
  return std::pair(least, greatest);
}

/// Returns `x + factor * y`.
static Result addMultiple(Result x, int64_t factor, const Result &y) {
  if (!x || !y)
    return std::nullopt;
  if (x->start && y->start) {
    x->start = llvm::checkedMulAdd(factor, *y->start, *x->start);
    if (!x->start)
      return std::nullopt;
  } else {
    x->start.reset();
  }
  for (auto [step, other] : llvm::zip_equal(x->steps, y->steps)) {
    std::optional<int64_t> sum = llvm::checkedMulAdd(factor, other, step);
    if (!sum)
      return std::nullopt;
    step = *sum;
  }
  return x;
}

namespace {
/// Expresses the scalars of a linalg op's body as progressions over its loops.
class BodyEvaluator {
public:
  BodyEvaluator(linalg::LinalgOp op, int &budget)
      : op(op), shape(op.getStaticLoopRanges()), budget(budget) {}

  Result evaluate(Value scalar);

private:
  Progression getUniform(std::optional<int64_t> value) const {
    return {value, SmallVector<int64_t>(shape.size())};
  }
  Progression getCoordinate(unsigned loop) const {
    Progression coordinate = getUniform(0);
    coordinate.steps[loop] = 1;
    return coordinate;
  }
  Result read(Value tensor, ArrayRef<Result> position);
  Result evaluateUnchecked(Value scalar);
  bool fits(const Progression &value, int64_t low, int64_t high) const;

  linalg::LinalgOp op;
  SmallVector<int64_t> shape;
  int &budget;
};
} // namespace

static Result getProgression(Value tensor, int &budget);

bool BodyEvaluator::fits(const Progression &value, int64_t low,
                         int64_t high) const {
  auto reach = value.getReach(shape);
  return reach && value.start && *value.start >= low && *value.start <= high &&
         reach->first >= low - *value.start &&
         reach->second <= high - *value.start;
}

Result BodyEvaluator::read(Value tensor, ArrayRef<Result> position) {
  Result source = ::getProgression(tensor, budget);
  if (!source)
    return std::nullopt;
  Result element = getUniform(source->start);
  for (auto [step, coordinate] : llvm::zip_equal(source->steps, position))
    element = addMultiple(element, step, coordinate);
  return element;
}

Result BodyEvaluator::evaluateUnchecked(Value scalar) {
  if (std::optional<int64_t> known = getConstantIntValue(scalar))
    return getUniform(known);
  if (scalar.getParentBlock() != op.getBlock())
    return getUniform(std::nullopt);

  if (auto argument = dyn_cast<BlockArgument>(scalar)) {
    OpOperand *operand = op.getMatchingOpOperand(argument);
    if (!isTensor(operand->get()))
      return evaluate(operand->get());
    auto evaluateExpr = [&](AffineExpr expr) -> Result {
      if (auto loop = dyn_cast<AffineDimExpr>(expr))
        return getCoordinate(loop.getPosition());
      return expr == 0 ? Result(getUniform(0)) : std::nullopt;
    };
    return read(
        operand->get(),
        llvm::map_to_vector(op.getMatchingIndexingMap(operand).getResults(),
                            evaluateExpr));
  }

  Operation *step = scalar.getDefiningOp();
  if (auto index = dyn_cast<linalg::IndexOp>(step))
    return getCoordinate(index.getDim());
  if (auto extract = dyn_cast<tensor::ExtractOp>(step))
    return read(extract.getTensor(),
                llvm::map_to_vector(extract.getIndices(),
                                    [&](Value x) { return evaluate(x); }));
  if (isa<GuardOp, arith::ExtSIOp, arith::IndexCastOp, arith::TruncIOp>(step))
    return evaluate(step->getOperand(0));
  if (!isa<arith::AddIOp, arith::MulIOp, arith::SubIOp>(step))
    return std::nullopt;

  Result lhs = evaluate(step->getOperand(0));
  Result rhs = evaluate(step->getOperand(1));
  if (!isa<arith::MulIOp>(step))
    return addMultiple(lhs, isa<arith::AddIOp>(step) ? 1 : -1, rhs);
  for (int side = 0; side < 2; ++side, std::swap(lhs, rhs))
    if (lhs && lhs->start && lhs->steps == getUniform(0).steps)
      return addMultiple(getUniform(0), *lhs->start, rhs);
  return std::nullopt;
}

/// Arithmetic narrower than 64 bits must be known not to wrap.
Result BodyEvaluator::evaluate(Value scalar) {
  unsigned width = getWidth(scalar);
  if (--budget < 0 || width < 2 || width > 64)
    return std::nullopt;
  Result value = evaluateUnchecked(scalar);
  if (value && width < 64 &&
      !fits(*value, llvm::minIntN(width), llvm::maxIntN(width)))
    return std::nullopt;
  return value;
}

static Result matchConstant(DenseIntElementsAttr elements) {
  ArrayRef<int64_t> shape = elements.getType().getShape();
  if (elements.empty())
    return std::nullopt;
  // Differences of 64-bit elements cannot overflow in 128 bits.
  auto get = [&](int64_t i) {
    return elements.getValues<APInt>()[i].sext(128);
  };
  SmallVector<int64_t> strides = computeSuffixProduct(shape);
  Progression progression{get(0).getSExtValue(), {}};
  for (auto [stride, extent] : llvm::zip_equal(strides, shape)) {
    std::optional<int64_t> step =
        extent == 1 ? 0 : (get(stride) - get(0)).trySExtValue();
    if (!step)
      return std::nullopt;
    progression.steps.push_back(*step);
    for (int64_t i = 0; !elements.isSplat() && i < elements.size(); ++i)
      if (i / stride % extent != 0 &&
          (get(i) - get(i - stride)).trySExtValue() != step)
        return std::nullopt;
  }
  return progression;
}

static Result matchExpansion(tensor::ExpandShapeOp op, int &budget) {
  Result source = getProgression(op.getSrc(), budget);
  if (!source || source->steps.empty())
    return std::nullopt;
  Progression expanded{source->start, {}};
  for (auto [step, group] :
       llvm::zip_equal(source->steps, op.getReassociationIndices())) {
    // The first extent that is not 1 matters to no stride.
    SmallVector<int64_t> extents(
        op.getType().getShape().slice(group.front(), group.size()));
    if (auto *first = llvm::find_if(extents, [](int64_t n) { return n != 1; });
        first != extents.end() && ShapedType::isDynamic(*first))
      *first = 1;
    if (!ShapedType::isStaticShape(extents))
      return std::nullopt;
    for (int64_t stride : computeSuffixProduct(extents)) {
      std::optional<int64_t> product = llvm::checkedMul(step, stride);
      if (!product)
        return std::nullopt;
      expanded.steps.push_back(*product);
    }
  }
  return expanded;
}

/// Matches a read that only adds axes, such as `x[:, new]`.
static Result matchNewAxes(AtOp op, int &budget) {
  Result source = getProgression(op.getTensor(), budget);
  if (!source)
    return std::nullopt;
  Progression result{source->start, {}};
  SubscriptLayout layout = *SubscriptLayout::resolve(
      op.getSubscript(), op.getTensor().getType(), /*emitError=*/nullptr);
  for (const SubscriptLayout::Entry &entry : layout.entries) {
    bool isNew = entry.kind == SubscriptLayout::Entry::NewAxis;
    if (!isNew && !(entry.item == SubscriptItem::slice()))
      return std::nullopt;
    result.steps.push_back(isNew ? 0 : source->steps[entry.axis]);
  }
  return result;
}

static Result getProgression(Value tensor, int &budget) {
  tensor = skipCasts(tensor);
  if (--budget < 0 || getWidth(tensor) < 2 || getWidth(tensor) > 64)
    return std::nullopt;
  if (DenseIntElementsAttr elements;
      matchPattern(tensor, m_Constant(&elements)))
    return matchConstant(elements);
  if (auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>())
    return matchExpansion(expand, budget);
  if (auto read = tensor.getDefiningOp<AtOp>())
    return matchNewAxes(read, budget);
  auto op = tensor.getDefiningOp<linalg::LinalgOp>();
  Value element = getElement(op);
  return element ? BodyEvaluator(op, budget).evaluate(element) : std::nullopt;
}

Result iu::getProgression(Value tensor) {
  int budget = kBudget;
  return ::getProgression(tensor, budget);
}
