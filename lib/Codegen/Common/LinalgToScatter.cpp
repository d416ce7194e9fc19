//===- LinalgToScatter.cpp - Dense ops as scatters ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A parallel linalg op is an `iu.scatter` whose positions never repeat. A
// reduction is one whose positions repeat along the reduced loops. Written so,
// dense ops get the same threads, vectors and prefetching as updates.
//
//===----------------------------------------------------------------------===//

#include "Builders/IndexBuilder.h"
#include "Builders/LinalgBody.h"
#include "Codegen/Common/Prepare.h"
#include "IR/Values.h"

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
    // The output's element is known only in the combiner, so it is not loaded.
    Value old = op.getMatchingBlockArgument(init);
    IRMapping mapping;
    mapping.map(old, old);
    cloneBodyAt(b, op, ivs, mapping,
                [&](Operation *nested) { return !combiner.contains(nested); });

    Value result = op.getBlock()->getTerminator()->getOperand(0);
    auto combine = CombineOp::create(b, buildOperandPosition(b, op, *init, ivs),
                                     ValueRange());
    b.fillRegion(combine.getBody(), result.getType(), [&](ValueRange element) {
      mapping.map(old, element.front());
      for (Operation *nested : combiner)
        b.clone(*nested, mapping);
      YieldOp::create(b, mapping.lookupOrDefault(result));
    });
  });
  op.erase();
  return scatter;
}

ScatterOp iu::buildFill(IndexBuilder &b, Value dest,
                        function_ref<Value(ValueRange)> body) {
  SmallVector<Value> extents = b.getSizes(dest);
  auto scatter = ScatterOp::create(b, /*result=*/Type(), dest, extents,
                                   /*indexLoops=*/ArrayRef<int64_t>());
  b.fillKernel(scatter, extents.size(), [&](ValueRange position) {
    Value element = body(position);
    auto combine = CombineOp::create(b, position, ValueRange());
    b.fillRegion(combine.getBody(), element.getType(),
                 [&](ValueRange) { YieldOp::create(b, element); });
  });
  return scatter;
}
