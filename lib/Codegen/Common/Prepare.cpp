//===- Prepare.cpp - Steps that every back end starts with ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/Prepare.h"

#include "Builders/IndexBuilder.h"
#include "Workarounds/Lowering.h"
#include "Workarounds/UpstreamOps.h"

using namespace mlir;
using namespace mlir::iu;

/// On memrefs, memory effects keep an access below its `iu.check`, so it needs
/// no witness. Only an `iu.guard` that hides a shape from a verifier must stay.
static void dropWitnesses(Operation *root) {
  auto hidesShape = [](Operation *op) {
    return isa<GuardOp>(op) && isa<ShapedType>(op->getResult(0).getType());
  };
  root->walk([&](CheckOp check) {
    check.getWitness().replaceUsesWithIf(
        IndexBuilder(check).boolean(true),
        [&](OpOperand &use) { return !hidesShape(use.getOwner()); });
  });
  root->walk([](GuardOp guard) {
    if (guard.getWitness().getDefiningOp<CheckOp>())
      return;
    IRRewriter(guard).replaceOp(guard, guard.getSource());
  });
}

static WalkResult verifyLowerable(Operation *op) {
  if (isa<IndexedOpInterface>(op) ||
      (isa<KernelOpInterface>(op) &&
       llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>)))
    return op->emitOpError("was expected to be bufferized");
  for (Type type : op->getOperandTypes())
    if (auto buffer = dyn_cast<BaseMemRefType>(type);
        buffer && buffer.getElementType().isInteger(0))
      return op->emitOpError("expected elements of at least one bit");
  return success();
}

LogicalResult iu::prepareForLowering(Operation *root) {
  if (root->walk(verifyLowerable).wasInterrupted() ||
      failed(verifyUpstreamOps(root)))
    return failure();
  dropWitnesses(root);
  clampAxes(root);
  rewriteMisloweredMemRefOps(root);
  return success();
}
