//===- DenseOps.cpp - GPU code for dense ops that are not scatters --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/LinalgBody.h"
#include "Codegen/CUDA/Kernels.h"
#include "Codegen/Common/Prepare.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

/// Runs the body at `point`, given the elements of the outputs.
static SmallVector<Value> buildBody(IndexBuilder &b, linalg::LinalgOp op,
                                    ValueRange point, ValueRange outputs) {
  IRMapping mapping;
  mapping.map(op.getRegionOutputArgs(), outputs);
  return cloneBodyAt(b, op, point, mapping);
}

Plan cuda::emitDense(ThreadMapper &mapper, linalg::LinalgOp op) {
  Plan plan = planDense({findSerialReason(op), !mapper.isGrid()});
  IndexBuilder &b = mapper.b;
  mapper.strategy = plan.getFirst();
  SmallVector<Value> extents = buildExtents(op), point(extents.size());
  // Loads the outputs at `point`, and stores what `body` makes of them.
  auto modify = [&](function_ref<SmallVector<Value>(ValueRange)> body) {
    SmallVector<SmallVector<Value>> positions;
    SmallVector<Value> old;
    for (OpOperand &output : op.getDpsInitsMutable())
      old.push_back(memref::LoadOp::create(
          b, output.get(),
          positions.emplace_back(buildOperandPosition(b, op, output, point))));
    for (auto [element, output, position] :
         llvm::zip_equal(body(old), op.getDpsInits(), positions))
      memref::StoreOp::create(b, element, output, position);
  };

  if (plan.getFirst() == Strategy::OneThread) {
    mapper.forEach(1, [&](Value) {
      b.forNest(extents, {}, [&](ValueRange ivs, ValueRange) {
        point = ivs;
        modify([&](ValueRange old) { return buildBody(b, op, point, old); });
        return SmallVector<Value>();
      });
    });
    return plan;
  }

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
  mapper.forEach(b.product(shape), [&](Value number) {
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
  return plan;
}
