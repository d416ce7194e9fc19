//===- LayoutUses.cpp - What a layout would do to an argument -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Costs are in units of one access that is not contiguous, so a copy costs one
// for each element.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Bufferization/ApplyLayouts.h"

#include "Builders/IndexBuilder.h"
#include "Builders/KernelBody.h"
#include "Builders/LinalgBody.h"
#include "IR/Donation.h"
#include "IR/Values.h"
#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::iu;

/// An access whose position needs divisions.
static constexpr double kDividedAccess = 8;
/// An access of under four bytes, which keeps its loop from being vectorized.
static constexpr double kNarrowAccess = 1.5;
/// How much more it costs to walk across the contiguous axis at an index from
/// an array, where each access misses the cache.
static constexpr double kCacheMiss = 3;
/// Shorter rows do not fill a vector.
static constexpr int64_t kLongRow = 16;
/// What is assumed of a dynamic extent, and of a loop's unknown trip count.
static constexpr double kAssumedExtent = 1024, kAssumedTrips = 2;

bool iu::isStaticBufferReshape(Operation *op) {
  auto isStatic = [](Value buffer) {
    auto type = cast<MemRefType>(buffer.getType());
    return type.hasStaticShape() && type.getNumElements() != 0;
  };
  return isa_and_present<memref::CollapseShapeOp, memref::ExpandShapeOp>(op) &&
         isStatic(op->getOperand(0)) && isStatic(op->getResult(0));
}

static double countPoints(ArrayRef<int64_t> extents) {
  double count = 1;
  for (int64_t extent : extents)
    count *= ShapedType::isStatic(extent) ? double(extent) : kAssumedExtent;
  return count;
}

/// Estimates how often `op` evaluates its body for a buffer of `size` elements.
static double countEvaluations(Operation *op, double size) {
  if (isa<KernelOpInterface, linalg::LinalgOp>(op)) {
    double points = countPoints(getStaticExtents(op));
    // A tiled kernel makes copies of its own.
    auto kernel = dyn_cast<KernelOpInterface>(op);
    return kernel && kernel.isTiled() ? std::min(points, size) : points;
  }
  if (auto copy = dyn_cast<memref::CopyOp>(op))
    return copy.getSource().getType().hasRank()
               ? countPoints(copy.getSource().getType().getShape())
               : size;
  auto loop = dyn_cast<LoopLikeOpInterface>(op);
  if (!loop)
    return 1;
  std::optional<APInt> trips = loop.getStaticTripCount();
  return trips ? trips->roundToDouble() : kAssumedTrips;
}

/// Returns whether `op` is a view through which nothing is read, as
/// `iu-one-shot-bufferize` makes for an input that only gives extents.
static bool givesOnlyShape(Operation *op) {
  auto view = dyn_cast<memref::ReinterpretCastOp>(op);
  return view && llvm::all_of(view.getResult().getUses(), isUnreadInput);
}

static bool mergesAxes(Operation *reshape) {
  auto op = dyn_cast<memref::CollapseShapeOp>(reshape);
  return op && llvm::any_of(op.getReassociationIndices(), [&](auto &group) {
           return llvm::count_if(group, [&](int64_t axis) {
                    return op.getSrcType().getDimSize(axis) != 1;
                  }) > 1;
         });
}

/// Returns whether the coordinate of an access on `axis` depends on a load.
static bool isIndexedAlong(Operation *access, unsigned axis) {
  ValueRange position;
  if (auto load = dyn_cast<memref::LoadOp>(access))
    position = load.getIndices();
  else if (auto scatter = dyn_cast<ScatterOp>(access))
    position = scatter.getCombineOp().getPosition();
  BackwardSliceOptions options;
  options.inclusive = options.omitBlockArguments = true;
  options.filter = [](Operation *op) { return op->getNumRegions() == 0; };
  SetVector<Operation *> slice;
  return axis + 1 < position.size() && isa<OpResult>(position[axis]) &&
         succeeded(getBackwardSlice(position[axis], &slice, options)) &&
         llvm::any_of(slice, llvm::IsaPred<memref::LoadOp>);
}

namespace {
/// Follows an argument through views and calls, to the ops that access it.
class LayoutUses {
public:
  LayoutUses(BlockArgument argument, StridedLayoutAttr layout,
             SymbolTable &symbols);

  /// Returns the estimated cost of all accesses, in copies of the argument.
  double getCost() const;

  /// An op that needs row-major order, if any.
  Operation *obstacle = nullptr;
  /// Whether the function returns the argument, which is then donated.
  bool isReturned = false;

private:
  struct View {
    Value buffer;
    /// The cost of an access, and how often the view's function is called.
    double accessCost, calls;
  };

  LogicalResult visit(OpOperand &use, const View &view);
  void addAccess(Operation *op, const View &view);
  bool followsLines(Operation *kernel) const;
  double countRuns(Operation *op, const View &view) const;

  func::FuncOp function;
  SymbolTable &symbols;
  bool mayBeReturned;
  double size;
  /// The axis of stride 1, or the rank if there is none.
  unsigned contiguousAxis;
  /// Whether there is such an axis, and whether it is long.
  bool hasLines, hasLongLines;
  bool isNarrow;
  SmallVector<View> pending;
  DenseSet<Value> seenArguments;
  /// The accesses of one kernel mostly share cache lines, and so count as one.
  llvm::MapVector<Operation *, double> costs;
};
} // namespace

LayoutUses::LayoutUses(BlockArgument argument, StridedLayoutAttr layout,
                       SymbolTable &symbols)
    : function(cast<func::FuncOp>(argument.getOwner()->getParentOp())),
      symbols(symbols),
      mayBeReturned(isDonated(function, argument.getArgNumber()) &&
                    function.getBody().hasOneBlock()) {
  ArrayRef<int64_t> shape = cast<MemRefType>(argument.getType()).getShape();
  size = std::max(countPoints(shape), 1.0);
  contiguousAxis =
      llvm::find(layout.getStrides(), 1) - layout.getStrides().begin();
  hasLines = contiguousAxis < shape.size();
  hasLongLines = hasLines && countPoints(shape[contiguousAxis]) >= kLongRow;
  isNarrow = getElementBytes(argument) < 4;
  bool hasLongRows = hasLongLines && contiguousAxis + 1 == shape.size();
  // The copy of a broadcast may be far larger than the array behind it.
  bool isBroadcast = llvm::is_contained(layout.getStrides(), 0);
  pending.push_back({argument, hasLongRows || isBroadcast ? 0.0 : 1.0, 1});
  while (!pending.empty()) {
    View view = pending.pop_back_val();
    for (OpOperand &use : view.buffer.getUses())
      if (failed(visit(use, view)))
        obstacle = use.getOwner();
  }
}

double LayoutUses::countRuns(Operation *op, const View &view) const {
  double runs = view.calls;
  for (; !isa<func::FuncOp>(op); op = op->getParentOp())
    runs *= countEvaluations(op, size);
  return runs;
}

/// A fold may choose to run along the contiguous axis, and to join short lines
/// if the order of its terms cannot matter.
bool LayoutUses::followsLines(Operation *kernel) const {
  auto fold = dyn_cast_if_present<FoldOp>(kernel);
  return fold && (hasLongLines || (hasLines && !fold.getLanes() &&
                                   fold.getReducedLoops().size() > 1));
}

void LayoutUses::addAccess(Operation *op, const View &view) {
  Operation *parent = op->getParentOp();
  while (parent && !isa<KernelOpInterface, linalg::LinalgOp>(parent))
    parent = parent->getParentOp();
  double cost = view.accessCost * countRuns(op, view);
  if (isIndexedAlong(op, contiguousAxis))
    cost *= kCacheMiss;
  else if (isNarrow && !followsLines(parent))
    cost *= kNarrowAccess;
  double &known = costs[parent ? parent : op];
  known = std::max(known, cost);
}

double LayoutUses::getCost() const {
  return llvm::sum_of(llvm::make_second_range(costs), 0.0) / size;
}

LogicalResult LayoutUses::visit(OpOperand &use, const View &view) {
  Operation *op = use.getOwner();
  auto store = dyn_cast<memref::StoreOp>(op);
  if (isa<memref::LoadOp, ScatterOp>(op) ||
      (store && &use == &store.getMemrefMutable())) {
    addAccess(op, view);
    return success();
  }
  if (isStaticBufferReshape(op)) {
    pending.push_back({op->getResult(0),
                       mergesAxes(op) ? kDividedAccess : view.accessCost,
                       view.calls});
    return success();
  }
  // Only the ops above have a position that can be moved through a reshape.
  if (isStaticBufferReshape(view.buffer.getDefiningOp()))
    return failure();

  if (isa<memref::DimOp>(op) || givesOnlyShape(op) || isUnreadInput(use))
    return success();
  if (isa<KernelOpInterface, linalg::LinalgOp, memref::CopyOp>(op)) {
    addAccess(op, view);
    return success();
  }
  if (isa<GuardOp, memref::CastOp, memref::SubViewOp>(op)) {
    auto type = dyn_cast<MemRefType>(op->getResult(0).getType());
    if (!type || (isa<memref::CastOp>(op) && !type.getLayout().isIdentity()))
      return failure();
    pending.push_back({op->getResult(0), view.accessCost, view.calls});
    return success();
  }
  if (auto call = dyn_cast<func::CallOp>(op)) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (!callee || callee.isExternal())
      return failure();
    Value argument = callee.getArgument(use.getOperandNumber());
    if (seenArguments.insert(argument).second)
      pending.push_back({argument, view.accessCost, countRuns(op, view)});
    return success();
  }

  Value whole = skipOps<GuardOp, memref::CastOp>(view.buffer);
  if (!isa<func::ReturnOp>(op) || op->getParentOp() != function ||
      !mayBeReturned || !isa<BlockArgument>(whole))
    return failure();
  isReturned = true;
  return success();
}

std::optional<CopyReport> iu::findLayoutCopy(BlockArgument argument,
                                             StridedLayoutAttr layout,
                                             SymbolTable &symbols) {
  LayoutUses uses(argument, layout, symbols);
  // An argument that is returned is also copied back. The half stands for the
  // contiguous accesses that remain.
  if (!uses.obstacle && uses.getCost() < (uses.isReturned ? 2.5 : 1.5))
    return std::nullopt;

  auto type = cast<MemRefType>(argument.getType());
  return CopyReport{
      argument.getLoc(),
      RankedTensorType::get(type.getShape(), type.getElementType()),
      getStaticBytes(argument),
      uses.obstacle ? "it is strided, and an op needs it in row-major order"
                    : "it is strided, and is used often enough to repay that",
      uses.obstacle ? uses.obstacle->getLoc() : argument.getLoc(),
      std::nullopt};
}
