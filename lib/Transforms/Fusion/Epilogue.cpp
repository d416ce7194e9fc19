//===- Epilogue.cpp - Fuse a consumer into a matrix product ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Rewrites.h"

#include "Analysis/ExtentAnalysis.h"
#include "Builders/LinalgBody.h"
#include "IR/Values.h"
#include "Transforms/Fusion/Producer.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;

static bool overwritesEmpty(DestinationStyleOpInterface op, Value old) {
  return op.getDpsInits()[0].getDefiningOp<tensor::EmptyOp>() &&
         old.use_empty();
}

/// Returns whether `use` gives `consumer` the element at its own position.
static bool readsOwnPosition(OpOperand &use, LinalgOp consumer) {
  if (use.getOwner() == consumer)
    return consumer.getMatchingIndexingMap(&use).isIdentity();
  auto load = dyn_cast<tensor::ExtractOp>(use.getOwner());
  return load && load->getParentOp() == consumer &&
         isOwnPosition(load.getIndices());
}

/// Returns the elementwise op that holds all uses of `result`, or null.
static LinalgOp findOnlyConsumer(Value result) {
  if (result.use_empty())
    return nullptr;
  auto consumer = dyn_cast_if_present<LinalgOp>(
      result.getParentBlock()->findAncestorOpInBlock(**result.user_begin()));
  if (!consumer || !isProducer(consumer) ||
      !consumer.getIndexingMapsArray().back().isIdentity() ||
      !overwritesEmpty(
          cast<DestinationStyleOpInterface>(*consumer),
          consumer.getMatchingBlockArgument(consumer.getDpsInitOperand(0))))
    return nullptr;
  // As an operand, `result` ties a dynamic extent to the consumer's.
  auto type = cast<ShapedType>(result.getType());
  if (consumer.getShape(consumer.getDpsInitOperand(0)) != type.getShape() ||
      (!llvm::is_contained(consumer->getOperands(), result) &&
       !ExtentAnalysis().haveSameShape(result, consumer.getDpsInits()[0])))
    return nullptr;
  return llvm::all_of(
             result.getUses(),
             [&](OpOperand &use) { return readsOwnPosition(use, consumer); })
             ? consumer
             : nullptr;
}

/// Returns whether `value` is defined in front of `kernel`, after moving it
/// there if it is a view.
static bool makeAvailable(Value value, Operation *kernel) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getBlock() != kernel->getBlock() ||
      op->isBeforeInBlock(kernel))
    return true;
  if (!isCheapView(op) || !llvm::all_of(op->getOperands(), [&](Value operand) {
        return makeAvailable(operand, kernel);
      }))
    return false;
  op->moveBefore(kernel);
  return true;
}

static void fuseEpilogue(KernelOpInterface kernel, Block &epilogue) {
  auto destination = cast<DestinationStyleOpInterface>(*kernel);
  Value result = kernel->getResult(0);
  LinalgOp consumer = findOnlyConsumer(result);
  if (!consumer || !overwritesEmpty(destination, epilogue.getArgument(0)) ||
      !llvm::all_of(getInputs(consumer), [&](Value input) {
        return input == result || input == consumer.getDpsInits()[0] ||
               makeAvailable(input, kernel);
      }))
    return;

  SmallVector<Value> position;
  for (BlockArgument coordinate : kernel->getRegion(0).getArguments())
    if (!llvm::is_contained(kernel.getReducedLoops(),
                            coordinate.getArgNumber()))
      position.push_back(coordinate);
  Operation *yield = epilogue.getTerminator();
  IndexBuilder b(yield);
  b.setLoc(consumer.getLoc());
  IRMapping mapping;
  Value element = cloneBodyAt(b, consumer, position, mapping).front();
  Value total = yield->getOperand(0);
  yield->setOperand(0, element);
  for (auto load :
       llvm::make_early_inc_range(epilogue.getOps<tensor::ExtractOp>()))
    if (load.getTensor() == result)
      IRRewriter(load).replaceOp(load, total);

  b.setInsertionPoint(kernel);
  Type type = consumer->getResult(0).getType();
  auto empty = destination.getDpsInits()[0].getDefiningOp<tensor::EmptyOp>();
  destination.setDpsInitOperand(
      0, tensor::EmptyOp::create(b, type, empty.getDynamicSizes()));
  epilogue.getArgument(0).setType(getElementTypeOrSelf(type));
  result.setType(type);
  IRRewriter(consumer).replaceOp(consumer, result);
}

void iu::fuseEpilogues(Block *block) {
  for (auto kernel : llvm::to_vector(block->getOps<KernelOpInterface>()))
    if (Block *epilogue = kernel.getEpilogue();
        epilogue && kernel->getNumResults() == 1)
      fuseEpilogue(kernel, *epilogue);
}
