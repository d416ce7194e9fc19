//===- Snapshots.cpp - Saves a tensor only where a branch needs it --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Snapshots.h"

#include "Autodiff/Tape.h"
#include "Transforms/Common/Access.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

Value iu::buildSnapshot(TensorBuilder &b, Value tensor) {
  return b.castTo(Access::trusted(SubscriptItem::ellipsis()).read(b, tensor),
                  tensor.getType());
}

bool iu::isInBackwardOf(Block *forward, OpOperand &use,
                        const Counterparts &counterparts) {
  for (Operation *op = use.getOwner(); op; op = op->getParentOp())
    if (counterparts.lookup(op->getBlock()) == forward)
      return true;
  return false;
}

/// Returns the side, of a branch directly in `outer`, whose backward code holds
/// `use`. Returns nullopt if the used value is defined after the branch.
static std::optional<Reversal> findSide(OpOperand &use, Reversal outer,
                                        const Counterparts &counterparts) {
  Block *backward = use.getOwner()->getBlock();
  while (backward != outer.backward &&
         backward->getParentOp()->getBlock() != outer.backward)
    backward = backward->getParentOp()->getBlock();
  Block *forward = counterparts.lookup(backward);
  auto branch = dyn_cast_if_present<scf::IfOp>(forward ? forward->getParentOp()
                                                       : nullptr);
  Operation *definition = use.get().getDefiningOp();
  if (!branch || branch->getBlock() != outer.forward ||
      (definition && branch->isBeforeInBlock(definition)))
    return std::nullopt;
  return Reversal{forward, backward};
}

SmallVector<Reversal> iu::takeSnapshots(ArrayRef<OpOperand *> uses,
                                        Reversal outer,
                                        const Counterparts &counterparts) {
  Value tensor = uses.front()->get();
  if (!Tape::canHold(tensor.getType()) ||
      getElementTypeOrSelf(tensor).isIndex())
    return {};
  SmallVector<Reversal> sides;
  DenseMap<Operation *, Block *> chosen;
  for (OpOperand *use : uses) {
    std::optional<Reversal> side = findSide(*use, outer, counterparts);
    if (!side || chosen.try_emplace(side->forward->getParentOp(), side->forward)
                         .first->second != side->forward)
      return {};
    sides.push_back(*side);
  }

  DenseMap<Block *, Value> snapshots;
  for (auto [use, side] : llvm::zip_equal(uses, sides)) {
    Value &snapshot = snapshots[side.forward];
    if (!snapshot) {
      Operation &yield = side.forward->back();
      bool isResult = tensor.getDefiningOp() == yield.getParentOp();
      TensorBuilder b(isResult ? &yield : &side.forward->front());
      snapshot = buildSnapshot(
          b, isResult
                 ? yield.getOperand(cast<OpResult>(tensor).getResultNumber())
                 : tensor);
    }
    use->set(snapshot);
  }
  return sides;
}
