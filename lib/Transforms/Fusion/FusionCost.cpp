//===- FusionCost.cpp - When recomputing beats storing --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Costs are per element, in units of one simple arithmetic op.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/FusionCost.h"

#include "IR/CoreOps.h"
#include "IR/Values.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr double kLoad = 4;
/// A load that does not follow the one before it in memory, nor finds its
/// tensor in cache.
static constexpr double kScatteredLoad = 96;
static constexpr int64_t kCachedElements = 8192;
static constexpr double kDivision = 8;
/// A call of the math library, a loop, or arithmetic on one half-precision
/// number at a time.
static constexpr double kLibraryCall = 64;
/// A load whose position takes divisions, and so is made without vectors.
static constexpr double kDividedLoad = 256;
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

  /// Returns the last loop that runs more than once, among the first `count`.
  int findInnermost(size_t count) const;
  /// Returns whether the read jumps about in a large tensor along `loop`.
  bool isScattered(int loop) const;

  ShapedType type;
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
    : type(cast<ShapedType>(read.get().getType())), extents(getExtents(kernel)),
      indirect(extents.size()) {
  if (auto extract = dyn_cast<tensor::ExtractOp>(read.getOwner())) {
    for (Value coordinate : extract.getIndices())
      addCoordinate(coordinate, kernel);
    return;
  }
  AffineMap map = cast<linalg::LinalgOp>(kernel).getMatchingIndexingMap(&read);
  for (unsigned axis : llvm::seq(map.getNumResults()))
    addMap(map.getSubMap(axis), axes.emplace_back(extents.size()));
}

int AccessPattern::findInnermost(size_t count) const {
  int loop = int(count) - 1;
  while (loop >= 0 && extents[loop] == 1)
    --loop;
  return loop;
}

bool AccessPattern::isScattered(int loop) const {
  if (loop < 0 ||
      (type.hasStaticShape() && type.getNumElements() <= kCachedElements))
    return false;
  ArrayRef<int64_t> shape = type.getShape();
  while (!shape.empty() && shape.back() == 1)
    shape = shape.drop_back();
  bool jumps = indirect.test(loop);
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis)
    jumps |= axes[axis].test(loop);
  return jumps;
}

//===----------------------------------------------------------------------===//
// The cost of an element
//===----------------------------------------------------------------------===//

namespace {
struct ElementCost {
  /// In a loop of the producer's own.
  double alone = 0;
  /// What is added if the loop is scattered, and if it has no vectors.
  double ifScattered = 0, ifScalar = 0;
};
} // namespace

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

static ElementCost getElementCost(linalg::LinalgOp producer) {
  ElementCost cost;
  auto addLoad = [&](OpOperand &read) {
    AccessPattern access(read, producer);
    bool jumps =
        access.isScattered(access.findInnermost(access.extents.size()));
    cost.alone += jumps ? kScatteredLoad : kLoad;
    cost.ifScattered += jumps ? 0 : kScatteredLoad - kLoad;
  };
  for (OpOperand &operand : producer->getOpOperands())
    if (isTensor(operand.get()) &&
        producer.payloadUsesValueFromOperand(&operand))
      addLoad(operand);
  producer.getBlock()->walk([&](Operation *op) {
    if (isa<tensor::ExtractOp>(op))
      return addLoad(op->getOpOperand(0));
    cost.alone += getScalarCost(op);
    // This is arithmetic on halves, or the rounding that ends some on floats.
    if (llvm::any_of(op->getResultTypes(),
                     llvm::IsaPred<Float16Type, BFloat16Type>) &&
        (op->getNumOperands() == 2 ||
         (isa<arith::TruncFOp>(op) && op->getOperand(0).getDefiningOp())))
      cost.ifScalar += kLibraryCall;
  });
  return cost;
}

bool iu::isFree(linalg::LinalgOp producer) {
  return getElementCost(producer).alone < kLoad;
}

//===----------------------------------------------------------------------===//
// How often it is computed
//===----------------------------------------------------------------------===//

/// Returns whether the iterations of `loop` must run one at a time.
static bool isScalarLoop(Operation *kernel, int loop) {
  if (auto scatter = dyn_cast<ScatterOp>(kernel))
    return llvm::is_contained(scatter.getIndexLoops(), loop);
  auto dense = dyn_cast<linalg::LinalgOp>(kernel);
  return dense && loop >= 0 &&
         dense.getIteratorTypesArray()[loop] == utils::IteratorType::reduction;
}

/// Returns what fusing at `read` costs more than loading there does, for each
/// element of the producer.
static double getExtraCost(OpOperand &read, ElementCost element,
                           ShapedType produced) {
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

  int innermost = access.findInnermost(extents.size());
  double extra = element.alone - kLoad;
  if (isScalarLoop(kernel, innermost))
    extra += element.ifScalar;
  // Each of the producer's loads would miss the cache, rather than one.
  if (access.isScattered(innermost))
    extra += std::max(element.ifScattered - (kScatteredLoad - kLoad), 0.0);
  return std::max(count * extra, kLeastEvaluations * (element.alone - kLoad));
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

bool iu::takeLittle(ArrayRef<OpOperand *> reads, ShapedType type) {
  double count = 0;
  for (OpOperand *read : reads) {
    SmallVector<int64_t> extents = getExtents(getKernel(read->getOwner()));
    if (!ShapedType::isStaticShape(extents))
      return false;
    count += double(ShapedType::getNumElements(extents));
  }
  return count * kDividedLoad <= double(type.getNumElements()) * kStore;
}

bool iu::isWorthFusing(linalg::LinalgOp producer, ArrayRef<OpOperand *> reads) {
  if (reads.size() > kMaxReads)
    return false;
  auto type = cast<ShapedType>(producer->getResult(0).getType());
  ElementCost element = getElementCost(producer);
  double extra = 0;
  for (auto [i, read] : llvm::enumerate(reads))
    if (llvm::none_of(reads.take_front(i), [read = read](OpOperand *earlier) {
          return readsAlike(*earlier, *read);
        }))
      extra += getExtraCost(*read, element, type);
  return extra <= element.alone + kStore;
}
