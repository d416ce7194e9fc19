//===- Choices.cpp - Choices between versions of a tensor ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A choice between a tensor and its update needs both at once, which costs a
// copy. So the update sinks into the branch that uses it:
//
//   where(c, x.at[i].set(v), x)  ->  x.at[i].set(v) if c else x
//
// If `c` depends on the update, the other branch undoes it instead.
//
//===----------------------------------------------------------------------===//

#include "Analysis/ExtentAnalysis.h"
#include "Analysis/IndexAnalysis.h"
#include "Builders/TensorBuilder.h"
#include "IR/Values.h"
#include "Transforms/Fusion/Footprint.h"
#include "Transforms/Simplify/Algebra.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::iu;

/// Returns whether `op` may give a new version of a tensor.
static bool makesVersion(Operation *op) {
  return isa_and_present<CallOpInterface, UpdateOpInterface, scf::ForOp,
                         scf::IfOp, scf::WhileOp, tensor::CastOp,
                         tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                         tensor::InsertOp, tensor::InsertSliceOp,
                         tensor::ReshapeOp>(op) &&
         llvm::any_of(op->getResults(), isTensor);
}

//===----------------------------------------------------------------------===//
// Selects become branches
//===----------------------------------------------------------------------===//

/// Returns the condition and the two tensors, if `op` is an elementwise select
/// with a uniform condition and `gains` accepts one of its sides.
static SmallVector<Value> matchUniformSelect(linalg::LinalgOp op,
                                             function_ref<bool(Value)> gains) {
  if (op->getNumResults() != 1 || !op.isAllParallelLoops() ||
      op.hasIndexSemantics() ||
      !op.getIndexingMapsArray().back().isIdentity() ||
      op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)))
    return {};
  Block *body = op.getBlock();
  auto select =
      body->getTerminator()->getOperand(0).getDefiningOp<arith::SelectOp>();
  if (!select || select->getBlock() != body ||
      !llvm::all_of(*body, [](Operation &step) { return isPure(&step); }))
    return {};

  SmallVector<Value> sides;
  for (Value side : {select.getTrueValue(), select.getFalseValue()}) {
    if (side.getParentBlock() != body || matchPattern(side, m_Constant())) {
      sides.push_back(side);
      continue;
    }
    auto element = dyn_cast<BlockArgument>(side);
    if (!element || !element.hasOneUse())
      return {};
    OpOperand *operand = op.getMatchingOpOperand(element);
    if (!op.getMatchingIndexingMap(operand).isIdentity() ||
        operand->get().getType() != op->getResult(0).getType())
      return {};
    sides.push_back(operand->get());
  }
  auto isOther = [&](OpOperand *input) {
    Value element = op.getMatchingBlockArgument(input);
    return element != select.getTrueValue() &&
           element != select.getFalseValue();
  };
  auto others = llvm::filter_to_vector(op.getDpsInputOperands(), isOther);
  bool haveOneShape =
      cast<ShapedType>(op->getResultTypes()[0]).hasStaticShape() ||
      !llvm::all_of(sides, isTensor) ||
      ExtentAnalysis().haveSameShape(sides[0], sides[1]);
  if (!haveOneShape || llvm::none_of(sides, gains) ||
      !llvm::all_of(others, [](OpOperand *x) { return isUniform(x->get()); }))
    return {};

  IndexBuilder b(op);
  IRMapping mapping;
  for (OpOperand *input : others)
    mapping.map(op.getMatchingBlockArgument(input),
                buildScalar(b, input->get()));
  for (Operation &step : llvm::make_range(body->begin(), select->getIterator()))
    b.clone(step, mapping);
  for (auto [side, other] :
       {std::tie(sides[0], sides[1]), std::tie(sides[1], sides[0])})
    if (!isTensor(side))
      side = linalg::FillOp::create(b, mapping.lookupOrDefault(side), other)
                 .getResult(0);
  return {mapping.lookupOrDefault(select.getCondition()), sides[0], sides[1]};
}

static bool isVersion(Value side) {
  if (!isTensor(side))
    return false;
  if (Operation *definition = side.getDefiningOp())
    return makesVersion(definition);
  return isa<scf::ForOp, scf::WhileOp>(side.getParentBlock()->getParentOp());
}

void iu::convertChoiceToBranch(Operation *op, function_ref<bool(Value)> gains) {
  SmallVector<Value> choice;
  if (auto dense = dyn_cast<linalg::LinalgOp>(op))
    choice = matchUniformSelect(dense, gains);
  else if (isa<arith::SelectOp>(op) && isTensor(op->getResult(0)) &&
           !isTensor(op->getOperand(0)))
    choice = op->getOperands();
  if (choice.empty())
    return;
  IndexBuilder b(op);
  auto ifTrue = [&] { return SmallVector<Value>{choice[1]}; };
  auto ifFalse = [&] { return SmallVector<Value>{choice[2]}; };
  replaceAndPrune(op, b.branch(choice[0], ifTrue, ifFalse));
}

//===----------------------------------------------------------------------===//
// Branches make or undo updates
//===----------------------------------------------------------------------===//

/// Returns whether keeping `bytes` alive costs more than copying the tensor
/// that `steps` update. Always false if a step is marked `inplace`.
static bool costsMoreThanCopies(double bytes, ArrayRef<Operation *> steps) {
  constexpr double kMaxCopies = 4, kHarmlessBytes = 1 << 20;
  double largest = 0;
  for (Operation *step : steps)
    for (Value result : step->getResults())
      largest = std::max(largest, estimateBytes(result.getType()));
  return bytes > std::max(kMaxCopies * largest, kHarmlessBytes) &&
         llvm::none_of(steps, [&](Operation *step) {
           return containsOp(step, isMarkedInPlace);
         });
}

/// Returns the bytes that `steps` overwrite, counting only static selections.
static double countOverwrittenBytes(ArrayRef<Operation *> steps) {
  double bytes = 0;
  for (Operation *step : steps) {
    auto update = dyn_cast<UpdateOpInterface>(step);
    if (!update)
      continue;
    SmallVector<int64_t> shape = IndexAnalysis(update).getLayout().shape;
    RankedTensorType type = update.getTensor().getType();
    if (ShapedType::isStaticShape(shape))
      bytes += estimateBytes(type.clone(shape));
  }
  return bytes;
}

static Value undoReshape(OpBuilder &b, Operation *op, Value tensor) {
  Type type = op->getOperand(0).getType();
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return tensor::CollapseShapeOp::create(b, op->getLoc(), type, tensor,
                                           expand.getReassociationIndices());
  return tensor::ExpandShapeOp::create(
      b, op->getLoc(), type, tensor,
      cast<tensor::CollapseShapeOp>(op).getReassociationIndices(),
      tensor::getMixedSizes(b, op->getLoc(), op->getOperand(0)));
}

/// Undoes `steps`, which are updates and reshapes listed last first, at the
/// start of `region`. Returns the tensor as it was before them.
static Value buildUndo(ArrayRef<Operation *> steps, Region &region) {
  Value tensor = steps.front()->getResult(0);
  OpBuilder undoer(region);
  for (Operation *step : steps) {
    auto update = dyn_cast<UpdateOpInterface>(step);
    if (!update) {
      tensor = undoReshape(undoer, step, tensor);
      continue;
    }
    Flags flags = update.getFlags() & Flags::Absolute;
    ImplicitLocOpBuilder b(update.getLoc(), update);
    auto saved = AtOp::create(b, update.getTensor(), update.getSubscript(),
                              update.getOob(), flags);
    if (auto type = cast<ShapedType>(saved.getType()); type.getRank() == 0)
      saved.getResult().setType(type.getElementType());
    tensor = SetOp::create(undoer, update.getLoc(), tensor,
                           update.getSubscript(), saved, update.getOob(),
                           flags | (update.getFlags() & Flags::Inplace));
  }
  return tensor;
}

/// If `region` yields or updates an older version of `updated`, rebuilds that
/// version in `region` by undoing the updates in between.
static void undoUpdates(Value updated, Region &region,
                        const SetVector<Value> &used) {
  constexpr size_t kMaxSteps = 64;
  SmallVector<Operation *> steps;
  Value old = updated;
  while (!used.contains(old)) {
    Operation *step = old.getDefiningOp();
    if (!(isa_and_present<UpdateOpInterface>(step) || regroupsAxes(step)) ||
        steps.size() == kMaxSteps ||
        step->getBlock() != region.getParentOp()->getBlock())
      return;
    steps.push_back(step);
    old = step->getOperand(0);
  }
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : old.getUses())
    if (region.isAncestor(use.getOwner()->getParentRegion()))
      uses.push_back(&use);
  auto needsWhole = [](OpOperand *use) {
    return isa<scf::YieldOp>(use->getOwner()) || makesVersion(use->getOwner());
  };
  if (llvm::all_of(steps, regroupsAxes) || llvm::none_of(uses, needsWhole) ||
      costsMoreThanCopies(countOverwrittenBytes(steps), steps))
    return;
  Value restored = buildUndo(steps, region);
  for (OpOperand *use : uses)
    use->set(restored);
}

/// Sinks into `region` the updates and other tensor ops that only it uses.
/// Upstream's `controlFlowSink` misses values used in a sunk op's regions.
static void sinkVersions(Region &region) {
  Block *block = region.getParentOp()->getBlock();
  SetVector<Value> pending, inputs;
  getUsedValuesDefinedAbove(region, pending);
  SetVector<Operation *> sunk;
  auto isInside = [&](Operation *user) {
    return region.isAncestor(user->getParentRegion()) ||
           sunk.contains(block->findAncestorOpInBlock(*user));
  };
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val().getDefiningOp();
    if (!op || op->getBlock() != block ||
        !(makesVersion(op) || isa<linalg::LinalgOp>(op)) ||
        !llvm::all_of(op->getUsers(), isInside) || !hasNoEffects(op) ||
        !sunk.insert(op))
      continue;
    pending.insert_range(getInputs(op));
    inputs.insert_range(getInputs(op));
  }

  // The inputs that are not sunk must stay alive until the branch.
  double keptBytes = 0;
  for (Value input : inputs)
    if (Operation *op = input.getDefiningOp();
        op && op->getBlock() == block && !sunk.contains(op) &&
        holdsElements(op) && !isUniform(input))
      keptBytes += estimateBytes(input.getType());
  SmallVector<Operation *> ops = sunk.takeVector();
  if (costsMoreThanCopies(keptBytes, ops))
    return;
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *op : llvm::reverse(ops))
    op->moveBefore(&region.front().front());
}

static void sinkOrUndoUpdates(Operation *branch) {
  llvm::for_each(branch->getRegions(), sinkVersions);

  SmallVector<SetVector<Value>, 2> used(branch->getNumRegions());
  for (auto [region, values] : llvm::zip_equal(branch->getRegions(), used))
    getUsedValuesDefinedAbove(region, values);
  for (auto [region, own] : llvm::zip_equal(branch->getRegions(), used))
    for (const SetVector<Value> &others : used)
      for (Value value : others)
        if (isTensor(value) && !region.empty())
          undoUpdates(value, region, own);
}

void iu::convertChoicesToBranches(Operation *root) {
  root->walk([](Operation *op) { convertChoiceToBranch(op, isVersion); });
  SmallVector<scf::IfOp> branches;
  root->walk([&](scf::IfOp op) { branches.push_back(op); });
  // Go backward: sinking into an outer or later branch may leave an update that
  // only an earlier one uses.
  for (scf::IfOp branch : llvm::reverse(branches))
    sinkOrUndoUpdates(branch);
}
