//===- StripMine.cpp - Running kernels a strip of rows at a time ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/ReductionBody.h"
#include "Codegen/CPU/Strips/RowGroup.h"
#include "Codegen/CPU/Threads/Tasks.h"
#include "Codegen/Common/Prepare.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::iu {
#define GEN_PASS_DEF_STRIPMINEPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using Kernels = ArrayRef<KernelOpInterface>;

//===----------------------------------------------------------------------===//
// One group
//===----------------------------------------------------------------------===//

/// Returns whether `kernels` write each element of `buffer` before they read
/// it. Otherwise it could carry values from one turn of a loop to the next.
static bool isOverwrittenFirst(Value buffer, Kernels kernels) {
  KernelOpInterface first = *llvm::find_if(kernels, [&](Operation *kernel) {
    return llvm::any_of(buffer.getUsers(), [&](Operation *user) {
      return kernel->isAncestor(user);
    });
  });
  Block *epilogue = first.getEpilogue();
  return epilogue && epilogue->getArgument(0).use_empty() &&
         first->getOperand(0) == buffer &&
         llvm::none_of(buffer.getUsers(), [&](Operation *user) {
           return first->isProperAncestor(user);
         });
}

/// Returns the allocations that nothing but `kernels` uses.
static SetVector<memref::AllocOp> findTemporaries(Kernels kernels) {
  auto isOwn = [&](Operation *user) {
    return isa<memref::DeallocOp>(user) ||
           llvm::any_of(kernels, [&](Operation *kernel) {
             return kernel == user ||
                    (isa<memref::LoadOp>(user) && kernel->isAncestor(user));
           });
  };
  SetVector<memref::AllocOp> temporaries;
  for (Operation *kernel : kernels) {
    auto alloc = kernel->getOperand(0).getDefiningOp<memref::AllocOp>();
    if (alloc && alloc.getType().getLayout().isIdentity() &&
        llvm::all_of(alloc->getUsers(), isOwn) &&
        (alloc->getBlock() == kernel->getBlock() ||
         isOverwrittenFirst(alloc, kernels)))
      temporaries.insert(alloc);
  }
  return temporaries;
}

/// Replaces `alloc` with room for one strip.
static Value shrink(IndexBuilder &b, memref::AllocOp alloc,
                    RowGroup::Strip strip) {
  SmallVector<int64_t> shape(alloc.getType().getShape());
  std::fill_n(shape.begin(), strip.depth, 1);
  shape[strip.depth - 1] = strip.rows;
  for (Operation *user : llvm::make_early_inc_range(alloc->getUsers()))
    if (isa<memref::DeallocOp>(user))
      user->erase();
  Value small = memref::AllocOp::create(
      b, MemRefType::get(shape, alloc.getType().getElementType()));
  IRRewriter(alloc).replaceOp(alloc, small);
  return small;
}

/// Moves `kernel` to the insertion point, and restricts it to the rows that
/// start at `first` and have the extents `sizes`. The `temporaries` hold those
/// rows alone.
static void restrictToStrip(IndexBuilder &b, KernelOpInterface kernel,
                            ValueRange first, ValueRange sizes,
                            ArrayRef<Value> temporaries) {
  kernel->moveBefore(b.getBlock(), b.getInsertionPoint());
  kernel->setOperands(/*start=*/1, sizes.size(), sizes);
  Block &body = kernel->getRegion(0).front();
  IndexBuilder inner(&body.front());
  for (auto [loop, offset] : llvm::zip(body.getArguments(), first)) {
    auto shifted = arith::AddIOp::create(inner, loop, offset);
    loop.replaceAllUsesExcept(shifted, shifted);
  }
  ValueRange inStrip = body.getArguments().take_front(first.size());
  kernel.walk([&](memref::LoadOp load) {
    if (llvm::is_contained(temporaries, load.getMemRef()))
      load.getIndicesMutable().slice(0, first.size()).assign(inStrip);
  });

  Value dest = kernel->getOperand(0);
  bool isTemporary = llvm::is_contained(temporaries, dest);
  if (auto scatter = dyn_cast<ScatterOp>(*kernel)) {
    if (isTemporary)
      for (auto [use, coordinate] :
           llvm::zip(scatter.getCombineOp().getPositionMutable(), inStrip))
        use.set(coordinate);
    return;
  }
  if (isTemporary)
    return;
  // The other kernels write at the coordinates of their loops.
  IndexBuilder outer(kernel);
  SmallVector<OpFoldResult> shape =
      memref::getMixedSizes(outer, outer.getLoc(), dest);
  SmallVector<OpFoldResult> offsets(shape.size(), outer.getIndexAttr(0)),
      strides(shape.size(), outer.getIndexAttr(1));
  llvm::copy(first, offsets.begin());
  llvm::copy(getAsOpFoldResult(sizes), shape.begin());
  kernel->setOperand(
      0, memref::SubViewOp::create(outer, dest, offsets, shape, strides));
}

static void stripMine(Kernels kernels, RowGroup::Strip strip,
                      const TargetInfo &target) {
  IndexBuilder b(kernels.back());
  b.setLoc(kernels.front()->getLoc());
  SmallVector<Value> space =
      KernelOpInterface(kernels.back()).getExtents().take_front(strip.depth);
  Value points = b.index(0), numRows = b.product(space);
  for (KernelOpInterface kernel : kernels)
    points = b.add(points, b.product(kernel.getExtents()));
  Value tasks = b.min(countTasks(b, points, target), b.max(numRows, 1));
  // An `affine.min` gives the extent of a strip a bound that others can find.
  AffineMap limit = AffineMap::get(
      1, 0, {b.getAffineDimExpr(0), b.getAffineConstantExpr(strip.rows)},
      b.getContext());

  forEachTask(b, tasks, [&](Value task) {
    auto temporaries = llvm::map_to_vector(
        findTemporaries(kernels),
        [&](memref::AllocOp alloc) { return shrink(b, alloc, strip); });
    auto visitRows = [&](PointRange rows, ValueRange outer, Value unused) {
      b.forLoop(rows.begin, rows.end, strip.rows, [&](Value row) {
        SmallVector<Value> sizes(outer.size(), b.index(1));
        sizes.push_back(
            affine::AffineMinOp::create(b, limit, b.sub(rows.end, row)));
        for (KernelOpInterface kernel : kernels)
          restrictToStrip(b, kernel, getCoordinates(space, outer, row), sizes,
                          temporaries);
      });
      return unused;
    };
    forEachRow(b, space, getShare(b, numRows, task, tasks), task, visitRows);
    for (Value temporary : temporaries)
      memref::DeallocOp::create(b, temporary);
  });
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

static bool isLargeReduction(Operation *op, const TargetInfo &target) {
  constexpr int64_t kMaxElementBytes = 8;
  return isReductionKernel(op) &&
         getStaticProduct(cast<KernelOpInterface>(op).getExtents())
                 .value_or(INT64_MAX) >
             target.minStrippedBytes / kMaxElementBytes;
}

static void stripMineBlock(Block &block, const BufferViewFlowAnalysis &flow,
                           const TargetInfo &target) {
  SmallVector<std::pair<RowGroup, RowGroup::Strip>, 0> groups;
  RowGroup group(flow, target);
  auto endGroup = [&] {
    if (std::optional<RowGroup::Strip> strip = group.plan())
      groups.emplace_back(group, *strip);
    group = RowGroup(flow, target);
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    auto kernel = dyn_cast<KernelOpInterface>(op);
    if (auto dense = dyn_cast<linalg::LinalgOp>(op))
      if (ScatterOp scatter = convertToScatter(dense))
        kernel = scatter;
    Operation *current = kernel ? kernel.getOperation() : &op;
    if (isa<memref::DeallocOp>(current) ||
        (kernel && succeeded(group.add(kernel))) || group.canMovePast(current))
      continue;
    endGroup();
    if (kernel)
      (void)group.add(kernel);
  }
  endGroup();

  for (auto &[found, strip] : groups) {
    Kernels kernels = found.getKernels();
    for (Operation &op : llvm::make_early_inc_range(llvm::make_range(
             kernels.front()->getIterator(), kernels.back()->getIterator())))
      if (isa<memref::DeallocOp>(op))
        op.moveAfter(kernels.back());
    stripMine(kernels, strip, target);
  }
}

namespace {
struct StripMinePass : iu::impl::StripMinePassBase<StripMinePass> {
  using Base::Base;

  void runOnOperation() override {
    TargetInfo target(grain);
    getOperation()->walk([&](FunctionOpInterface function) {
      SetVector<Block *> blocks;
      function.walk([&](Operation *op) {
        if (isLargeReduction(op, target) && !op->getParentOfType<ParallelOp>())
          blocks.insert(op->getBlock());
      });
      if (blocks.empty())
        return;
      BufferViewFlowAnalysis flow(function);
      for (Block *block : blocks)
        stripMineBlock(*block, flow, target);
    });
  }
};
} // namespace
