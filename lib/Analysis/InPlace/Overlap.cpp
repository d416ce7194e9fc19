//===- Overlap.cpp - Kernels that read their destination ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/Overlap.h"

#include "Builders/IndexBuilder.h"
#include "IR/Values.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::iu;

/// Marks the reads that a scatter's ordered loop runs towards.
static constexpr StringLiteral kAheadAttrName = "iu.ahead";

namespace {
/// A coordinate of the form `iv * stride + constant + terms`, whose terms come
/// from outside the kernel.
struct StridedCoordinate {
  static std::optional<StridedCoordinate> match(Value coordinate, ScatterOp op);

  /// Null if the coordinate is the same at every point.
  BlockArgument iv;
  int64_t stride = 1;
  int64_t constant = 0;
  SmallVector<Value> terms;
};

/// How a read lies from the write, along one loop.
struct Shift {
  /// Returns whether the read lies behind, if constants tell and it does not
  /// lie level.
  std::optional<bool> isBehind() const {
    if (read.terms != write.terms || read.constant == write.constant)
      return std::nullopt;
    return (read.constant < write.constant) == (write.stride > 0);
  }
  Value buildIsBehind(IndexBuilder &b) const;

  StridedCoordinate read, write;
};
} // namespace

std::optional<StridedCoordinate> StridedCoordinate::match(Value coordinate,
                                                          ScatterOp op) {
  StridedCoordinate result;
  SmallVector<std::pair<Value, int64_t>> summands = {{coordinate, 1}};
  for (int budget = 32; !summands.empty(); --budget) {
    auto [guarded, factor] = summands.pop_back_val();
    Value value = skipCasts(guarded);
    Operation *definition = value.getDefiningOp();
    std::optional<int64_t> known = getConstantIntValue(value);
    if (known) {
      known = llvm::checkedMulAdd(*known, factor, result.constant);
      if (!known)
        return std::nullopt;
      result.constant = *known;
    } else if (!op.getBody().isAncestor(value.getParentRegion()) &&
               factor == 1) {
      result.terms.push_back(value);
    } else if (llvm::is_contained(op.getBody().getArguments(), value) &&
               !result.iv && factor != 0) {
      result.iv = cast<BlockArgument>(value);
      result.stride = factor;
    } else if (isa_and_present<arith::AddIOp>(definition) && budget > 0) {
      for (Value operand : definition->getOperands())
        summands.emplace_back(operand, factor);
    } else {
      if (isa_and_present<arith::MulIOp>(definition))
        known = getConstantIntValue(definition->getOperand(1));
      known = known ? llvm::checkedMul(*known, factor) : std::nullopt;
      if (!known)
        return std::nullopt;
      summands.emplace_back(definition->getOperand(0), *known);
    }
  }
  return result;
}

Value Shift::buildIsBehind(IndexBuilder &b) const {
  auto buildOffset = [&](const StridedCoordinate &coordinate) {
    Value offset = b.index(coordinate.constant);
    for (Value term : coordinate.terms)
      offset = b.add(term, offset);
    return offset;
  };
  Value from = buildOffset(read), to = buildOffset(write);
  return write.stride > 0 ? b.lt(from, to) : b.lt(to, from);
}

/// Returns whether two coordinates are either equal at every point, or both the
/// same at all points.
static bool areLevel(Value read, Value write, ScatterOp op) {
  auto isFixed = [&](Value coordinate) {
    auto strided = StridedCoordinate::match(coordinate, op);
    return strided && !strided->iv;
  };
  return areEqual(read, write) || (isFixed(read) && isFixed(write));
}

static bool seesOldElement(tensor::ExtractOp read, ScatterOp op) {
  if (op.getOrderedLoop() && read->hasAttr(kAheadAttrName))
    return true;
  return (op.getIndexLoops().empty() ||
          bitEnumContainsAny(op.getFlags(), Flags::Unique)) &&
         llvm::all_of_zip(
             read.getIndices(), op.getCombineOp().getPosition(),
             [&](Value from, Value to) { return areLevel(from, to, op); });
}

static bool seesOldElement(tensor::ExtractOp read, linalg::LinalgOp op,
                           AffineMap written) {
  return op.isAllParallelLoops() && written.isPermutation() &&
         llvm::all_of_zip(
             read.getIndices(), written.getResults(),
             [&](Value from, AffineExpr to) {
               auto index = skipCasts(from).getDefiningOp<linalg::IndexOp>();
               return index &&
                      index->getParentOfType<linalg::LinalgOp>() == op &&
                      index.getDim() == cast<AffineDimExpr>(to).getPosition();
             });
}

/// Returns whether `read` is of the destination itself, and what it gives
/// is no index. Prefetching, or a false promise, could make an index stale.
static bool isPlainSelfRead(tensor::ExtractOp read, Value dest) {
  SetVector<Operation *> dependent;
  dependent.insert(read);
  for (size_t i = 0; i < dependent.size(); ++i) {
    if (i != 0 && isa<tensor::ExtractOp>(dependent[i]))
      return false;
    Operation *op = dependent[i];
    dependent.insert_range(
        (isa<scf::YieldOp>(op) ? op->getParentOp() : op)->getUsers());
  }
  return skipCasts(read.getTensor()) == skipCasts(dest);
}

bool iu::seesOldElement(tensor::ExtractOp read, OpOperand &dest) {
  if (!isPlainSelfRead(read, dest.get()))
    return false;
  if (auto scatter = dyn_cast<ScatterOp>(dest.getOwner()))
    return ::seesOldElement(read, scatter);
  auto op = dyn_cast<linalg::LinalgOp>(dest.getOwner());
  return op && ::seesOldElement(read, op, op.getMatchingIndexingMap(&dest));
}

/// Returns the shift along the outermost loop that has one. Its order alone
/// then keeps the read safe.
static std::optional<Shift> findShift(tensor::ExtractOp read, ScatterOp op) {
  if (!isPlainSelfRead(read, op.getDest()))
    return std::nullopt;
  SmallVector<Shift> shifts;
  for (auto [from, to] :
       llvm::zip_equal(read.getIndices(), op.getCombineOp().getPosition())) {
    if (areLevel(from, to, op))
      continue;
    auto source = StridedCoordinate::match(from, op);
    auto target = StridedCoordinate::match(to, op);
    if (!source || !target || source->iv != target->iv ||
        source->stride != target->stride)
      return std::nullopt;
    shifts.push_back({*source, *target});
  }
  Shift *outermost =
      llvm::min_element(shifts, [](const Shift &x, const Shift &y) {
        return x.write.iv.getArgNumber() < y.write.iv.getArgNumber();
      });
  if (shifts.empty() || (shifts.size() > 1 && !outermost->isBehind()))
    return std::nullopt;
  return *outermost;
}

LogicalResult iu::runTowards(ScatterOp op, ArrayRef<tensor::ExtractOp> reads) {
  std::optional<Shift> shift = findShift(reads.front(), op);
  auto agrees = [&](tensor::ExtractOp read) {
    std::optional<Shift> other = findShift(read, op);
    return other && other->write.iv == shift->write.iv && other->isBehind() &&
           other->isBehind() == shift->isBehind();
  };
  if (!shift || op.getOrderedLoop() || !op.getIndexLoops().empty() ||
      !onlyReads(op.getCombineOp().getBody()) ||
      !llvm::all_of(reads.drop_front(), agrees))
    return failure();

  BlockArgument iv = shift->write.iv;
  auto uses = llvm::to_vector(llvm::make_pointer_range(iv.getUses()));
  IndexBuilder b(op);
  std::optional<bool> isBehind = shift->isBehind();
  Value isBackward = isBehind ? b.boolean(*isBehind) : shift->buildIsBehind(b);
  Value last = b.sub(op.getExtents()[iv.getArgNumber()], 1);
  b.setInsertionPointToStart(iv.getOwner());
  Value directed = b.select(isBackward, b.sub(last, iv), iv);
  for (OpOperand *use : uses)
    use->set(directed);

  op.setOrderedLoop(iv.getArgNumber());
  for (tensor::ExtractOp read : reads)
    read->setAttr(kAheadAttrName, b.getUnitAttr());
  return success();
}
