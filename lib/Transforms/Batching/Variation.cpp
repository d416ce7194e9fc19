//===- Variation.cpp - Which values differ between rows -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Batching/Variation.h"

#include "IR/Values.h"
#include "Transforms/Simplify/Algebra.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

static bool isControlFlow(Operation *op) {
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op);
}

void batching::forEachStep(Block &block,
                           function_ref<void(Operation *)> visit) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isControlFlow(&op))
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          forEachStep(nested, visit);
    visit(&op);
  }
}

//===----------------------------------------------------------------------===//
// Batched values
//===----------------------------------------------------------------------===//

static SmallVector<Value> join(ValueRange first, ValueRange second) {
  return llvm::to_vector(llvm::concat<Value>(first, second));
}

static SmallVector<Value> getDependents(scf::ForOp loop, OpOperand &use) {
  unsigned number = use.getOperandNumber();
  if (use.getOwner() == loop) {
    if (&use == &loop.getUpperBoundMutable())
      return join(loop.getRegionIterArgs(), loop.getResults());
    if (number < loop.getNumControlOperands())
      return join(loop.getBody()->getArguments(), loop.getResults());
    number -= loop.getNumControlOperands();
  }
  return {loop.getRegionIterArg(number), loop.getResult(number)};
}

static SmallVector<Value> getDependents(scf::WhileOp loop, OpOperand &use) {
  unsigned number = use.getOperandNumber();
  if (!isa<scf::ConditionOp>(use.getOwner()))
    return {loop.getBeforeArguments()[number]};
  if (number == 0)
    return join(loop.getAfterArguments(), loop.getResults());
  return {loop.getAfterArguments()[number - 1], loop.getResult(number - 1)};
}

/// Returns the values of `body` that are batched if `use` is.
static SmallVector<Value> getDependents(OpOperand &use, Block &body) {
  Operation *user = use.getOwner(), *kernel = nullptr;
  for (Operation *op = user->getParentOp(); op != body.getParentOp();
       op = op->getParentOp())
    if (!isControlFlow(op))
      kernel = op;
  if (kernel)
    return kernel->getResults();

  bool isTerminator = user->hasTrait<OpTrait::IsTerminator>();
  Operation *op = isTerminator ? user->getParentOp() : user;
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return getDependents(loop, use);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return getDependents(loop, use);
  if (isTerminator && isa<scf::IfOp>(op))
    return {op->getResult(use.getOperandNumber())};
  // All rows have one shape.
  if (isa<tensor::DimOp, tensor::RankOp>(op) && use.getOperandNumber() == 0)
    return {};
  return user->getResults();
}

Variation::Variation(Block &body, ArrayRef<int64_t> arguments) {
  SetVector<Value> found;
  for (int64_t number : arguments)
    found.insert(body.getArgument(number));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < found.size(); ++i)
    for (OpOperand &use : found[i].getUses())
      found.insert_range(getDependents(use, body));
  batched.insert_range(found);

  forEachStep(body, [&](Operation *op) {
    for (OpResult result : op->getResults())
      if (Value before = findPrevious(result); isBatched(before))
        previous[result] = before;
  });
}

bool Variation::usesBatch(Operation *op) const {
  return llvm::any_of(getInputs(op), [&](Value x) { return isBatched(x); });
}

//===----------------------------------------------------------------------===//
// Versions
//===----------------------------------------------------------------------===//

/// Follows the versions of `tensor` back through the ops of `block`.
Value Variation::getEarliest(Value tensor, Block &block) const {
  while (tensor.getParentBlock() == &block && previous.contains(tensor))
    tensor = previous.at(tensor);
  return tensor;
}

/// Returns the initial value of a loop's carry that is only updated, or null.
Value Variation::getInit(OpResult result) const {
  unsigned number = result.getResultNumber();
  if (auto loop = dyn_cast<scf::ForOp>(result.getOwner())) {
    Value first = getEarliest(loop.getYieldedValues()[number], *loop.getBody());
    return first == loop.getRegionIterArg(number) ? loop.getInitArgs()[number]
                                                  : nullptr;
  }
  auto loop = cast<scf::WhileOp>(result.getOwner());
  auto tested = dyn_cast<BlockArgument>(getEarliest(
      loop.getConditionOp().getArgs()[number], *loop.getBeforeBody()));
  if (!tested || tested.getOwner() != loop.getBeforeBody())
    return nullptr;
  Value first = getEarliest(loop.getYieldedValues()[tested.getArgNumber()],
                            *loop.getAfterBody());
  return first == loop.getAfterArguments()[number]
             ? loop.getInits()[tested.getArgNumber()]
             : nullptr;
}

Value Variation::findPrevious(OpResult result) const {
  Operation *op = result.getOwner();
  if (isa<UpdateOpInterface>(op) || regroupsAxes(op))
    return op->getOperand(0);
  if (isa<scf::ForOp, scf::WhileOp>(op))
    return getInit(result);
  auto branch = dyn_cast<scf::IfOp>(op);
  if (!branch)
    return nullptr;

  auto getSource = [&](Block *side) {
    return getEarliest(side->back().getOperand(result.getResultNumber()),
                       *side);
  };
  Value source = getSource(branch.thenBlock());
  // Both sides update one tensor in turn, so it can give only one result.
  auto isTaken = [&](Value other) { return previous.lookup(other) == source; };
  if (source != getSource(branch.elseBlock()) ||
      source.getType() != result.getType() ||
      llvm::any_of(op->getResults(), isTaken))
    return nullptr;
  return source;
}
