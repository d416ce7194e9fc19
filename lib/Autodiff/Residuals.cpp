//===- Residuals.cpp - Forward values for backward code -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A residual is, in order of preference:
//
// - restored, if it is a version of a tensor that the block updates: the
//   backward code starts from the last version and takes the updates back;
// - recomputed, if that is cheap and needs nothing as large to be saved;
// - saved on a tape, and by a branch if only the backward code of that uses it.
//
// So what is saved follows the work that was done, not the size of the tensors.
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Residuals.h"

#include "Autodiff/Tape.h"
#include "Autodiff/Versions.h"
#include "IR/SubscriptLayout.h"
#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::iu;

// Upstream's builders would fill the blocks before any op holds them, but rules
// ask what a region uses from above.

SmallVector<Value>
iu::buildReverseLoop(TensorBuilder &b, ValueRange inits,
                     function_ref<SmallVector<Value>(ValueRange)> body) {
  Value zero = b.index(0);
  auto loop =
      scf::ForOp::create(b, zero, zero, b.index(1), inits,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(b, body(loop.getRegionIterArgs()));
  return loop.getResults();
}

SmallVector<Value>
iu::buildReverseBranch(TensorBuilder &b, scf::IfOp forward,
                       function_ref<SmallVector<Value>(Block &)> body) {
  auto branch = scf::IfOp::create(b, TypeRange(), forward.getCondition());
  for (auto [from, to] :
       llvm::zip_equal(forward->getRegions(), branch->getRegions()))
    b.fillRegion(to, /*types=*/{}, [&, &block = from.front()](ValueRange) {
      scf::YieldOp::create(b, body(block));
    });
  return changeResults(branch, /*erased=*/{},
                       branch.thenYield().getOperandTypes())
      ->getResults();
}

namespace {
/// For a carried argument that has been restored: the backward loop, and which
/// of its results is the forward loop's init.
using RestoredCarries = DenseMap<Value, std::pair<Loop, unsigned>>;
/// The forward block of each backward block.
using Counterparts = DenseMap<Block *, Block *>;

/// Supplies the residuals of one reversal.
class Supplier {
public:
  /// Without `restoredCarries`, nothing is restored, and every read is saved.
  Supplier(Reversal reversal, Tape &tape, RestoredCarries *restoredCarries);

  LogicalResult run();
  /// Instead of that, returns the uses of each tensor that costs its size to
  /// supply.
  SmallVector<SmallVector<OpOperand *>>
  findCostlyUses(const Counterparts &counterparts);

  /// What taking updates back has built. Their residuals are not yet supplied.
  SmallVector<Reversal> newReversals;

private:
  enum class Plan : uint8_t { Restore, Recompute, Save };
  /// The versions that lead to one yielded value, newest first.
  struct Chain {
    unsigned number;
    SmallVector<Value> versions;
    /// The elements of the second version and on, as far as they are restored.
    SmallVector<Value> restored;
    /// The carried value of the backward loop that holds the newest.
    std::optional<unsigned> carry;
  };

  bool isResidual(Value value) const {
    return value.getParentBlock() == &forward;
  }
  bool isFree(Value value) const {
    return !isResidual(value) || getPlan(value) != Plan::Save;
  }
  Plan getPlan(Value residual) const {
    return plans.lookup_or(residual, Plan::Save);
  }
  bool canRecompute(Operation *op);
  void planRecomputation();
  void recomputeInBranch(Operation *op);

  void findChains();
  Value restore(TensorBuilder &b, Chain &chain, size_t position);

  void measureEarly(tensor::DimOp op);
  LogicalResult supplyTo(Operation *op);
  FailureOr<Value> supply(Value residual, Operation *user);

  Block &forward, &backward;
  std::optional<Loop> loop;
  Tape &tape;
  RestoredCarries *restoredCarries;

  SmallVector<Chain, 0> chains;
  /// The chain of each version, and its position there.
  DenseMap<Value, std::pair<size_t, size_t>> places;
  DenseMap<Value, Plan> plans;
  DenseMap<std::pair<Value, int64_t>, Value> extents;
  DenseMap<Value, Value> supplied;
};
} // namespace

Supplier::Supplier(Reversal reversal, Tape &tape,
                   RestoredCarries *restoredCarries)
    : forward(*reversal.forward), backward(*reversal.backward),
      loop(Loop::match(forward.getParentOp())), tape(tape),
      restoredCarries(restoredCarries) {
  if (Value counterpart = tape.getInductionVariable()) {
    supplied[forward.getArgument(0)] = counterpart;
    plans[forward.getArgument(0)] = Plan::Recompute;
  }
  if (restoredCarries)
    findChains();
}

//===----------------------------------------------------------------------===//
// Plans
//===----------------------------------------------------------------------===//

/// Returns whether a read may take so much of its tensor that saving the result
/// would cost about as much as saving the tensor.
static bool readsMuch(Operation *read) {
  constexpr int64_t kFraction = 4, kFewElements = 1024;
  auto from = cast<ShapedType>(read->getOperand(0).getType());
  auto to = dyn_cast<ShapedType>(read->getResult(0).getType());
  if (!to || to.hasStaticShape())
    return to && from.hasStaticShape() && to.getNumElements() > kFewElements &&
           to.getNumElements() >= from.getNumElements() / kFraction;
  return llvm::none_of(read->getOperands().drop_front(), isTensor);
}

bool Supplier::canRecompute(Operation *op) {
  auto isFree = [&](Value value) { return this->isFree(value); };
  if (!isMemoryEffectFree(op))
    return false;
  if (isa<tensor::DimOp>(op))
    return !isResidual(op->getOperand(0));
  if (isa<tensor::EmptyOp, tensor::SplatOp>(op))
    return true;
  if (isReshape(op))
    return isFree(op->getOperand(0));
  if (isa<AtOp, tensor::ExtractSliceOp>(op))
    return restoredCarries && readsMuch(op) && isFree(op->getOperand(0));

  auto dense = dyn_cast<linalg::LinalgOp>(op);
  if (!dense)
    return op->getNumRegions() == 0 &&
           llvm::none_of(op->getOperands(), isTensor) &&
           llvm::all_of(op->getOperands(), isFree);
  // What is broadcast is smaller than the result, and so cheaper to save.
  SetVector<Value> large;
  getUsedValuesDefinedAbove(op->getRegions(), large);
  large.remove_if([](Value value) { return !isTensor(value); });
  for (OpOperand &operand : op->getOpOperands())
    if (dense.getMatchingIndexingMap(&operand).isPermutation())
      large.insert(operand.get());
  return dense.isAllParallelLoops() && llvm::all_of(large, isFree);
}

void Supplier::planRecomputation() {
  for (Operation &op : forward) {
    if (auto dim = dyn_cast<tensor::DimOp>(op))
      measureEarly(dim);
    if (canRecompute(&op))
      for (Value result : op.getResults())
        plans.try_emplace(result, Plan::Recompute);
  }
  for (Operation &op : llvm::reverse(forward))
    if (op.getNumResults() == 1 && !Tape::isSmall(op.getResult(0)) &&
        getPlan(op.getResult(0)) == Plan::Recompute)
      recomputeInBranch(&op);
}

/// If just one backward branch needs the result of `op`, the sides that use it
/// compute it. What that takes is then needed by those sides alone.
void Supplier::recomputeInBranch(Operation *op) {
  Operation *branch = nullptr;
  llvm::MapVector<Block *, SmallVector<OpOperand *>> sides;
  for (OpOperand &use : op->getUses()) {
    Operation *outer = backward.findAncestorOpInBlock(*use.getOwner());
    if (!outer || isa<tensor::DimOp>(use.getOwner()))
      continue;
    if (!isa<scf::IfOp>(outer) || (branch && branch != outer))
      return;
    branch = outer;
    // The innermost side that no loop repeats.
    Block *side = use.getOwner()->getBlock();
    for (Operation *holder = side->getParentOp(); holder != branch;
         holder = holder->getParentOp())
      if (!isa<scf::IfOp>(holder))
        side = holder->getBlock();
    sides[side].push_back(&use);
  }
  for (auto &[side, uses] : sides) {
    Value copy = OpBuilder::atBlockBegin(side).clone(*op)->getResult(0);
    for (OpOperand *use : uses)
      use->set(copy);
  }
}

/// Returns whether `use` lies in the backward code of `side`.
static bool isFor(Block *side, OpOperand &use,
                  const Counterparts &counterparts) {
  for (Operation *op = use.getOwner(); op; op = op->getParentOp())
    if (counterparts.lookup(op->getBlock()) == side)
      return true;
  return false;
}

SmallVector<SmallVector<OpOperand *>>
Supplier::findCostlyUses(const Counterparts &counterparts) {
  for (const Chain &chain : chains)
    if (overwritesMuch(chain.versions))
      for (Value version : chain.versions)
        plans[version] = Plan::Save;
  planRecomputation();

  llvm::MapVector<Value, SmallVector<OpOperand *>> uses;
  backward.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (isResidual(use.get()) && !Tape::isSmall(use.get()) &&
          !isa<tensor::DimOp>(op))
        uses[use.get()].push_back(&use);
  });
  // A side that replaces a tensor copies it on every run, for it to be
  // restored. If it is the only user, it may need the tensor less often.
  for (const Chain &chain : chains)
    for (auto [newer, older] :
         llvm::zip(chain.versions, llvm::drop_begin(chain.versions)))
      if (Block *side = getReplacingSide(newer);
          side && llvm::all_of(uses.lookup(older), [&](OpOperand *use) {
            return isFor(side, *use, counterparts);
          }))
        plans[older] = Plan::Save;
  uses.remove_if([&](const auto &entry) { return isFree(entry.first); });
  return llvm::to_vector(llvm::make_second_range(uses));
}

//===----------------------------------------------------------------------===//
// Versions
//===----------------------------------------------------------------------===//

void Supplier::findChains() {
  for (auto [number, newest] : llvm::enumerate(forward.back().getOperands())) {
    if (!isa<RankedTensorType>(newest.getType()))
      continue;
    SmallVector<Value> versions = getVersions(newest, forward);
    if (loop ? versions.back() != loop->getArguments()[number]
             : isResidual(versions.back()))
      continue;
    for (auto [position, version] : llvm::enumerate(versions)) {
      places.try_emplace(version, chains.size(), position);
      plans[version] = Plan::Restore;
    }
    chains.push_back({unsigned(number), versions, {}, std::nullopt});
  }
}

Value Supplier::restore(TensorBuilder &b, Chain &chain, size_t position) {
  Value newest = forward.getParentOp()->getResult(chain.number);
  if (std::optional<Loop> reverse = Loop::match(backward.getParentOp())) {
    if (!chain.carry)
      chain.carry = reverse->append(newest);
    newest = reverse->getArguments()[*chain.carry];
  }

  // An inner backward loop may have taken its loop's updates back already.
  auto findRestored = [&](OpResult version) -> Value {
    std::optional<Loop> inner = Loop::match(version.getOwner());
    if (!inner)
      return nullptr;
    auto entry =
        restoredCarries->find(inner->getArguments()[version.getResultNumber()]);
    if (entry == restoredCarries->end())
      return nullptr;
    auto [reverse, carry] = entry->second;
    bool isDone = reverse.getOp()->getBlock() == &backward &&
                  reverse.getOp()->isBeforeInBlock(&*b.getInsertionPoint());
    return isDone ? reverse.getResults()[carry] : Value();
  };
  while (chain.restored.size() < position) {
    Value version = chain.versions[chain.restored.size()];
    Value older = findRestored(cast<OpResult>(version));
    if (!older)
      older = buildUndo(b, version,
                        chain.restored.empty() ? newest : chain.restored.back(),
                        newReversals);
    chain.restored.push_back(older);
  }
  return position == 0 ? newest : chain.restored[position - 1];
}

//===----------------------------------------------------------------------===//
// Uses
//===----------------------------------------------------------------------===//

/// Sees that an extent costs no more than a scalar: it is taken from a tensor
/// outside the block if possible, and otherwise in the forward code.
void Supplier::measureEarly(tensor::DimOp op) {
  Value source = getShapeSource(op.getSource());
  if (loop && isResidual(source))
    for (auto [init, argument, yielded] : llvm::zip_equal(
             loop->getInits(), loop->getArguments(), loop->getYielded()))
      if (source == argument && getShapeSource(yielded) == argument)
        source = init;
  op.getSourceMutable().set(source);

  std::optional<int64_t> axis = op.getConstantIndex();
  if (!isResidual(source) || !axis || forward.findAncestorOpInBlock(*op))
    return;
  Value &extent = extents[{source, *axis}];
  if (!extent) {
    TensorBuilder b(op);
    b.setInsertionPointAfterValue(source);
    extent = tensor::DimOp::create(b, source, *axis);
  }
  op.replaceAllUsesWith(extent);
}

FailureOr<Value> Supplier::supply(Value residual, Operation *user) {
  if (Value known = supplied.lookup(residual))
    return known;
  TensorBuilder b(user);
  Plan plan = getPlan(residual);
  if (plan == Plan::Restore) {
    auto [chain, position] = places.at(residual);
    return restore(b, chains[chain], position);
  }
  if (plan == Plan::Save && !Tape::canHold(residual.getType()))
    return emitError(residual.getLoc(), "cannot save a value of type ")
           << residual.getType() << " for the derivative";

  Operation *previous = user->getPrevNode();
  Value copy;
  if (plan == Plan::Save) {
    copy = tape.save(b, residual);
  } else {
    auto result = cast<OpResult>(residual);
    copy = b.clone(*result.getOwner())->getResult(result.getResultNumber());
  }
  // The result of a branch goes with the op, when that is next replaced.
  if (copy.getParentBlock() == &backward)
    supplied[residual] = copy;

  auto begin = previous ? std::next(previous->getIterator()) : backward.begin();
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(
           llvm::make_range(begin, user->getIterator()))))
    if (failed(supplyTo(op)))
      return failure();
  return copy;
}

LogicalResult Supplier::supplyTo(Operation *op) {
  op->walk([&](tensor::DimOp dim) { measureEarly(dim); });
  SmallVector<OpOperand *> uses;
  op->walk([&](Operation *nested) {
    if (isa<tensor::DimOp>(nested) && nested->use_empty())
      return;
    for (OpOperand &use : nested->getOpOperands())
      if (isResidual(use.get()))
        uses.push_back(&use);
  });
  for (OpOperand *use : uses) {
    FailureOr<Value> copy = supply(use->get(), op);
    if (failed(copy))
      return failure();
    use->set(*copy);
  }
  return success();
}

LogicalResult Supplier::run() {
  planRecomputation();
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(backward)))
    if (failed(supplyTo(op)))
      return failure();

  // The iteration before needs its own last version.
  for (Chain &chain : chains) {
    if (!chain.carry)
      continue;
    TensorBuilder b(backward.getTerminator());
    Value oldest = restore(b, chain, chain.versions.size() - 1);
    Loop reverse = *Loop::match(backward.getParentOp());
    reverse.setYielded(*chain.carry, oldest);
    restoredCarries->try_emplace(chain.versions.back(), reverse, *chain.carry);
  }

  backward.walk([](tensor::DimOp dim) {
    if (dim.use_empty())
      dim.erase();
  });
  return success();
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

/// Returns the reversal of the side of a branch, directly in `outer`, whose
/// backward code makes `use`, if the value is at hand in its forward code.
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

/// If `uses` of a tensor all lie in branches, and some runs of `outer` may have
/// none, points them at snapshots that the branches take. Returns those sides.
static SmallVector<Reversal> takeSnapshots(ArrayRef<OpOperand *> uses,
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

/// Has the branches in `reversal` save the tensors that only they need.
static LogicalResult saveInBranches(Reversal reversal, Tape &tape,
                                    RestoredCarries *restoredCarries,
                                    const Counterparts &counterparts) {
  if (!tape.repeats())
    return success();
  llvm::MapVector<Block *, Reversal> sides;
  for (ArrayRef<OpOperand *> uses :
       Supplier(reversal, tape, restoredCarries).findCostlyUses(counterparts))
    for (Reversal side : takeSnapshots(uses, reversal, counterparts))
      sides.try_emplace(side.backward, side);
  for (Reversal side : llvm::make_second_range(sides)) {
    Tape sideTape(side);
    if (failed(saveInBranches(side, sideTape, nullptr, counterparts)) ||
        failed(Supplier(side, sideTape, nullptr).run()))
      return failure();
  }
  return success();
}

LogicalResult iu::supplyResiduals(ArrayRef<Reversal> reversals) {
  Counterparts counterparts;
  for (Reversal reversal : reversals)
    counterparts[reversal.backward] = reversal.forward;

  RestoredCarries restoredCarries;
  for (Reversal reversal : reversals) {
    Tape tape(reversal);
    if (failed(saveInBranches(reversal, tape, &restoredCarries, counterparts)))
      return failure();
    Supplier first(reversal, tape, &restoredCarries);
    if (failed(first.run()))
      return failure();
    // Then comes what taking the updates back needs: the overwritten elements.
    for (Reversal inner : first.newReversals) {
      Tape innerTape(inner);
      if (failed(Supplier(inner, innerTape, nullptr).run()))
        return failure();
    }
    if (failed(Supplier(reversal, tape, nullptr).run()))
      return failure();
  }
  return success();
}
