//===- MapCopies.cpp - Replace a copy with an elementwise op --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Rewrites.h"

#include "Analysis/InPlace/InPlaceAnalysis.h"
#include "IR/CoreOps.h"
#include "IR/Donation.h"
#include "IR/Values.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::iu;

/// Returns whether `map` depends only on one element and constants, and cannot
/// trap: the rewrite also applies it to elements that the update overwrites.
static bool isUnaryFunction(linalg::GenericOp map) {
  auto isHarmless = [](Operation &op) {
    return isPure(&op) && op.getNumRegions() == 0 &&
           !isa<linalg::IndexOp, arith::RemSIOp, arith::RemUIOp>(op);
  };
  auto isConstant = [](Value value) {
    return !isTensor(value) && matchPattern(value, m_Constant());
  };
  return map.isSingleInputOutput() && map.hasPureTensorSemantics() &&
         llvm::all_of(map.getIndexingMapsArray(),
                      std::mem_fn(&AffineMap::isIdentity)) &&
         !map.payloadUsesValueFromOperand(map.getDpsInitOperand(0)) &&
         llvm::all_of(map.getBody()->without_terminator(), isHarmless) &&
         llvm::all_of(llvm::drop_begin(getInputs(map), 2), isConstant);
}

void iu::mapBeforeWrite(linalg::GenericOp map) {
  if (!isUnaryFunction(map))
    return;
  Value updated = map.getInputs().front();
  auto write = updated.getDefiningOp<KernelOpInterface>();
  auto empty = map.getOutputs().front().getDefiningOp<tensor::EmptyOp>();
  Block *combiner = write ? write.getCombiner() : nullptr;
  if (!combiner || !combiner->getArgument(0).use_empty() || !empty ||
      !updated.hasOneUse() || isMarkedInPlace(write) ||
      write->getBlock() != map->getBlock() ||
      updated.getType() != empty.getType() || !empty.getType().hasStaticShape())
    return;
  OpOperand &dest =
      *cast<DestinationStyleOpInterface>(*write).getDpsInitOperand(0);
  if (!isBorrowed(dest.get()))
    return;

  OpBuilder b(write);
  IRMapping early;
  early.map(updated, dest.get());
  SmallVector<Value> inputs = getInputs(map);
  for (Value input : llvm::drop_begin(inputs))
    b.clone(*input.getDefiningOp(), early);
  auto mapped = cast<linalg::GenericOp>(b.clone(*map, early));
  dest.set(mapped.getResult(0));

  Operation *yield = combiner->getTerminator();
  b.setInsertionPoint(yield);
  Value value = yield->getOperand(0);
  yield->setOperands(cloneBody(b, *mapped.getBody(), {value, value}));
  map.getResult(0).replaceAllUsesWith(updated);
  map.erase();
}
