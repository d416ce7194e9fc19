//===- Structured.cpp - Linalg ops that are no scatters -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Kernels.h"
#include "Codegen/Common/Prepare.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

static SmallVector<Value> locate(IndexBuilder &b, linalg::LinalgOp op,
                                 OpOperand &operand, ValueRange point) {
  return llvm::map_to_vector(
      op.getMatchingIndexingMap(&operand).getResults(), [&](AffineExpr expr) {
        return affine::expandAffineExpr(b, b.getLoc(), expr, point, {});
      });
}

/// Runs the body at `point`, given the elements of the outputs.
static SmallVector<Value> buildBody(IndexBuilder &b, linalg::LinalgOp op,
                                    ValueRange point, ValueRange outputs) {
  IRMapping mapping;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Value element = operand->get();
    if (op.isDpsInit(operand))
      element = outputs[operand->getOperandNumber() - op.getNumDpsInputs()];
    else if (isa<MemRefType>(element.getType()))
      element =
          memref::LoadOp::create(b, element, locate(b, op, *operand, point));
    mapping.map(op.getMatchingBlockArgument(operand), element);
  }
  for (Operation &nested : op.getBlock()->without_terminator())
    b.clone(nested, mapping);
  op->walk([&](linalg::IndexOp index) {
    if (index->getParentOfType<linalg::LinalgOp>() != op)
      return;
    Operation *clone = mapping.lookup(index.getOperation());
    clone->replaceAllUsesWith(ValueRange(point[index.getDim()]));
    mapping.map(index.getResult(), point[index.getDim()]);
    clone->erase();
  });
  return llvm::map_to_vector(op.getBlock()->back().getOperands(), [&](Value x) {
    return mapping.lookupOrDefault(x);
  });
}

void cuda::lowerStructured(Team &team, linalg::LinalgOp op) {
  IndexBuilder &b = team.b;
  SmallVector<Value> extents = buildExtents(op), point(extents.size());
  // Loads the outputs at `point`, and stores what `body` makes of them.
  auto modify = [&](function_ref<SmallVector<Value>(ValueRange)> body) {
    SmallVector<SmallVector<Value>> positions;
    SmallVector<Value> old;
    for (OpOperand &output : op.getDpsInitsMutable())
      old.push_back(memref::LoadOp::create(
          b, output.get(),
          positions.emplace_back(locate(b, op, output, point))));
    for (auto [element, output, position] :
         llvm::zip_equal(body(old), op.getDpsInits(), positions))
      memref::StoreOp::create(b, element, output, position);
  };

  if (isSerial(op))
    return team.forEach(1, [&](Value) {
      b.forNest(extents, {}, [&](ValueRange ivs, ValueRange) {
        point = ivs;
        modify([&](ValueRange old) { return buildBody(b, op, point, old); });
        return SmallVector<Value>();
      });
    });

  AffineMap kept = op.getIndexingMapsArray().back();
  SmallVector<Value> shape = applyPermutationMap<Value>(kept, extents);
  SmallVector<unsigned> reduced =
      llvm::filter_to_vector(llvm::seq(kept.getNumDims()), [&](unsigned loop) {
        return !kept.isFunctionOfDim(loop);
      });
  auto step = [&](ValueRange ivs, ValueRange running) {
    for (auto [loop, iv] : llvm::zip_equal(reduced, ivs))
      point[loop] = iv;
    return buildBody(b, op, point, running);
  };
  team.forEach(b.product(shape), [&](Value number) {
    for (auto [axis, coordinate] :
         llvm::enumerate(b.delinearize(number, shape)))
      point[kept.getDimPosition(axis)] = coordinate;
    modify([&](ValueRange old) {
      return b.forNest(
          llvm::map_to_vector(reduced,
                              [&](unsigned loop) { return extents[loop]; }),
          old, step);
    });
  });
}
