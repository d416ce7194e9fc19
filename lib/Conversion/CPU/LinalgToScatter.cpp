//===- LinalgToScatter.cpp - Dense ops as scatters ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A parallel linalg op is a scatter whose positions never collide, so reads and
// elementwise ops get the same threads, vectors and prefetching as updates.
//
//===----------------------------------------------------------------------===//

#include "Conversion/CPU/Kernels.h"
#include "Conversion/KernelBody.h"
#include "Utils/IndexBuilder.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;

static bool isConvertible(linalg::LinalgOp op) {
  return op.hasPureBufferSemantics() && op.isAllParallelLoops() &&
         op.getNumDpsInits() == 1 &&
         op.getMatchingIndexingMap(op.getDpsInitOperand(0)).isPermutation() &&
         onlyReads(op->getRegion(0));
}

ScatterOp iu::convertToScatter(linalg::LinalgOp op) {
  if (!isConvertible(op))
    return nullptr;

  IndexBuilder b(op);
  OpOperand *init = op.getDpsInitOperand(0);
  SmallVector<Value> extents = applyPermutationMap<Value>(
      inversePermutation(op.getMatchingIndexingMap(init)),
      b.getSizes(init->get()));
  auto scatter = ScatterOp::create(b, /*result=*/Type(), init->get(), extents,
                                   /*index_loops=*/ArrayRef<int64_t>());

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
      if (!isa<linalg::IndexOp>(nested))
        b.clone(nested, mapping);

    Value result =
        mapping.lookupOrDefault(op.getBlock()->getTerminator()->getOperand(0));
    auto combine = CombineOp::create(b, getPosition(init), ValueRange());
    b.fillRegion(combine.getBody(), result.getType(),
                 [&](ValueRange) { YieldOp::create(b, result); });
  });
  op.erase();
  return scatter;
}
