//===- ReuseInputs.cpp - Write a result over an input that dies -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Only inits whose elements are ignored are replaced, so a wrong choice is
// safe: if the input is still needed, bufferization allocates a new buffer.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Rewrites.h"

#include "Analysis/ExtentAnalysis.h"
#include "Analysis/InPlace/Overlap.h"
#include "IR/CoreOps.h"
#include "IR/Values.h"
#include "Transforms/Fusion/Producer.h"

using namespace mlir;
using namespace mlir::iu;

/// A tensor of fewer elements than this hardly affects peak memory.
static constexpr int64_t kManyElements = 1 << 16;

/// Returns whether `op` is the last to use its `init`, and reads each element
/// only where it writes it.
static bool mayOverwrite(linalg::LinalgOp op, OpOperand &init) {
  return llvm::all_of(init.get().getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (user == op)
      return op.getMatchingIndexingMap(&use) ==
             op.getMatchingIndexingMap(&init);
    Operation *outer = op->getBlock()->findAncestorOpInBlock(*user);
    if (outer != op)
      return outer && outer->isBeforeInBlock(op);
    auto read = dyn_cast<tensor::ExtractOp>(user);
    return read && seesOldElement(read, init);
  });
}

void iu::reuseInputs(Block *block) {
  DenseSet<Value> temporaries;
  for (auto writer : block->getOps<DestinationStyleOpInterface>()) {
    if (isa<KernelOpInterface>(*writer) && writer->getNumResults() == 1 &&
        writer.getDpsInits().front().getDefiningOp<tensor::EmptyOp>())
      temporaries.insert(writer->getResult(0));
    auto op = dyn_cast<linalg::LinalgOp>(*writer);
    if (!op || !isProducer(op))
      continue;
    OpOperand &init = *op.getDpsInitOperand(0);
    auto empty = init.get().getDefiningOp<tensor::EmptyOp>();
    if (!empty ||
        (empty.getType().hasStaticShape() &&
         empty.getType().getNumElements() < kManyElements) ||
        op.payloadUsesValueFromOperand(&init))
      continue;
    for (Value input : getInputs(op)) {
      if (!temporaries.contains(input) || input.getType() != empty.getType() ||
          !ExtentAnalysis().haveSameShape(input, empty))
        continue;
      init.set(input);
      if (mayOverwrite(op, init))
        break;
      init.set(empty);
    }
    temporaries.insert(op->getResult(0));
  }
}
