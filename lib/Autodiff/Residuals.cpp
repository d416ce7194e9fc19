//===- Residuals.cpp - Forward values for backward code -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The backward code gets a residual in the first of these ways that applies:
//
// - It is *restored*, if it is a version of a tensor that the block updates.
//   The backward code starts from the last version, and undoes the updates.
// - It is *recomputed*, if that is cheap and saves no tensor of similar size.
// - It is *saved* on a tape. If only one branch needs it, the branch saves it.
//
// So the memory that is saved grows with the work that the program does, and
// not with the size of its tensors.
//
//===----------------------------------------------------------------------===//

#include "Autodiff/Residuals.h"

#include "Autodiff/Snapshots.h"
#include "Autodiff/Tape.h"
#include "Autodiff/Undo.h"
#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
/// Maps the block argument of each restored carry to the backward loop, and the
/// number of that loop's result that holds the carry's restored init.
using RestoredCarries = DenseMap<Value, std::pair<Loop, unsigned>>;

class ResidualSupplier {
public:
  /// Without `restoredCarries`, nothing is restored, and every read is saved.
  ResidualSupplier(Reversal reversal, Tape &tape,
                   RestoredCarries *restoredCarries);

  LogicalResult run();
  /// A dry run of `run`. Returns the uses of each large tensor that would be
  /// saved, or be restored at a similar cost.
  SmallVector<SmallVector<OpOperand *>>
  findCostlyUses(const Counterparts &counterparts);

  /// The loops and branches that `run` has built to undo updates. The caller
  /// must still supply their residuals.
  SmallVector<Reversal> newReversals;

private:
  enum class Plan : uint8_t { Restore, Recompute, Save };
  /// The versions that lead to one yielded value, newest first.
  struct Chain {
    /// The number of the yielded value.
    unsigned number;
    SmallVector<Value> versions;
    /// The versions restored so far: `restored[i]` is a copy of `versions[i +
    /// 1]`.
    SmallVector<Value> restored;
    /// The carry of the backward loop that holds the newest version.
    std::optional<unsigned> carry;
  };

  bool isResidual(Value value) const {
    return value.getParentBlock() == &forward;
  }
  /// Returns whether the backward code can have `value` without saving it.
  bool isAvailable(Value value) const {
    return !isResidual(value) || getPlan(value) != Plan::Save;
  }
  Plan getPlan(Value residual) const {
    return plans.lookup_or(residual, Plan::Save);
  }
  bool canRecompute(Operation *op);
  void planRecomputation();
  void recomputeInBranch(Operation *op);

  void findChains();
  /// Undoes updates as needed, and returns a copy of
  /// `chain.versions[position]`.
  Value restore(TensorBuilder &b, Chain &chain, size_t position);

  void hoistExtent(tensor::DimOp op);
  LogicalResult supplyTo(Operation *op);
  FailureOr<Value> supply(Value residual, Operation *user);

  Block &forward, &backward;
  std::optional<Loop> loop;
  Tape &tape;
  RestoredCarries *restoredCarries;

  SmallVector<Chain, 0> chains;
  /// Maps a version to its index in `chains` and its index in that chain.
  DenseMap<Value, std::pair<size_t, size_t>> places;
  DenseMap<Value, Plan> plans;
  /// Caches the forward code's `tensor.dim` for each tensor and axis.
  DenseMap<std::pair<Value, int64_t>, Value> extents;
  DenseMap<Value, Value> supplied;
};
} // namespace

ResidualSupplier::ResidualSupplier(Reversal reversal, Tape &tape,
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
static bool readsLargePart(Operation *read) {
  constexpr int64_t kFraction = 4, kFewElements = 1024;
  auto from = cast<ShapedType>(read->getOperand(0).getType());
  auto to = dyn_cast<ShapedType>(read->getResult(0).getType());
  if (!to || to.hasStaticShape())
    return to && from.hasStaticShape() && to.getNumElements() > kFewElements &&
           to.getNumElements() >= from.getNumElements() / kFraction;
  return llvm::none_of(read->getOperands().drop_front(), isTensor);
}

bool ResidualSupplier::canRecompute(Operation *op) {
  auto isAvailable = [&](Value value) { return this->isAvailable(value); };
  if (!isMemoryEffectFree(op))
    return false;
  if (isa<tensor::DimOp>(op))
    return !isResidual(op->getOperand(0));
  if (isa<tensor::EmptyOp, tensor::SplatOp>(op))
    return true;
  if (isReshape(op))
    return isAvailable(op->getOperand(0));
  if (isa<AtOp, tensor::ExtractSliceOp>(op))
    return restoredCarries && readsLargePart(op) &&
           isAvailable(op->getOperand(0));

  auto dense = dyn_cast<linalg::LinalgOp>(op);
  if (!dense)
    return op->getNumRegions() == 0 &&
           llvm::none_of(op->getOperands(), isTensor) &&
           llvm::all_of(op->getOperands(), isAvailable);
  // A broadcast operand is smaller than the result, so it may be saved instead.
  // All other tensors must be available without being saved.
  SmallVector<Value> large =
      llvm::filter_to_vector(getCaptures(op->getRegions()), isTensor);
  for (OpOperand &operand : op->getOpOperands())
    if (dense.getMatchingIndexingMap(&operand).isPermutation())
      large.push_back(operand.get());
  return dense.isAllParallelLoops() && llvm::all_of(large, isAvailable);
}

void ResidualSupplier::planRecomputation() {
  for (Operation &op : forward) {
    if (auto dim = dyn_cast<tensor::DimOp>(op))
      hoistExtent(dim);
    if (canRecompute(&op))
      for (Value result : op.getResults())
        plans.try_emplace(result, Plan::Recompute);
  }
  for (Operation &op : llvm::reverse(forward))
    if (op.getNumResults() == 1 && !Tape::isSmall(op.getResult(0)) &&
        getPlan(op.getResult(0)) == Plan::Recompute)
      recomputeInBranch(&op);
}

/// If only one backward branch uses the result of `op`, clones `op` into the
/// sides that use it. Its operands are then needed by those sides alone.
void ResidualSupplier::recomputeInBranch(Operation *op) {
  Operation *branch = nullptr;
  llvm::MapVector<Block *, SmallVector<OpOperand *>> sides;
  for (OpOperand &use : op->getUses()) {
    Operation *outer = backward.findAncestorOpInBlock(*use.getOwner());
    if (!outer || isa<tensor::DimOp>(use.getOwner()))
      continue;
    if (!isa<scf::IfOp>(outer) || (branch && branch != outer))
      return;
    branch = outer;
    // Find the innermost side around the use that is not inside a loop.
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

SmallVector<SmallVector<OpOperand *>>
ResidualSupplier::findCostlyUses(const Counterparts &counterparts) {
  for (const Chain &chain : chains)
    if (overwritesLargePart(chain.versions))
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
  // If a side of a branch replaces a tensor, restoring costs a copy on each run
  // of the side. If only that side uses the tensor, saving may copy less often.
  for (const Chain &chain : chains)
    for (auto [newer, older] :
         llvm::zip(chain.versions, llvm::drop_begin(chain.versions)))
      if (Block *side = getReplacingSide(newer);
          side && llvm::all_of(uses.lookup(older), [&](OpOperand *use) {
            return isInBackwardOf(side, *use, counterparts);
          }))
        plans[older] = Plan::Save;
  uses.remove_if([&](const auto &entry) { return isAvailable(entry.first); });
  return llvm::to_vector(llvm::make_second_range(uses));
}

//===----------------------------------------------------------------------===//
// Restoring
//===----------------------------------------------------------------------===//

void ResidualSupplier::findChains() {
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

Value ResidualSupplier::restore(TensorBuilder &b, Chain &chain,
                                size_t position) {
  Value newest = forward.getParentOp()->getResult(chain.number);
  if (std::optional<Loop> reverse = Loop::match(backward.getParentOp())) {
    if (!chain.carry)
      chain.carry = reverse->append(newest);
    newest = reverse->getArguments()[*chain.carry];
  }

  // The backward loop of an inner loop may have undone its updates already.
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

/// Keeps a `tensor.dim` from making its whole tensor a residual. Takes the
/// extent from a tensor outside the block, or else computes it in forward code.
void ResidualSupplier::hoistExtent(tensor::DimOp op) {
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

FailureOr<Value> ResidualSupplier::supply(Value residual, Operation *user) {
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
  // A copy outside the backward block is a result of the forward branch. Do not
  // cache it, since the branch is rebuilt whenever it gets another result.
  if (copy.getParentBlock() == &backward)
    supplied[residual] = copy;

  // The new ops may have residuals of their own.
  auto begin = previous ? std::next(previous->getIterator()) : backward.begin();
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(
           llvm::make_range(begin, user->getIterator()))))
    if (failed(supplyTo(op)))
      return failure();
  return copy;
}

LogicalResult ResidualSupplier::supplyTo(Operation *op) {
  op->walk([&](tensor::DimOp dim) { hoistExtent(dim); });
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

LogicalResult ResidualSupplier::run() {
  planRecomputation();
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(backward)))
    if (failed(supplyTo(op)))
      return failure();

  // An iteration's oldest version is the previous iteration's newest.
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
// All reversals
//===----------------------------------------------------------------------===//

/// Makes the branches in `reversal` save the tensors that only they need.
static LogicalResult saveInBranches(Reversal reversal, Tape &tape,
                                    RestoredCarries *restoredCarries,
                                    const Counterparts &counterparts) {
  if (!tape.repeats())
    return success();
  llvm::MapVector<Block *, Reversal> sides;
  for (ArrayRef<OpOperand *> uses :
       ResidualSupplier(reversal, tape, restoredCarries)
           .findCostlyUses(counterparts))
    for (Reversal side : takeSnapshots(uses, reversal, counterparts))
      sides.try_emplace(side.backward, side);
  for (Reversal side : llvm::make_second_range(sides)) {
    Tape sideTape(side);
    if (failed(saveInBranches(side, sideTape, nullptr, counterparts)) ||
        failed(ResidualSupplier(side, sideTape, nullptr).run()))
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
    ResidualSupplier first(reversal, tape, &restoredCarries);
    if (failed(first.run()))
      return failure();
    // Undoing an update creates residuals: the elements that it overwrote.
    for (Reversal inner : first.newReversals) {
      Tape innerTape(inner);
      if (failed(ResidualSupplier(inner, innerTape, nullptr).run()))
        return failure();
    }
    if (failed(ResidualSupplier(reversal, tape, nullptr).run()))
      return failure();
  }
  return success();
}
