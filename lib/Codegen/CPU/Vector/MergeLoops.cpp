//===- MergeLoops.cpp - Collapsing the innermost loops of a kernel --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Turns `x[i, j]` over (n, 3) into `collapse_shape(x)[k]` over (3n), if every
// access is contiguous in that way. Short rows then fill whole vectors.
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/CPU/Kernels.h"
#include "IR/Values.h"
#include "Workarounds/UpstreamOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
/// A load, or the `iu.combine` of a scatter.
struct MemoryAccess {
  OpOperand *buffer;
  MutableOperandRange position;
};
} // namespace

static std::optional<MemoryAccess> getAccess(Operation *op) {
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return MemoryAccess{&load.getMemrefMutable(), load.getIndicesMutable()};
  if (auto combine = dyn_cast<CombineOp>(op))
    return MemoryAccess{&combine.getParentOp().getDestMutable(),
                        combine.getPositionMutable()};
  return std::nullopt;
}

/// Returns the accesses that use `outer` and `inner`, if each walks whole rows
/// of `length` with them and they have no other use.
static std::optional<SmallVector<MemoryAccess>>
findRowWalks(Operation *kernel, Value outer, Value inner, int64_t length) {
  SmallVector<MemoryAccess> accesses;
  for (Operation *user : inner.getUsers()) {
    std::optional<MemoryAccess> access = getAccess(user);
    if (!access)
      return std::nullopt;
    Value buffer = access->buffer->get();
    OperandRange position = access->position;
    auto type = cast<MemRefType>(buffer.getType());
    if (position.size() < 2 || position.back() != inner ||
        position.drop_back().back() != outer ||
        type.getShape().back() != length ||
        !type.areTrailingDimsContiguous(2) ||
        kernel->isAncestor(buffer.getParentRegion()->getParentOp()) ||
        llvm::count(user->getOperands(), inner) != 1)
      return std::nullopt;
    accesses.push_back(*access);
  }
  if (!outer.hasNUses(accesses.size()))
    return std::nullopt;
  return accesses;
}

static Value mergeLastAxes(IndexBuilder &b, Value buffer) {
  int64_t rank = cast<MemRefType>(buffer.getType()).getRank();
  SmallVector<ReassociationIndices> groups;
  for (int64_t axis : llvm::seq(rank - 1))
    groups.push_back({axis});
  groups.back().push_back(rank - 1);
  return collapseBuffer(b, buffer, groups);
}

static bool areLastLoopsAlike(KernelOpInterface op) {
  int64_t last = op.getExtents().size() - 1;
  if (isa<FoldOp>(*op))
    return op.getReducedLoops().take_back(2).equals({last - 1, last});
  return !op.getOrderedLoop() &&
         llvm::is_contained(op.getIndexLoops(), last) ==
             llvm::is_contained(op.getIndexLoops(), last - 1);
}

static LogicalResult mergeLastLoops(Operation *kernel,
                                    MutableOperandRange &extents) {
  size_t rank = extents.size();
  if (rank < 2)
    return failure();
  Block &body = kernel->getRegion(0).front();
  std::optional<int64_t> length = getConstantIntValue(extents[rank - 1].get());
  if (length.value_or(0) == 0 ||
      !areLastLoopsAlike(cast<KernelOpInterface>(kernel)))
    return failure();
  auto accesses = findRowWalks(kernel, body.getArgument(rank - 2),
                               body.getArgument(rank - 1), *length);
  if (!accesses)
    return failure();

  IndexBuilder b(kernel);
  DenseMap<Value, Value> merged;
  for (MemoryAccess &access : *accesses) {
    Value &view = merged[access.buffer->get()];
    if (!view)
      view = mergeLastAxes(b, access.buffer->get());
    access.buffer->set(view);
    access.position.erase(access.position.size() - 1);
  }
  body.eraseArgument(rank - 1);
  extents[rank - 2].set(b.mul(extents[rank - 2].get(), *length));
  extents.erase(rank - 1);
  if (auto fold = dyn_cast<FoldOp>(kernel))
    fold.setReducedLoops(fold.getReducedLoops().drop_back());
  if (auto scatter = dyn_cast<ScatterOp>(kernel)) {
    SmallVector<int64_t> indexLoops(scatter.getIndexLoops());
    llvm::erase(indexLoops, rank - 1);
    scatter.setIndexLoops(indexLoops);
  }
  return success();
}

void iu::mergeLoops(Operation *kernel, MutableOperandRange extents) {
  while (succeeded(mergeLastLoops(kernel, extents))) {
  }
}
