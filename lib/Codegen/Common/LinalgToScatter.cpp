//===- LinalgToScatter.cpp - Dense ops as scatters ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A parallel linalg op is a scatter whose positions never collide, so reads and
// elementwise ops get the same threads, vectors and prefetching as updates. A
// reduction is one whose reduced loops are index loops.
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Codegen/Common/KernelBody.h"
#include "Codegen/Common/Prepare.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;

/// Returns the ops of the body that depend on the output's element, in order.
static SetVector<Operation *> getCombiner(linalg::LinalgOp op) {
  SetVector<Operation *> combiner;
  Value old = op.getMatchingBlockArgument(op.getDpsInitOperand(0));
  for (Operation &nested : op.getBlock()->without_terminator())
    if (llvm::any_of(getInputs(&nested), [&](Value input) {
          return input == old || combiner.contains(input.getDefiningOp());
        }))
      combiner.insert(&nested);
  return combiner;
}

static bool isConvertible(linalg::LinalgOp op) {
  if (!op.hasPureBufferSemantics() || op.getNumDpsInits() != 1 ||
      !onlyReads(op->getRegion(0)))
    return false;
  AffineMap map = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  if (op.isAllParallelLoops())
    return map.isPermutation();
  // Threads and vectors need a loop that is not reduced.
  return map.isProjectedPermutation() && map.getNumResults() != 0;
}

SmallVector<Value> iu::buildExtents(linalg::LinalgOp op) {
  IndexBuilder b(op);
  SmallVector<Value> sizes;
  for (Value operand : op->getOperands())
    if (isa<MemRefType>(operand.getType()))
      llvm::append_range(sizes, b.getSizes(operand));
  return applyPermutationMap<Value>(op.getShapesToLoopsMap(), sizes);
}

ScatterOp iu::convertToScatter(linalg::LinalgOp op) {
  if (!isConvertible(op))
    return nullptr;

  IndexBuilder b(op);
  OpOperand *init = op.getDpsInitOperand(0);
  SmallVector<Value> extents = buildExtents(op);
  SmallVector<int64_t> indexLoops;
  for (int64_t loop : llvm::seq(op.getNumLoops()))
    if (!op.getMatchingIndexingMap(init).isFunctionOfDim(loop))
      indexLoops.push_back(loop);
  auto scatter =
      ScatterOp::create(b, /*result=*/Type(), init->get(), extents, indexLoops);
  SetVector<Operation *> combiner = getCombiner(op);

  b.fillKernel(scatter, extents.size(), [&](ValueRange ivs) {
    auto getPosition = [&](OpOperand *operand) {
      return llvm::map_to_vector(
          op.getMatchingIndexingMap(operand).getResults(),
          [&](AffineExpr expr) {
            return affine::expandAffineExpr(b, b.getLoc(), expr, ivs, {});
          });
    };

    IRMapping mapping;
    for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
      if (operand == init)
        continue;
      Value element = operand->get();
      if (isa<MemRefType>(element.getType()))
        element = memref::LoadOp::create(b, element, getPosition(operand));
      mapping.map(op.getMatchingBlockArgument(operand), element);
    }
    op->walk([&](linalg::IndexOp index) {
      if (index->getParentOp() == op)
        mapping.map(index.getResult(), ivs[index.getDim()]);
    });
    for (Operation &nested : op.getBlock()->without_terminator())
      if (!isa<linalg::IndexOp>(nested) && !combiner.contains(&nested))
        b.clone(nested, mapping);

    Value result = op.getBlock()->getTerminator()->getOperand(0);
    auto combine = CombineOp::create(b, getPosition(init), ValueRange());
    b.fillRegion(combine.getBody(), result.getType(), [&](ValueRange old) {
      mapping.map(op.getMatchingBlockArgument(init), old.front());
      for (Operation *nested : combiner)
        b.clone(*nested, mapping);
      YieldOp::create(b, mapping.lookupOrDefault(result));
    });
  });
  op.erase();
  return scatter;
}
