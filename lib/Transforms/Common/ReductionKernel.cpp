//===- ReductionKernel.cpp - From a linalg op to a reduction kernel -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/ReductionKernel.h"

#include "Builders/LinalgBody.h"
#include "Builders/SerialReduction.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

using State = ReductionKernel::State;

bool iu::hasScalarBody(linalg::LinalgOp op) {
  // A read gets a check once it is normalized.
  auto isObstacle = [&](Operation *nested) {
    bool isHiddenIndex =
        isa<linalg::IndexOp>(nested) && nested->getParentOp() != op;
    return isHiddenIndex ||
           isa<IndexedOpInterface, KernelOpInterface>(nested) ||
           llvm::any_of(nested->getResults(), isTensor);
  };
  return isMemoryEffectFree(op) && !containsOp(op.getBlock(), isObstacle);
}

/// Returns whether `init` is cheaper to read than to write out and update.
static bool isConstantOrFilled(Value init) {
  init = skipCasts(init);
  if (auto fill = init.getDefiningOp<linalg::FillOp>())
    return skipCasts(fill.getDpsInits()[0]).getDefiningOp<tensor::EmptyOp>();
  return matchPattern(init, m_Constant()) ||
         init.getDefiningOp<tensor::SplatOp>();
}

ReductionKernel::ReductionKernel(TensorBuilder &b, linalg::LinalgOp op,
                                 OpResult result)
    : b(b), op(op), init(op.getDpsInits()[result.getResultNumber()]),
      dest(init) {
  if (isConstantOrFilled(init))
    dest = tensor::EmptyOp::create(
        b, init.getType(), tensor::createDynamicDimValues(b, b.getLoc(), init));

  SmallVector<Value> sizes;
  for (Value operand : op->getOperands())
    sizes.append(b.getShape(operand));
  loopExtents = applyPermutationMap<Value>(op.getShapesToLoopsMap(), sizes);
  for (auto [extent, known] :
       llvm::zip_equal(loopExtents, op.getStaticLoopRanges()))
    if (ShapedType::isStatic(known))
      extent = b.index(known);

  // The reduced loops keep their places, and the others follow the result.
  AffineMap kept = op.getIndexingMapMatchingResult(result);
  unsigned axis = 0;
  for (unsigned loop : llvm::seq(op.getNumLoops())) {
    bool isKept = kept.isFunctionOfDim(loop);
    if (!isKept)
      reducedLoops.push_back(loop);
    sourceLoops.push_back(isKept ? kept.getDimPosition(axis++) : loop);
    extents.push_back(loopExtents[sourceLoops.back()]);
  }
}

void ReductionKernel::fill(Operation *kernel,
                           function_ref<void(ValueRange)> body) {
  b.fillKernel(kernel, extents.size(), [&](ValueRange coordinates) {
    SmallVector<Value> point(extents.size()), position;
    for (auto [loop, coordinate] : llvm::enumerate(coordinates)) {
      point[sourceLoops[loop]] = coordinate;
      if (!llvm::is_contained(reducedLoops, loop))
        position.push_back(coordinate);
    }
    if (dest != init)
      initElement = tensor::ExtractOp::create(b, init, position);
    body(point);
  });
}

State ReductionKernel::computeAt(ValueRange point, ValueRange values) {
  IRMapping mapping;
  mapping.map(op.getRegionOutputArgs(), op.getRegionOutputArgs());
  DenseSet<Value> needed(llvm::from_range, values);
  auto isNeeded = [&](Operation *nested) {
    return llvm::any_of(nested->getResults(),
                        [&](Value x) { return needed.contains(x); });
  };
  for (Operation &nested : llvm::reverse(*op.getBlock()))
    if (isNeeded(&nested))
      needed.insert_range(getInputs(&nested));
  cloneBodyAt(b, op, point, mapping, isNeeded);
  return llvm::map_to_vector(
      values, [&](Value x) { return x ? mapping.lookupOrDefault(x) : x; });
}

void ReductionKernel::fillFinish(Region &region, TypeRange state,
                                 Finish finish) {
  SmallVector<Type> types = {getElementTypeOrSelf(dest)};
  llvm::append_range(types, state);
  b.fillRegion(region, types, [&](ValueRange arguments) {
    YieldOp::create(b, finish(initElement ? initElement : arguments.front(),
                              arguments.drop_front()));
  });
}

void ReductionKernel::accumulate(
    ValueRange term, ValueRange neutral,
    function_ref<State(ValueRange, ValueRange)> merge, Finish finish) {
  SmallVector<Attribute> constants;
  for (Value constant : neutral)
    matchPattern(constant, m_Constant(&constants.emplace_back()));
  auto end = AccumulateOp::create(b, term, b.getArrayAttr(constants));
  SmallVector<Type> two(term.getTypes());
  llvm::append_range(two, term.getTypes());
  b.fillRegion(end.getMerge(), two, [&](ValueRange states) {
    YieldOp::create(b, merge(states.take_front(term.size()),
                             states.take_back(term.size())));
  });
  fillFinish(end.getFinish(), term.getTypes(), finish);
}

void ReductionKernel::multiplyAdd(Value lhs, Value rhs, Value condition,
                                  Finish finish) {
  Type type = lhs.getType();
  fillFinish(MultiplyAddOp::create(b, lhs, rhs, condition).getFinish(), type,
             finish);
}

void iu::replaceWithKernel(Value result, Operation *kernel) {
  if (!isShortReduction(kernel))
    return result.replaceAllUsesWith(kernel->getResult(0));
  result.replaceAllUsesWith(expandReduction(kernel));
  kernel->erase();
}
