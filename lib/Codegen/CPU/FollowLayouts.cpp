//===- FollowLayouts.cpp - Accesses in the order of memory ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The emitters take the last axis of a buffer to be the contiguous one. For a
// buffer of another layout, a kernel gets a view of which that is true:
//
//   x[i, j]  with strides [1, ?]  becomes  view[j, i]     with [?, 1]
//   x[i, j]  with strides [1, 0]  becomes  view[i]        with [1]
//   x[i, j]  with strides [?, ?]  becomes  view[i, j, 0]  with [?, ?, 1]
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/CPU/Kernels.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
struct OrderedView {
  OrderedView(IndexBuilder &b, TypedValue<MemRefType> buffer);

  /// Makes an access of the buffer one of the view.
  void redirect(OpOperand &buffer, MutableOperandRange &position) const;

  Value view;
  /// The buffer's axis for each axis of the view.
  SmallVector<unsigned> axes;
  /// If no axis has a stride of 1, the coordinate on a new last axis that does.
  Value zero;
};
} // namespace

OrderedView::OrderedView(IndexBuilder &b, TypedValue<MemRefType> buffer) {
  SmallVector<int64_t> known = buffer.getType().getStridesAndOffset().first;
  SmallVector<unsigned> contiguous;
  for (auto [axis, stride] : llvm::enumerate(known))
    if (stride != 0)
      (stride == 1 ? contiguous : axes).push_back(axis);
  axes.append(contiguous);

  auto source = memref::ExtractStridedMetadataOp::create(b, buffer);
  SmallVector<OpFoldResult> sizes, strides;
  for (unsigned axis : axes) {
    sizes.push_back(source.getConstifiedMixedSizes()[axis]);
    strides.push_back(source.getConstifiedMixedStrides()[axis]);
  }
  if (contiguous.empty()) {
    zero = b.index(0);
    sizes.push_back(b.getIndexAttr(1));
    strides.push_back(b.getIndexAttr(1));
  }
  view = memref::ReinterpretCastOp::create(
      b, buffer, source.getConstifiedMixedOffset(), sizes, strides);
}

void OrderedView::redirect(OpOperand &buffer,
                           MutableOperandRange &position) const {
  SmallVector<Value> ordered = llvm::map_to_vector(
      axes, [&](unsigned axis) { return position[axis].get(); });
  if (zero)
    ordered.push_back(zero);
  buffer.set(view);
  position.assign(ordered);
}

static bool needsView(MemRefType type) {
  auto layout = dyn_cast<StridedLayoutAttr>(type.getLayout());
  return layout && (!type.isLastDimUnitStride() ||
                    llvm::is_contained(layout.getStrides(), 0));
}

/// Returns the argument of `kernel` that `coordinate` is, unless its loop is
/// too short to be worth running innermost.
static BlockArgument getLongLoop(KernelOpInterface kernel, Value coordinate) {
  auto counter = dyn_cast<BlockArgument>(coordinate);
  if (!counter || counter.getOwner()->getParentOp() != kernel)
    return nullptr;
  Value extent = kernel.getExtents()[counter.getArgNumber()];
  return cpu::fillsVectors(getConstantIntValue(extent)) ? counter : nullptr;
}

/// Makes innermost the window loop that the coordinate `last` follows.
static void walkInOrder(ScatterOp op, Value last) {
  Block &body = op.getBody().front();
  if (auto sum = last.getDefiningOp<arith::AddIOp>())
    last = sum.getLhs().getParentBlock() == &body ? sum.getLhs() : sum.getRhs();
  auto counter = getLongLoop(op, last);
  if (!counter || op.getOrderedLoop() ||
      llvm::is_contained(op.getIndexLoops(), counter.getArgNumber()))
    return;

  unsigned loop = counter.getArgNumber();
  counter.replaceAllUsesWith(
      body.addArgument(counter.getType(), counter.getLoc()));
  body.eraseArgument(loop);
  Value extent = op.getExtents()[loop];
  op.getExtentsMutable().erase(loop);
  op.getExtentsMutable().append(extent);
  op.setIndexLoops(llvm::map_to_vector(
      op.getIndexLoops(), [&](int64_t own) { return own - (own > loop); }));
}

/// Makes the reduced loop of `counter` change places with the last one.
static void swapWithLast(FoldOp op, BlockArgument counter) {
  BlockArgument last = op.getBody().getArgument(op.getReducedLoops().back());
  auto uses = llvm::to_vector(llvm::make_pointer_range(last.getUses()));
  counter.replaceAllUsesWith(last);
  for (OpOperand *use : uses)
    use->set(counter);
  SmallVector<Value> extents = op.getExtents();
  std::swap(extents[counter.getArgNumber()], extents[last.getArgNumber()]);
  op.getExtentsMutable().assign(extents);
}

/// Makes `coordinate` that of the last reduced loop, if it belongs to another,
/// and the terms may be merged in any order.
static void walkTermsInOrder(FoldOp op, Value coordinate) {
  auto counter = getLongLoop(op, coordinate);
  if (!op.getLanes() && counter &&
      llvm::is_contained(op.getReducedLoops().drop_back(),
                         counter.getArgNumber()))
    swapWithLast(op, counter);
}

/// Returns a view of `buffer` whose rows follow each other without a gap, and
/// adds the test that they do to `conditions`.
static Value closeGaps(IndexBuilder &b, Value buffer, int64_t length,
                       SmallVectorImpl<Value> &conditions) {
  auto source = memref::ExtractStridedMetadataOp::create(b, buffer);
  SmallVector<OpFoldResult> strides = source.getConstifiedMixedStrides();
  size_t axis = strides.size() - 2;
  conditions.push_back(b.eq(source.getStrides()[axis], length));
  strides[axis] = b.getIndexAttr(length);
  return memref::ReinterpretCastOp::create(
      b, buffer, source.getConstifiedMixedOffset(),
      source.getConstifiedMixedSizes(), strides);
}

std::optional<MergedFold> iu::mergeAdjacentRows(FoldOp op) {
  ArrayRef<int64_t> reduced = op.getReducedLoops();
  if (op.getLanes() || reduced.size() < 2)
    return std::nullopt;
  unsigned loop = reduced.drop_back().back();
  StaticCount length = getConstantIntValue(op.getExtents()[loop]);
  auto readsShortRows = [&](Operation *user) {
    auto load = dyn_cast<memref::LoadOp>(user);
    return load && load.getIndices().size() > 1 &&
           load.getIndices().back() == op.getBody().getArgument(loop) &&
           !load.getMemRefType().getLayout().isIdentity() &&
           !op->isAncestor(load.getMemRef().getParentRegion()->getParentOp());
  };
  Value counter = op.getBody().getArgument(loop);
  if (cpu::fillsVectors(length) || counter.use_empty() ||
      !llvm::all_of(counter.getUsers(), readsShortRows))
    return std::nullopt;

  IndexBuilder b(op);
  auto merged = cast<FoldOp>(b.clone(*op));
  b.setInsertionPoint(merged);
  SmallVector<Value> conditions;
  BlockArgument copy = merged.getBody().getArgument(loop);
  for (Operation *load : copy.getUsers())
    load->setOperand(0, closeGaps(b, load->getOperand(0), *length, conditions));
  swapWithLast(merged, copy);
  mergeLoops(merged, merged.getExtentsMutable());
  if (merged.getExtents().size() != op.getExtents().size())
    return MergedFold{merged, b.all(conditions)};
  merged.erase();
  return std::nullopt;
}

void iu::followLayouts(Operation *kernel) {
  IndexBuilder b(kernel);
  DenseMap<Value, OrderedView> views;
  auto follow = [&](OpOperand &use, MutableOperandRange position) {
    auto buffer = cast<TypedValue<MemRefType>>(use.get());
    if (!needsView(buffer.getType()) ||
        kernel->isAncestor(buffer.getParentRegion()->getParentOp()))
      return false;
    views.try_emplace(buffer, b, buffer).first->second.redirect(use, position);
    return true;
  };
  memref::LoadOp followed;
  kernel->walk([&](memref::LoadOp load) {
    if (follow(load.getMemrefMutable(), load.getIndicesMutable()))
      followed = load;
  });
  if (auto op = dyn_cast<FoldOp>(kernel); op && followed)
    walkTermsInOrder(op, followed.getIndices().back());
  auto op = dyn_cast<ScatterOp>(kernel);
  if (!op)
    return;
  CombineOp combine = op.getCombineOp();
  if (follow(op.getDestMutable(), combine.getPositionMutable()))
    walkInOrder(op, combine.getPosition().back());
}
