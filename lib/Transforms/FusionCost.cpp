//===- FusionCost.cpp - When recomputing beats storing --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Costs are per element, in units of one simple arithmetic op.
//
//===----------------------------------------------------------------------===//

#include "Transforms/FusionCost.h"

#include "IR/CoreOps.h"
#include "Utils/Values.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr double kLoad = 4;
/// A load that does not follow the one before it in memory.
static constexpr double kScatteredLoad = 32;
static constexpr double kDivision = 8;
/// A call of the math library, or a loop.
static constexpr double kLibraryCall = 64;
/// Allocating a temporary, and writing it out to memory.
static constexpr double kStore = 48;

/// What a dynamic extent counts as.
static constexpr double kAssumedExtent = 1024;
/// How often an element is taken to be gathered, if the sizes do not tell.
static constexpr double kAssumedRepeats = 4;
/// Any read counts as this many evaluations, which bounds the growth of code.
static constexpr double kLeastEvaluations = 0.25;
static constexpr size_t kMaxReads = 64;

Operation *iu::getKernel(Operation *op) {
  Operation *kernel = op;
  for (; op; op = op->getParentOp())
    if (isa<linalg::LinalgOp, ScatterOp, ReduceOp, CompactOp>(op))
      kernel = op;
  return kernel;
}

static SmallVector<int64_t> getExtents(Operation *kernel) {
  if (auto op = dyn_cast<linalg::LinalgOp>(kernel))
    return op.getStaticLoopRanges();
  return llvm::map_to_vector(
      llvm::TypeSwitch<Operation *, ValueRange>(kernel)
          .Case<ScatterOp, ReduceOp, CompactOp>(
              [](auto op) -> ValueRange { return op.getExtents(); })
          .Default(ValueRange()),
      [](Value extent) {
        return getConstantIntValue(extent).value_or(ShapedType::kDynamic);
      });
}

namespace {
/// The loops of a kernel that each coordinate of a read varies with.
struct AccessPattern {
  AccessPattern(OpOperand &read, Operation *kernel);

  SmallVector<int64_t> extents;
  SmallVector<llvm::SmallBitVector> axes;
  /// The loops that vary a coordinate by way of a load.
  llvm::SmallBitVector indirect;

private:
  void addMap(AffineMap map, llvm::SmallBitVector &loops);
  void addCoordinate(Value coordinate, Operation *kernel);
};
} // namespace

void AccessPattern::addMap(AffineMap map, llvm::SmallBitVector &loops) {
  for (unsigned loop : llvm::seq(map.getNumDims()))
    if (map.isFunctionOfDim(loop))
      loops.set(loop);
}

void AccessPattern::addCoordinate(Value coordinate, Operation *kernel) {
  llvm::SmallBitVector &direct = axes.emplace_back(extents.size());
  // The flag tells whether the way to a value has led through a load.
  SetVector<std::pair<Value, unsigned>> inputs;
  inputs.insert({coordinate, false});
  for (size_t i = 0; i < inputs.size(); ++i) {
    auto [value, isLoaded] = inputs[i];
    Operation *owner = value.getParentBlock()->getParentOp();
    if (!kernel->isAncestor(owner))
      continue;
    llvm::SmallBitVector &loops = isLoaded ? indirect : direct;
    auto argument = dyn_cast<BlockArgument>(value);
    auto dense = dyn_cast<linalg::LinalgOp>(owner);
    if (argument && owner != kernel)
      indirect.set();
    else if (argument && dense)
      addMap(dense.getMatchingIndexingMap(dense.getMatchingOpOperand(argument)),
             indirect);
    else if (argument)
      loops.set(argument.getArgNumber());
    else if (auto index = value.getDefiningOp<linalg::IndexOp>();
             index && index->getParentOfType<linalg::LinalgOp>() == kernel)
      loops.set(index.getDim());
    else
      for (Value input : getInputs(value.getDefiningOp()))
        inputs.insert(
            {input, isLoaded || value.getDefiningOp<tensor::ExtractOp>()});
  }
}

AccessPattern::AccessPattern(OpOperand &read, Operation *kernel)
    : extents(getExtents(kernel)), indirect(extents.size()) {
  if (auto extract = dyn_cast<tensor::ExtractOp>(read.getOwner())) {
    for (Value coordinate : extract.getIndices())
      addCoordinate(coordinate, kernel);
    return;
  }
  AffineMap map = cast<linalg::LinalgOp>(kernel).getMatchingIndexingMap(&read);
  for (unsigned axis : llvm::seq(map.getNumResults()))
    addMap(map.getSubMap(axis), axes.emplace_back(extents.size()));
}

//===----------------------------------------------------------------------===//
// The cost of an element
//===----------------------------------------------------------------------===//

static double getLoadCost(OpOperand &read, linalg::LinalgOp producer) {
  AccessPattern access(read, producer);
  int innermost = int(access.extents.size()) - 1;
  while (innermost >= 0 && access.extents[innermost] == 1)
    --innermost;
  if (innermost < 0)
    return kLoad;
  ArrayRef<int64_t> shape = cast<ShapedType>(read.get().getType()).getShape();
  while (!shape.empty() && shape.back() == 1)
    shape = shape.drop_back();
  bool isScattered = access.indirect.test(innermost);
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis)
    isScattered |= access.axes[axis].test(innermost);
  return isScattered ? kScatteredLoad : kLoad;
}

static double getScalarCost(Operation *op) {
  if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
          arith::RemUIOp, complex::MulOp, math::SqrtOp>(op))
    return kDivision;
  if (isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
          math::FloorOp, math::FmaOp, math::RoundEvenOp, math::TruncOp,
          complex::AddOp, complex::CreateOp, complex::ImOp, complex::ReOp,
          complex::SubOp, scf::IfOp>(op))
    return 1;
  // Arithmetic on coordinates mostly leaves the innermost loop.
  if (op->hasTrait<OpTrait::IsTerminator>() ||
      op->hasTrait<OpTrait::ConstantLike>() ||
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<IndexType>) ||
      isa<linalg::IndexOp, tensor::DimOp>(op))
    return isa<scf::ForOp>(op) ? kLibraryCall : 0;
  return isa<arith::ArithDialect>(op->getDialect()) && !isa<arith::RemFOp>(op)
             ? 1
             : kLibraryCall;
}

static double getElementCost(linalg::LinalgOp producer) {
  double cost = 0;
  for (OpOperand &operand : producer->getOpOperands())
    if (isTensor(operand.get()) &&
        producer.payloadUsesValueFromOperand(&operand))
      cost += getLoadCost(operand, producer);
  producer.getBlock()->walk([&](Operation *op) {
    cost += isa<tensor::ExtractOp>(op)
                ? getLoadCost(op->getOpOperand(0), producer)
                : getScalarCost(op);
  });
  return cost;
}

bool iu::isFree(linalg::LinalgOp producer) {
  return getElementCost(producer) < kLoad;
}

//===----------------------------------------------------------------------===//
// How often it is computed
//===----------------------------------------------------------------------===//

/// Returns how many times `read` evaluates the average element.
static double countEvaluations(OpOperand &read, ShapedType produced) {
  Operation *kernel = getKernel(read.getOwner());
  AccessPattern access(read, kernel);
  llvm::SmallBitVector varying = access.indirect;
  for (const llvm::SmallBitVector &loops : access.axes)
    varying |= loops;

  // A read leaves the loops inside the last one that it varies with.
  ArrayRef<int64_t> extents =
      ArrayRef(access.extents).take_front(varying.find_last() + 1);
  bool areSizesKnown =
      produced.hasStaticShape() && ShapedType::isStaticShape(extents);
  double count = 1;
  for (auto [loop, extent] : llvm::enumerate(extents))
    if (areSizesKnown || !varying.test(loop))
      count *= ShapedType::isStatic(extent) ? double(extent) : kAssumedExtent;
  if (areSizesKnown) {
    for (int64_t extent : produced.getShape())
      count /= double(std::max<int64_t>(extent, 1));
  } else if (access.indirect.any()) {
    count *= kAssumedRepeats;
  }

  // A reduction to scalars would take the work off the other threads.
  auto dense = dyn_cast<linalg::LinalgOp>(kernel);
  if (dense && dense.getNumLoops() != 0 &&
      (dense.getNumParallelLoops() == 0 || dense.getNumDpsInits() != 1))
    count *= 2;
  return std::max(count, kLeastEvaluations);
}

bool iu::readsAlike(OpOperand &lhs, OpOperand &rhs) {
  auto first = dyn_cast<tensor::ExtractOp>(lhs.getOwner());
  auto second = dyn_cast<tensor::ExtractOp>(rhs.getOwner());
  if (first && second)
    return first->getBlock() == second->getBlock() &&
           skipCasts(lhs.get()) == skipCasts(rhs.get()) &&
           llvm::all_of_zip(first.getIndices(), second.getIndices(), areEqual);
  auto dense = dyn_cast<linalg::LinalgOp>(lhs.getOwner());
  return lhs.getOwner() == rhs.getOwner() && lhs.get() == rhs.get() &&
         dense.getMatchingIndexingMap(&lhs) ==
             dense.getMatchingIndexingMap(&rhs);
}

bool iu::isWorthFusing(linalg::LinalgOp producer, ArrayRef<OpOperand *> reads) {
  if (reads.size() > kMaxReads)
    return false;
  auto type = cast<ShapedType>(producer->getResult(0).getType());
  double evaluations = 0;
  for (auto [i, read] : llvm::enumerate(reads))
    if (llvm::none_of(reads.take_front(i), [read = read](OpOperand *earlier) {
          return readsAlike(*earlier, *read);
        }))
      evaluations += countEvaluations(*read, type);
  double cost = getElementCost(producer);
  return evaluations * cost <= cost + kStore + (evaluations * kLoad);
}
