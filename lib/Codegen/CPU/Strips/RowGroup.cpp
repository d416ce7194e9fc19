//===- RowGroup.cpp - Kernels that can run row by row together ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Strips/RowGroup.h"

#include "Builders/ReductionBody.h"
#include "IR/Values.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

/// Bounds the time to compile, and how much longer a buffer may live.
static constexpr size_t kMaxKernels = 16;

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

/// Looks through views that keep each element at its offset.
static Value skipReshapes(Value buffer) {
  auto isPlain = [](Type type) {
    auto ranked = dyn_cast<MemRefType>(type);
    return ranked && ranked.getLayout().isIdentity();
  };
  for (Operation *op = buffer.getDefiningOp();
       isa_and_present<GuardOp, memref::CastOp, memref::CollapseShapeOp,
                       memref::ExpandShapeOp>(op) &&
       isPlain(buffer.getType()) && isPlain(op->getOperand(0).getType());
       op = buffer.getDefiningOp())
    buffer = op->getOperand(0);
  return buffer;
}

/// Counts the first coordinates of `position` that are those of the loops.
static size_t countOwnCoordinates(KernelOpInterface kernel,
                                  ValueRange position) {
  size_t depth = 0;
  for (auto [x, loop] :
       llvm::zip(position, kernel->getRegion(0).getArguments())) {
    if (skipOps<GuardOp>(x) != loop)
      break;
    ++depth;
  }
  return depth;
}

static size_t getWrittenDepth(KernelOpInterface kernel) {
  if (std::optional<ValueRange> position = kernel.getWrittenPosition();
      isa<ScatterOp>(*kernel))
    return std::min<size_t>(countOwnCoordinates(kernel, *position),
                            kernel.getOrderedLoop().value_or(SIZE_MAX));
  ArrayRef<int64_t> reduced = kernel.getReducedLoops();
  size_t numKept = kernel.getExtents().size() - reduced.size();
  // A product needs all its columns at once.
  if (isa<ContractOp>(*kernel) && numKept != 0)
    --numKept;
  return reduced.empty() ? 0 : std::min<size_t>(reduced.front(), numKept);
}

/// Returns the elements of a row of `depth` axes, if that is static.
static StaticCount countRowElements(MemRefType type, size_t depth) {
  ArrayRef<int64_t> row = type.getShape().drop_front(depth);
  if (!ShapedType::isStaticShape(row))
    return std::nullopt;
  return ShapedType::getNumElements(row);
}

/// Counts the first axes along which two reshapes of a buffer step alike.
static size_t countCommonAxes(MemRefType lhs, MemRefType rhs) {
  size_t depth = 0;
  while (int64_t(depth) < std::min(lhs.getRank(), rhs.getRank()) &&
         countRowElements(lhs, depth + 1) &&
         countRowElements(lhs, depth + 1) == countRowElements(rhs, depth + 1))
    ++depth;
  return depth;
}

bool RowGroup::mayAlias(Value lhs, Value rhs) const {
  BufferViewFlowAnalysis::ValueSetT sources = flow->resolveReverse(lhs);
  return llvm::any_of(flow->resolveReverse(rhs),
                      [&](Value source) { return sources.contains(source); });
}

LogicalResult RowGroup::addAccesses(KernelOpInterface kernel) {
  auto addAccess = [&](Value buffer, size_t depth, bool isWrite) {
    accesses.push_back({kernel, cast<TypedValue<MemRefType>>(buffer),
                        skipReshapes(buffer), depth, isWrite});
  };
  addAccess(kernel->getOperand(0), getWrittenDepth(kernel), /*isWrite=*/true);
  WalkResult result = kernel->getRegion(0).walk([&](Operation *op) {
    if (auto load = dyn_cast<memref::LoadOp>(op))
      addAccess(load.getMemRef(),
                countOwnCoordinates(kernel, load.getIndices()),
                /*isWrite=*/false);
    else if (!op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
             !isMemoryEffectFree(op))
      return WalkResult::interrupt();
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

//===----------------------------------------------------------------------===//
// Growing a group
//===----------------------------------------------------------------------===//

LogicalResult RowGroup::add(KernelOpInterface kernel) {
  ValueRange extents = kernel.getExtents();
  if (kernels.size() == kMaxKernels || kernel->getNumResults() != 0 ||
      (!isa<ScatterOp>(*kernel) && !isReductionKernel(kernel)) ||
      extents.empty() || getStaticProduct(extents.drop_front()) < 1)
    return failure();
  RowGroup grown = *this;
  grown.kernels.push_back(kernel);
  if (failed(grown.addAccesses(kernel)))
    return failure();

  ArrayRef<Access> own = ArrayRef(grown.accesses).drop_front(accesses.size());
  size_t &depth = grown.maxDepth;
  ValueRange first = grown.kernels.front().getExtents();
  depth = std::min({depth, extents.size(), first.size()});
  for (size_t loop = 0; loop < depth; ++loop)
    if (!areEqual(extents[loop], first[loop]))
      depth = loop;
  bool sharesRows = false;
  for (const Access &access : own) {
    for (const Access &other : grown.accesses) {
      size_t shared = access.base != other.base
                          ? 0
                          : std::min({access.depth, other.depth,
                                      countCommonAxes(access.buffer.getType(),
                                                      other.buffer.getType())});
      sharesRows |= shared != 0 && other.kernel != kernel;
      if ((access.isWrite || other.isWrite) &&
          mayAlias(access.buffer, other.buffer))
        depth = std::min(depth, shared);
    }
  }

  // A kernel that has nothing in common with the others joins only if it is
  // small, so that it does not keep them apart.
  constexpr int64_t kSmallRow = 16;
  bool isSmall =
      getStaticProduct(extents.drop_front(std::max<size_t>(depth, 1))) <
      kSmallRow;
  if (!(kernels.empty() || sharesRows || isSmall) || !grown.findStrip())
    return failure();
  *this = std::move(grown);
  return success();
}

bool RowGroup::canMovePast(Operation *op) const {
  // A failure discards what the kernels would have written, or finds a donated
  // argument as it was.
  if (isa<CheckOp, memref::AllocOp>(op))
    return true;
  auto isHarmless = [&](const MemoryEffects::EffectInstance &effect) {
    return isa<MemoryEffects::Read>(effect.getEffect()) && effect.getValue() &&
           llvm::none_of(accesses, [&](const Access &access) {
             return access.isWrite &&
                    mayAlias(access.buffer, effect.getValue());
           });
  };
  auto effects = getEffectsRecursively(op);
  return effects && llvm::all_of(*effects, isHarmless);
}

//===----------------------------------------------------------------------===//
// The size of a strip
//===----------------------------------------------------------------------===//

/// Takes the fewest loops whose rows are short enough.
std::optional<RowGroup::Strip> RowGroup::findStrip() const {
  for (size_t depth = 1; depth <= maxDepth; ++depth) {
    DenseSet<Value> counted;
    double rowBytes = 1;
    int64_t minRows = target->minStripRows;
    for (const Access &access : accesses) {
      if (access.depth < depth)
        continue;
      MemRefType type = access.buffer.getType();
      StaticCount elements = countRowElements(type, depth);
      if (elements < 1)
        return std::nullopt;
      if (counted.insert(access.base).second)
        rowBytes += double(*elements) * double(getElementBytes(access.buffer));
      if (!access.isWrite || !isa<ContractOp>(access.kernel))
        continue;
      // With few rows, tasks would have shared the columns of a product.
      if (type.isDynamicDim(0))
        return std::nullopt;
      minRows = std::max(minRows, target->minProductStripRows /
                                      (*elements / type.getShape().back()));
    }
    auto rows = int64_t(double(target->stripBytes) / rowBytes);
    if (rows < minRows)
      continue;
    // This is whole tiles of any product, and whole vectors.
    constexpr int64_t kUnit = 48;
    return Strip{depth, rows > kUnit ? rows - (rows % kUnit) : rows};
  }
  return std::nullopt;
}

std::optional<RowGroup::Strip> RowGroup::plan() const {
  if (llvm::none_of(kernels, isReductionKernel))
    return std::nullopt;
  std::optional<Strip> strip = findStrip();
  auto isWorthKeeping = [&](const Access &access) {
    auto isLater = [&](const Access &other) {
      return other.base == access.base && other.depth >= strip->depth &&
             access.kernel->isBeforeInBlock(other.kernel);
    };
    return access.depth >= strip->depth && llvm::any_of(accesses, isLater) &&
           countRowElements(access.buffer.getType(), strip->depth) >=
               target->minStripRowElements &&
           getStaticSize(access.buffer).value_or(INT64_MAX) >
               target->minStrippedBytes / getElementBytes(access.buffer);
  };
  return llvm::any_of(accesses, isWorthKeeping) ? strip : std::nullopt;
}
