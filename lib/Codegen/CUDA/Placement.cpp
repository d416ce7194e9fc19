//===- Placement.cpp - What runs on the host, and what on the device ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Placement.h"

#include "IR/Values.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

//===----------------------------------------------------------------------===//
// Kinds of op
//===----------------------------------------------------------------------===//

bool cuda::isKernel(Operation *op) {
  return isa<KernelOpInterface, linalg::LinalgOp>(op);
}

StringRef cuda::findSerialReason(Operation *kernel) {
  auto isNested = [&](Operation *op) { return op != kernel && isKernel(op); };
  if (isa<linalg::LinalgOp, ScatterOp>(kernel) && containsOp(kernel, isNested))
    return "its body holds another kernel";
  if (auto scatter = dyn_cast<ScatterOp>(kernel)) {
    if (scatter.getOrderedLoop())
      return "it reads what later iterations overwrite";
    if (!onlyReads(scatter.getCombineOp().getBody()))
      return "its body has side effects";
  }
  auto dense = dyn_cast<linalg::LinalgOp>(kernel);
  if (!dense)
    return "";
  if (!onlyReads(kernel->getRegion(0)))
    return "its body has side effects";
  SmallVector<AffineMap> maps = dense.getIndexingMapsArray();
  if (dense.getNumDpsInits() == 0 || !maps.back().isProjectedPermutation() ||
      !llvm::all_equal(ArrayRef(maps).take_back(dense.getNumDpsInits())))
    return "its results cannot be divided among threads";
  return "";
}

static bool touchesMemory(Operation *op) {
  return isKernel(op) || isa<memref::LoadOp, memref::StoreOp>(op);
}

/// Returns whether a kernel can run `op`, apart from its nested ops.
static bool runsOnDevice(Operation *op) {
  // The shape of an unranked buffer lies on the host's stack.
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedMemRefType>) ||
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<UnrankedMemRefType>))
    return false;
  if (touchesMemory(op) ||
      isa<CheckOp, scf::ForOp, scf::IfOp, scf::IndexSwitchOp, scf::WhileOp>(op))
    return true;
  if (isa<func::CallOp>(op))
    return hasNoEffects(op) && llvm::none_of(op->getOperands(), isBuffer) &&
           llvm::none_of(op->getResults(), isBuffer);
  return op->hasTrait<OpTrait::IsTerminator>() ||
         (isMemoryEffectFree(op) && op->getNumRegions() == 0);
}

/// Returns the first op, from `op` inward, that a kernel cannot run.
static Operation *findHostOnly(Operation *op) {
  Operation *found = nullptr;
  op->walk<WalkOrder::PreOrder>([&](Operation *nested) {
    found = runsOnDevice(nested) ? nullptr : nested;
    return found ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found;
}

/// Reports an op that would dereference a device pointer on the host.
static LogicalResult verifyOnHost(Operation *op) {
  bool isForeign = isa<memref::AllocaOp, memref::ReshapeOp>(op);
  if (auto call = dyn_cast<CallOpInterface>(op)) {
    auto callee = dyn_cast_if_present<func::FuncOp>(call.resolveCallable());
    isForeign = callee && callee.isExternal() &&
                (llvm::any_of(op->getOperands(), isBuffer) ||
                 llvm::any_of(op->getResults(), isBuffer));
  } else if (op->getNumRegions() == 0 && !isa<memref::DeallocOp>(op)) {
    isForeign |=
        !isMemoryEffectFree(op) && llvm::any_of(op->getOperands(), isBuffer);
  }
  if (isForeign)
    return op->emitOpError("cannot be compiled for CUDA, where tensors lie on "
                           "the device");
  return success();
}

//===----------------------------------------------------------------------===//
// Amounts of work
//===----------------------------------------------------------------------===//

namespace {
/// An extent of a kernel's loop: a value, or an axis of a buffer.
struct Extent {
  Value value;
  std::optional<int64_t> axis;
  /// Whether, in a block, the loop is sequential.
  bool isSerial;
};
} // namespace

static SmallVector<Extent> getExtents(Operation *kernel) {
  SmallVector<Extent> extents;
  if (auto dense = dyn_cast<linalg::LinalgOp>(kernel)) {
    for (auto [loop, kind] : llvm::enumerate(dense.getIteratorTypesArray())) {
      Value operand;
      unsigned axis = 0;
      (void)dense.mapIterationSpaceDimToOperandDim(loop, operand, axis);
      extents.push_back(
          {operand, axis, kind == utils::IteratorType::reduction});
    }
    return extents;
  }

  auto op = cast<KernelOpInterface>(kernel);
  for (auto [loop, value] : llvm::enumerate(op.getExtents())) {
    bool isSerial = isa<CompactOp, ReduceOp>(kernel) ||
                    llvm::is_contained(op.getReducedLoops(), loop) ||
                    (llvm::is_contained(op.getIndexLoops(), loop) &&
                     !bitEnumContainsAny(op.getFlags(), Flags::Unique));
    auto dim = value.getDefiningOp<memref::DimOp>();
    if (dim && isa<MemRefType>(dim.getSource().getType()) &&
        dim.getConstantIndex())
      extents.push_back({dim.getSource(), dim.getConstantIndex(), isSerial});
    else
      extents.push_back({value, std::nullopt, isSerial});
  }
  return extents;
}

static std::optional<int64_t> getStaticValue(const Extent &extent) {
  if (!extent.axis)
    return getConstantIntValue(extent.value);
  int64_t size =
      cast<ShapedType>(extent.value.getType()).getDimSize(*extent.axis);
  return ShapedType::isStatic(size) ? std::optional(size) : std::nullopt;
}

/// Builds, before `op`, whether each kernel in it is small enough for a block.
/// This is false if an extent is not known there.
static Value buildIsSmall(Operation *op, const TargetInfo &target) {
  IndexBuilder b(op);
  Value isSmall = b.boolean(true);
  op->walk([&](Operation *kernel) {
    if (!isKernel(kernel) || isSerial(kernel))
      return;
    // A body with a loop, such as a binary search, takes many turns.
    constexpr int64_t kTurns = 16;
    Value steps = b.index(1);
    Value points = b.index(
        containsOp(kernel, llvm::IsaPred<LoopLikeOpInterface>) ? kTurns : 1);
    for (const Extent &extent : getExtents(kernel)) {
      Value size = extent.value;
      if (std::optional<int64_t> known = getStaticValue(extent))
        size = b.index(*known);
      else if (op->isAncestor(size.getParentBlock()->getParentOp()))
        size = b.index(INT32_MAX);
      else if (extent.axis)
        size = b.getSize(size, *extent.axis);
      // The clamps keep the products from overflowing.
      size = b.min(size, INT32_MAX);
      points = b.min(b.mul(points, size), INT32_MAX);
      if (extent.isSerial)
        steps = b.min(b.mul(steps, size), INT32_MAX);
    }
    Value fits = b.le(points, target.maxBlockPoints);
    isSmall = b.all({isSmall, fits, b.le(steps, target.maxThreadSteps)});
  });
  return isSmall;
}

int64_t cuda::countThreads(ArrayRef<Operation *> ops,
                           const TargetInfo &target) {
  // Each thread takes a chunk of about four elements.
  constexpr int64_t kPerThread = 4, kUnknownExtent = 512;
  int64_t most = 1;
  for (Operation *op : ops) {
    // A serial kernel may fail a check, which would end only its own thread.
    if (containsOp(op, isSerial))
      return 1;
    op->walk([&](Operation *kernel) {
      if (!isKernel(kernel))
        return;
      constexpr int64_t kEnough = kBlockThreads * kPerThread;
      int64_t points = 1, steps = 1;
      for (const Extent &extent : getExtents(kernel)) {
        int64_t size = getStaticValue(extent).value_or(kUnknownExtent);
        int64_t &total = extent.isSerial ? steps : points;
        total = std::min(total * std::min(size, kEnough), kEnough);
      }
      // Many steps take a whole team.
      most = std::max(most, steps > target.maxLoopedRows && steps > 1 ? kEnough
                                                                      : points);
    });
  }
  return most <= kPerThread
             ? 1
             : int64_t(llvm::alignTo(most / kPerThread, kWarpSize));
}

//===----------------------------------------------------------------------===//
// Placement
//===----------------------------------------------------------------------===//

/// Returns a copy of `loop` that runs in its place if `condition` holds.
static Operation *versionLoop(Operation *loop, Value condition) {
  IndexBuilder b(loop);
  auto branch = scf::IfOp::create(b, loop->getResultTypes(), condition);
  loop->replaceAllUsesWith(branch);
  Operation *copy = loop->clone();
  loop->remove();
  for (auto [region, op] :
       llvm::zip_equal(branch->getRegions(), std::array{copy, loop}))
    b.fillRegion(region, /*types=*/{}, [&, op = op](ValueRange) {
      scf::YieldOp::create(b, b.insert(op)->getResults());
    });
  return copy;
}

LogicalResult Placement::placeAccess(Operation *op) {
  Operation *hostOnly = findHostOnly(op);
  if (isKernel(op) && hostOnly)
    return hostOnly->emitOpError("cannot run on the GPU, as part of '")
           << op->getName() << "'";

  if (!hostOnly && !op->hasTrait<OpTrait::IsTerminator>() &&
      llvm::none_of(op->getResults(), isBuffer)) {
    if (!containsOp(op, touchesMemory)) {
      scalars.insert(op);
      return success();
    }
    Value isSmall = buildIsSmall(op, target);
    if (isKnownTrue(isSmall) || isKernel(op)) {
      places[op] =
          isKnownTrue(isSmall) || isSerial(op) ? Place::Block : Place::Grid;
      return success();
    }
    if (isa<LoopLikeOpInterface>(op) && !isZeroInteger(isSmall)) {
      places[versionLoop(op, isSmall)] = Place::Block;
      versionBranches.insert(op->getParentOp());
    }
  }

  if (failed(verifyOnHost(op)))
    return failure();
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (failed(placeAccesses(block)))
        return failure();
  return success();
}

LogicalResult Placement::placeAccesses(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block))
    if (failed(placeAccess(&op)))
      return failure();
  return success();
}

bool Placement::isInVersionedLoop(Operation *op) const {
  while (op && !versionBranches.contains(op))
    op = op->getParentOp();
  return op != nullptr;
}

void Placement::needOnHost(ValueRange values) {
  SmallVector<Value> pending = values;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (neededOnHost.insert(value).second && scalars.contains(op) &&
        places.try_emplace(op, Place::Host).second)
      pending.append(getInputs(op));
  }
}

void Placement::placeScalars() {
  auto isOnDevice = [&](Value value) {
    return get(value.getDefiningOp()) != Place::Host && !isFetched(value);
  };
  for (Operation *op : scalars)
    places.try_emplace(op, llvm::any_of(getInputs(op), isOnDevice)
                               ? Place::Block
                               : Place::Host);
}

FailureOr<Placement> Placement::compute(func::FuncOp function,
                                        const TargetInfo &target) {
  Placement placement(target);
  for (Block &block : function.getBody())
    if (failed(placement.placeAccesses(block)))
      return failure();

  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (placement.scalars.contains(op) || placement.get(op) == Place::Block)
      return WalkResult::skip();
    // Of a kernel's inputs, the host needs only the operands.
    placement.needOnHost(op->getOperands());
    return isKernel(op) ? WalkResult::skip() : WalkResult::advance();
  });
  placement.placeScalars();
  return placement;
}
