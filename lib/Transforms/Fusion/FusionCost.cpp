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

#include "Analysis/VectorMath.h"
#include "Builders/KernelBody.h"
#include "IR/CoreOps.h"
#include "IR/Values.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr double kLoad = 4;
/// A non-sequential load from a tensor that is too large for the cache.
static constexpr double kScatteredLoad = 96;
static constexpr int64_t kCachedElements = 8192;
static constexpr double kDivision = 8;
/// A math function, on a vector.
static constexpr double kVectorMath = 24;
/// A call of the math library, a loop, or arithmetic on one half-precision
/// number at a time.
static constexpr double kLibraryCall = 64;
/// A load whose position needs divisions, which prevent vectorization.
static constexpr double kDividedLoad = 256;
/// Allocating a temporary, and writing it out to memory.
static constexpr double kStore = 48;

/// The size that is assumed for a dynamic extent.
static constexpr double kAssumedExtent = 1024;
/// The assumed number of gathers of each element, if the sizes are dynamic.
static constexpr double kAssumedRepeats = 4;
/// The fewest evaluations per element charged to a read, to limit code growth.
static constexpr double kLeastEvaluations = 0.25;
static constexpr size_t kMaxReads = 64;

Operation *iu::getKernel(Operation *op) {
  Operation *kernel = op;
  for (; op; op = op->getParentOp())
    if (isa<linalg::LinalgOp, KernelOpInterface>(op))
      kernel = op;
  return kernel;
}

namespace {
/// The loops of a kernel that each coordinate of a read varies with.
struct AccessPattern {
  AccessPattern(OpOperand &read, Operation *kernel);

  /// Returns the last loop that runs more than once, among the first `count`.
  int findInnermost(size_t count) const;
  /// Returns whether `loop` reads a large tensor non-sequentially.
  bool isScattered(int loop) const;

  ShapedType type;
  SmallVector<int64_t> extents;
  SmallVector<llvm::SmallBitVector> axes;
  /// The loops that a coordinate depends on through a load, as in `x[ids[i]]`.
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
  // Values that the coordinate depends on, and whether through a load.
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
    : type(cast<ShapedType>(read.get().getType())),
      extents(getStaticExtents(kernel)), indirect(extents.size()) {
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
  // A loop over rows this short still reads each cache line in turn.
  constexpr int64_t kShortRow = 8;
  if (!shape.empty() && shape.back() > 0 && shape.back() < kShortRow)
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
  /// The cost if the producer is not fused.
  double alone = 0;
  /// The extra costs if the consumer reads non-sequentially, and if its loop is
  /// not vectorized.
  double ifScattered = 0, ifScalar = 0;
};
} // namespace

static double getScalarCost(Operation *op) {
  if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
          arith::RemUIOp, complex::MulOp, math::SqrtOp>(op))
    return kDivision;
  if (isVectorMath(op))
    return kVectorMath;
  if (isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
          math::FloorOp, math::FmaOp, math::RoundEvenOp, math::TruncOp,
          complex::AddOp, complex::CreateOp, complex::ImOp, complex::ReOp,
          complex::SubOp, scf::IfOp>(op))
    return 1;
  // Arithmetic on coordinates is mostly hoisted out of the innermost loop.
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
    if (isVectorMath(op))
      cost.ifScalar += kLibraryCall - kVectorMath;
    // Half-precision arithmetic, or the rounding of a computed float to a half.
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
  if (auto op = dyn_cast<KernelOpInterface>(kernel))
    return llvm::is_contained(op.getIndexLoops(), loop);
  auto dense = dyn_cast<linalg::LinalgOp>(kernel);
  return dense && loop >= 0 &&
         dense.getIteratorTypesArray()[loop] == utils::IteratorType::reduction;
}

/// Returns whether `op` may update short rows more than once. It then tends to
/// run on one thread. Single elements have their values computed in vectors.
static bool updatesNarrowRows(KernelOpInterface op, ArrayRef<int64_t> extents) {
  constexpr double kShortRow = 8;
  double row = 1;
  for (auto [loop, extent] : llvm::enumerate(extents))
    if (!llvm::is_contained(op.getIndexLoops(), loop))
      row *= ShapedType::isStatic(extent) ? double(extent) : kAssumedExtent;
  return op.updatesDestination() && !op.getIndexLoops().empty() &&
         !bitEnumContainsAny(op.getFlags(), Flags::Unique) && row > 1 &&
         row < kShortRow;
}

/// Returns the cost of recomputing at `read` minus that of loading there, per
/// element of the producer.
static double getExtraCost(OpOperand &read, ElementCost element,
                           ShapedType produced, int64_t tileExtent) {
  Operation *kernel = getKernel(read.getOwner());
  AccessPattern access(read, kernel);
  llvm::SmallBitVector varying = access.indirect;
  for (const llvm::SmallBitVector &loops : access.axes)
    varying |= loops;

  // A read is hoisted out of the inner loops that it does not vary with. In a
  // tiled kernel, it is repeated once for each tile along any such loop.
  auto op = dyn_cast<KernelOpInterface>(kernel);
  bool isTiled = op && op.isTiled() && tileExtent > 1;
  ArrayRef<int64_t> extents = access.extents;
  if (!isTiled)
    extents = extents.take_front(varying.find_last() + 1);
  bool areSizesKnown =
      produced.hasStaticShape() && ShapedType::isStaticShape(extents);
  double count = 1;
  for (auto [loop, known] : llvm::enumerate(extents)) {
    double extent =
        ShapedType::isStatic(known) ? double(known) : kAssumedExtent;
    if (!varying.test(loop))
      count *= isTiled ? std::ceil(extent / double(tileExtent)) : extent;
    else if (areSizesKnown)
      count *= extent;
  }
  if (areSizesKnown) {
    for (int64_t extent : produced.getShape())
      count /= double(std::max<int64_t>(extent, 1));
  } else if (access.indirect.any()) {
    count *= kAssumedRepeats;
  }

  // A reduction to scalars, or an op with several results, is assumed to run on
  // one thread, whereas the unfused producer would use all threads.
  auto dense = dyn_cast<linalg::LinalgOp>(kernel);
  if (dense && dense.getNumLoops() != 0 &&
      (dense.getNumParallelLoops() == 0 || dense.getNumDpsInits() != 1))
    count *= 2;

  if (op && updatesNarrowRows(op, access.extents))
    count *= 2;

  int innermost = access.findInnermost(extents.size());
  double extra = element.alone - kLoad;
  if (isScalarLoop(kernel, innermost))
    extra += element.ifScalar;
  // Fused, all the producer's loads miss the cache. Unfused, only one does. A
  // reduction can put any loop innermost.
  bool hasBetterLoop = op && !op.getReducedLoops().empty() &&
                       llvm::any_of(varying.set_bits(), [&](int loop) {
                         return extents[loop] != 1 && !access.isScattered(loop);
                       });
  if (access.isScattered(innermost) && !hasBetterLoop)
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

bool iu::readSmallPart(ArrayRef<OpOperand *> reads, ShapedType type) {
  double count = 0;
  for (OpOperand *read : reads) {
    SmallVector<int64_t> extents =
        getStaticExtents(getKernel(read->getOwner()));
    if (!ShapedType::isStaticShape(extents))
      return false;
    count += double(ShapedType::getNumElements(extents));
  }
  return count * kDividedLoad <= double(type.getNumElements()) * kStore;
}

/// Returns whether `producer` only permutes or repeats the axes of an input.
static bool onlyMovesAxes(linalg::LinalgOp producer) {
  return llvm::hasSingleElement(*producer.getBlock());
}

bool iu::isWorthFusing(linalg::LinalgOp producer, ArrayRef<OpOperand *> reads,
                       int64_t tileExtent) {
  if (reads.size() > kMaxReads)
    return false;
  auto type = cast<ShapedType>(producer->getResult(0).getType());
  ElementCost element = getElementCost(producer);
  // A tiled kernel copies its reads in whichever order they lie.
  auto isFreeAt = [&](OpOperand *read) {
    auto op = dyn_cast<KernelOpInterface>(getKernel(read->getOwner()));
    return op && op.isTiled() && tileExtent > 1 && onlyMovesAxes(producer);
  };
  // The costs in each region of an op. Only one side of a branch runs.
  llvm::MapVector<Operation *, std::array<double, 2>> costs;
  for (auto [i, read] : llvm::enumerate(reads)) {
    if (isFreeAt(read) ||
        llvm::any_of(reads.take_front(i), [read = read](OpOperand *earlier) {
          return readsAlike(*earlier, *read);
        }))
      continue;
    Region *region = getKernel(read->getOwner())->getParentRegion();
    Operation *parent = region->getParentOp();
    costs[parent][isa<scf::IfOp>(parent) ? region->getRegionNumber() : 0] +=
        getExtraCost(*read, element, type, tileExtent);
  }
  double extra = 0;
  for (auto [first, second] : llvm::make_second_range(costs))
    extra += std::max(first, second);
  return extra <= element.alone + kStore;
}
