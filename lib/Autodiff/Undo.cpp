//===- Undo.cpp - Recovers older versions of a tensor ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Undo.h"

#include "Analysis/IndexAnalysis.h"
#include "Autodiff/Snapshots.h"
#include "Transforms/Common/Access.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

bool iu::isReshape(Operation *op) {
  return isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
             tensor::ReshapeOp>(op) &&
         isa<RankedTensorType>(op->getOperand(0).getType()) &&
         isa<RankedTensorType>(op->getResult(0).getType());
}

/// Returns the versions that lead to what `block` yields for `result`.
static SmallVector<Value> getYieldedVersions(Block &block, OpResult result) {
  return getVersions(block.back().getOperand(result.getResultNumber()), block);
}

/// Returns the tensor from which both sides of `branch` derive `version`, or
/// null. One side may instead yield a new tensor, or one from an outer region.
static Value getPrevious(scf::IfOp branch, OpResult version) {
  Value first = getYieldedVersions(*branch.thenBlock(), version).back();
  Value second = getYieldedVersions(*branch.elseBlock(), version).back();
  if (first == second)
    return first;
  auto isNew = [&](Value x) {
    return x.getParentBlock()->getParentOp() == branch;
  };
  for (auto [kept, other] : {std::pair(first, second), {second, first}})
    if (!isNew(kept) && isElementType(getElementTypeOrSelf(kept)) &&
        (isNew(other) ||
         other.getParentRegion()->isProperAncestor(kept.getParentRegion())))
      return kept;
  return nullptr;
}

/// Returns the version before `version`, or null if `version` starts a chain.
static Value getPrevious(OpResult version) {
  Operation *op = version.getOwner();
  if (Value tensor = getUpdatedTensor(op))
    return isElementType(getElementTypeOrSelf(tensor)) ? tensor : nullptr;
  if (isReshape(op))
    return op->getOperand(0);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return getPrevious(branch, version);
  std::optional<Loop> loop = Loop::match(op);
  unsigned carry = version.getResultNumber();
  if (loop && getYieldedVersions(loop->getBody(), version).back() ==
                  loop->getArguments()[carry])
    return loop->getInits()[carry];
  return nullptr;
}

SmallVector<Value> iu::getVersions(Value newest, Block &block) {
  SmallVector<Value> versions;
  for (Value version = newest; version;) {
    versions.push_back(version);
    auto result = dyn_cast<OpResult>(version);
    version = result && result.getParentBlock() == &block ? getPrevious(result)
                                                          : nullptr;
  }
  return versions;
}

Block *iu::getReplacingSide(Value version) {
  auto branch = version.getDefiningOp<scf::IfOp>();
  if (!branch)
    return nullptr;
  auto result = cast<OpResult>(version);
  Value previous = getPrevious(branch, result);
  for (Block *side : {branch.thenBlock(), branch.elseBlock()})
    if (getYieldedVersions(*side, result).back() != previous)
      return side;
  return nullptr;
}

/// Returns how many elements are known to be overwritten between `versions`.
static uint64_t countOverwritten(ArrayRef<Value> versions) {
  uint64_t total = 0;
  for (Value version : versions.drop_back()) {
    Operation *op = version.getDefiningOp();
    uint64_t count = 0;
    if (std::optional<Loop> loop = Loop::match(op)) {
      count = llvm::SaturatingMultiply<uint64_t>(
          loop->getKnownTripCount(),
          countOverwritten(
              getYieldedVersions(loop->getBody(), cast<OpResult>(version))));
    } else if (getUpdatedTensor(op)) {
      auto indexed = dyn_cast<IndexedOpInterface>(op);
      SmallVector<int64_t> shape(
          indexed ? ArrayRef(IndexAnalysis(indexed).getLayout().shape)
                  : getStaticShape(op->getOperand(0)));
      if (ShapedType::isStaticShape(shape))
        count = ShapedType::getNumElements(shape);
    }
    total = llvm::SaturatingAdd(total, count);
  }
  return total;
}

bool iu::overwritesLargePart(ArrayRef<Value> versions) {
  constexpr uint64_t kFraction = 4;
  auto type = cast<ShapedType>(versions.front().getType());
  return type.hasStaticShape() &&
         countOverwritten(versions) > type.getNumElements() / kFraction;
}

Value iu::buildUndo(TensorBuilder &b, Value version, Value elements,
                    SmallVectorImpl<Reversal> &reversals) {
  Operation *op = version.getDefiningOp();
  b.setLoc(op->getLoc());
  if (Value tensor = getUpdatedTensor(op)) {
    TensorBuilder forward(op);
    Access access = Access::get(forward, op);
    return access.set(b, elements, access.read(forward, tensor));
  }
  if (isReshape(op))
    return b.reshapeLike(elements, op->getOperand(0));

  auto undoBlock = [&](Block &block, Value restored) {
    SmallVector<Value> versions =
        getYieldedVersions(block, cast<OpResult>(version));
    for (Value step : ArrayRef(versions).drop_back())
      restored = buildUndo(b, step, restored, reversals);
    reversals.push_back({&block, b.getInsertionBlock()});
    return restored;
  };
  if (std::optional<Loop> loop = Loop::match(op))
    return buildReverseLoop(b, elements,
                            [&](ValueRange carried) -> SmallVector<Value> {
                              return {undoBlock(loop->getBody(), carried[0])};
                            })
        .front();
  auto branch = cast<scf::IfOp>(op);
  Value previous = getPrevious(branch, cast<OpResult>(version));
  Block *replacing = getReplacingSide(version);
  auto undoSide = [&](Block &block) -> SmallVector<Value> {
    if (&block != replacing)
      return {undoBlock(block, elements)};
    reversals.push_back({&block, b.getInsertionBlock()});
    TensorBuilder forward(&block.front());
    return {buildSnapshot(forward, previous)};
  };
  return buildReverseBranch(b, branch, undoSide).front();
}
