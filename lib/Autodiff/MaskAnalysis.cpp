//===- MaskAnalysis.cpp - Which derivatives need masks --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each op contributes implications such as "the tangent of %sum is full if the
// tangent of %x is". The analysis is optimistic: it assumes every conclusion,
// and withdraws a conclusion once all its implications have lost a premise.
// Optimism is sound because every cycle of implications goes around a loop, and
// so is an induction over the iterations. A missing implication costs a mask,
// but never changes a result.
//
//===----------------------------------------------------------------------===//

#include "Autodiff/MaskAnalysis.h"

#include "Analysis/ExtentAnalysis.h"
#include "Analysis/IndexAnalysis.h"
#include "Autodiff/ControlFlow.h"
#include "IR/Values.h"
#include "IndexedUpdate/Autodiff/DifferentiableOpInterface.h"
#include "Transforms/Common/Access.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

//===----------------------------------------------------------------------===//
// Questions about ops
//===----------------------------------------------------------------------===//

bool iu::isSelectLike(Operation *op) {
  return isa<arith::MaximumFOp, arith::MaxNumFOp, arith::MinimumFOp,
             arith::MinNumFOp, arith::SelectOp>(op);
}

bool iu::preservesZeros(Operation *op) {
  auto isOrdinary = [](Value factor) {
    APFloat number(0.0);
    return matchPattern(factor, m_ConstantFloat(&number)) &&
           number.isFiniteNonZero();
  };
  if (isa<arith::MulFOp>(op))
    return llvm::any_of(op->getOperands(), isOrdinary);
  if (isa<arith::DivFOp>(op))
    return isOrdinary(op->getOperand(1));
  return isSelectLike(op) ||
         isa<IUDialect, linalg::LinalgDialect, scf::SCFDialect,
             tensor::TensorDialect>(op->getDialect()) ||
         isa<arith::AddFOp, arith::ExtFOp, arith::NegFOp, arith::SubFOp,
             arith::TruncFOp, complex::AddOp, complex::ConjOp,
             complex::CreateOp, complex::ImOp, complex::NegOp, complex::ReOp,
             complex::SubOp, math::AbsFOp, math::CopySignOp>(op);
}

static bool isRead(Operation *op) {
  return isa<AtOp, tensor::ExtractOp, tensor::ExtractSliceOp>(op);
}

static bool overwrites(Operation *op) {
  return isa<SetOp, tensor::InsertOp, tensor::InsertSliceOp>(op);
}

static bool mayDrop(Operation *op) {
  if (auto fetch = dyn_cast<FetchOp>(op))
    return fetch.getDrops();
  if (isa<SendOp>(op))
    return true;
  auto indexed = dyn_cast<IndexedOpInterface>(op);
  return indexed && indexed.getOob() == OobMode::Drop &&
         !IndexAnalysis(indexed).isInBounds();
}

static bool mayRepeat(Operation *op) {
  auto indexed = dyn_cast<IndexedOpInterface>(op);
  return indexed && !IndexAnalysis(indexed).isUnique();
}

/// Returns whether broadcasting `array` to `shape` uses each of its elements.
static bool survivesBroadcast(Value array, ArrayRef<int64_t> shape) {
  return llvm::all_of(llvm::zip_longest(llvm::reverse(getStaticShape(array)),
                                        llvm::reverse(shape)),
                      [](auto extents) {
                        auto [from, to] = extents;
                        return from.value_or(1) != 1 || to.value_or(1) > 0;
                      });
}

/// Returns whether every element of the value of `update` reaches the result.
static bool keepsWholeValue(Operation *update) {
  auto indexed = dyn_cast<IndexedOpInterface>(update);
  if (mayDrop(update) || (overwrites(update) && mayRepeat(update)))
    return false;
  if (!indexed)
    return true;
  SmallVector<int64_t> shape = IndexAnalysis(indexed).getLayout().shape;
  ExtentAnalysis extents;
  for (auto [dim, extent] : llvm::enumerate(shape))
    if (auto origin = extents.find(indexed, dim);
        origin && extents.isPositive(*origin))
      extent = 1;
  return survivesBroadcast(getWrittenValue(update), shape);
}

static bool differOnlyInUnitAxes(Value lhs, Value rhs) {
  auto getOthers = [](Value array) {
    SmallVector<ExtentAnalysis::Origin> axes;
    for (auto [axis, extent] : llvm::enumerate(getStaticShape(array)))
      if (extent != 1)
        axes.emplace_back(array, axis);
    return axes;
  };
  ExtentAnalysis extents;
  return llvm::equal(getOthers(lhs), getOthers(rhs),
                     [&](auto x, auto y) { return extents.areEqual(x, y); });
}

/// Returns whether `count` disjoint reads the size of `read` cover its tensor.
static bool readsAll(Operation *read, int64_t count = 1) {
  ArrayRef<int64_t> from = getStaticShape(read->getOperand(0));
  ArrayRef<int64_t> to = getStaticShape(read->getResult(0));
  if (count == 1 &&
      differOnlyInUnitAxes(read->getOperand(0), read->getResult(0)))
    return !mayDrop(read) && !mayRepeat(read);
  return ShapedType::isStaticShape(from) && ShapedType::isStaticShape(to) &&
         count > 0 && ShapedType::getNumElements(from) % count == 0 &&
         ShapedType::getNumElements(from) / count ==
             ShapedType::getNumElements(to) &&
         !mayDrop(read) && !mayRepeat(read);
}

static bool readsWhatIsWritten(Operation *read, Operation *update) {
  if (auto extract = dyn_cast<tensor::ExtractOp>(read)) {
    auto insert = dyn_cast<tensor::InsertOp>(update);
    return insert && llvm::equal(extract.getIndices(), insert.getIndices());
  }
  auto at = dyn_cast<AtOp>(read);
  auto indexed = dyn_cast<IndexedOpInterface>(update);
  return at && indexed && selectAlike(at, indexed);
}

/// Returns whether no two iterations of `loop` give `number` the same value.
static bool differsPerIteration(Value number, scf::ForOp loop) {
  if (number == loop.getInductionVar())
    return true;
  Operation *op = number.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::IndexCastOp, arith::SubIOp>(op))
    return false;
  auto varying = llvm::filter_to_vector(op->getOperands(), [&](Value operand) {
    return !loop.isDefinedOutsideOfLoop(operand) &&
           !matchPattern(operand, m_Constant());
  });
  return varying.size() == 1 && differsPerIteration(varying.front(), loop);
}

/// Returns whether `op` is directly in an `scf.for`, and selects different
/// positions on each iteration, as `x[i]` does.
static bool advancesWithLoop(Operation *op) {
  auto indexed = dyn_cast<IndexedOpInterface>(op);
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  if (!indexed || !loop || indexed.getOob() == OobMode::Clip ||
      indexed.getOob() == OobMode::Wrap)
    return false;
  IndexAnalysis indices(indexed);
  return llvm::any_of(
      indices.getLayout().getEntries(SubscriptLayout::Entry::Position),
      [&](const SubscriptLayout::Entry &entry) {
        Term index = entry.item.getIndex();
        return index.isValue() && differsPerIteration(index.getValue(), loop) &&
               (indexed.hasFlag(Flags::Absolute) ||
                indices.isNonNegative(entry));
      });
}

/// Returns whether each loop of `op` that `map` omits is known to be nonempty.
static bool otherLoopsRun(linalg::LinalgOp op, AffineMap map) {
  return llvm::all_of(
      llvm::enumerate(op.getStaticLoopRanges()), [&](auto loop) {
        if (map.isFunctionOfDim(loop.index()) ||
            ShapedType::isStatic(loop.value()))
          return map.isFunctionOfDim(loop.index()) || loop.value() > 0;
        SmallVector<std::pair<Value, unsigned>> axes;
        op.mapIterationSpaceDimToAllOperandDims(loop.index(), axes);
        ExtentAnalysis extents;
        return llvm::any_of(
            axes, [&](auto axis) { return extents.isPositive(axis); });
      });
}

/// Calls `add` for the pairs of values between which `op` passes derivatives.
static void forEachDependency(Operation *op, const Activity &activity,
                              AddDependency add) {
  auto addIfActive = [&](Value from, Value to) {
    if (activity.isActive(from) && activity.isActive(to))
      add(from, to);
  };
  std::optional<Loop> loop = Loop::match(op);
  if (!loop)
    return cast<DifferentiableOpInterface>(op).getDependencies(addIfActive);
  for (unsigned carry : llvm::seq(loop->size())) {
    for (Value from : {loop->getInits()[carry], loop->getYielded()[carry]}) {
      addIfActive(from, loop->getArguments()[carry]);
      addIfActive(from, loop->getResults()[carry]);
    }
  }
}

//===----------------------------------------------------------------------===//
// Implications
//===----------------------------------------------------------------------===//

namespace {
/// The claim that a value's derivative is full. In reverse mode the block may
/// be nested in the value's own block. The claim is then that a single run of
/// the nested block makes the adjoint full.
struct Claim : std::pair<Value, Block *> {
  Claim(Value value, Block *block) : pair(value, block) {}
  Claim(Value value) : pair(value, value.getParentBlock()) {}
};

class Implications {
public:
  void add(Claim conclusion, ArrayRef<Claim> premises);
  void addForward(Operation *op, const Activity &activity);
  void addReverse(Operation *op, const Activity &activity);

  /// Returns the values whose derivatives are full.
  DenseSet<Value> solve();

private:
  void addReverse(const Loop &loop);
  void addReverse(linalg::LinalgOp op);
  void addReverseUpdate(Operation *op);

  /// The conclusion of each implication, until one of its premises fails.
  SmallVector<std::optional<Claim>> conclusions;
  /// For each claim, the number of unrefuted implications that conclude it.
  DenseMap<Claim::pair, unsigned> support;
  DenseMap<Claim::pair, SmallVector<size_t, 2>> dependents;
};
} // namespace

void Implications::add(Claim conclusion, ArrayRef<Claim> premises) {
  for (const Claim &premise : premises)
    dependents[premise].push_back(conclusions.size());
  conclusions.emplace_back(conclusion);
  ++support[conclusion];
}

DenseSet<Value> Implications::solve() {
  auto refuted =
      llvm::filter_to_vector(dependents.keys(), [&](Claim::pair claim) {
        return !support.contains(claim);
      });
  while (!refuted.empty()) {
    for (size_t number : dependents.lookup(refuted.pop_back_val())) {
      std::optional<Claim> claim = std::exchange(conclusions[number], {});
      if (claim && --support[*claim] == 0)
        refuted.push_back(*claim);
    }
  }
  DenseSet<Value> full;
  for (auto [claim, count] : support)
    if (count != 0 && claim.first.getParentBlock() == claim.second)
      full.insert(claim.first);
  return full;
}

void Implications::addForward(Operation *op, const Activity &activity) {
  Value result = op->getResult(0);
  if (std::optional<Loop> loop = Loop::match(op)) {
    for (auto [init, argument, yielded, last] :
         llvm::zip_equal(loop->getInits(), loop->getArguments(),
                         loop->getYielded(), loop->getResults())) {
      add(argument, {init, yielded});
      add(last, {loop->getKnownTripCount() > 0 ? yielded : Value(argument)});
    }
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    for (auto [chosen, first, second] :
         llvm::zip_equal(op->getResults(), branch.thenYield().getOperands(),
                         branch.elseYield().getOperands()))
      add(chosen, {first, second});
  } else if (auto dense = dyn_cast<linalg::LinalgOp>(op)) {
    for (OpOperand *operand : dense.getOpOperandsMatchingBBargs())
      if (dense.isDpsInput(operand) || dense.isAllParallelLoops())
        add(dense.getMatchingBlockArgument(operand), {operand->get()});
    for (OpResult array : op->getResults())
      if (otherLoopsRun(dense, dense.getIndexingMapMatchingResult(array)))
        add(array,
            {dense.getBlock()->back().getOperand(array.getResultNumber())});
  } else if (op->hasTrait<AdditiveUpdate>()) {
    add(result, {op->getOperand(0)});
  } else if (Value tensor = getUpdatedTensor(op)) {
    add(result, {tensor, getWrittenValue(op)});
  } else if (isSelectLike(op) || isa<tensor::FromElementsOp>(op)) {
    add(result, llvm::to_vector_of<Claim>(
                    op->getOperands().drop_front(isa<arith::SelectOp>(op))));
  } else if (!isa<func::CallOp>(op) && !mayDrop(op)) {
    forEachDependency(op, activity,
                      [&](Value from, Value to) { add(to, {from}); });
  }
}

void Implications::addReverse(const Loop &loop) {
  Block *outside = loop.getOp()->getBlock(), *body = &loop.getBody();
  int64_t count = loop.getKnownTripCount();
  for (auto [init, argument, yielded, last] :
       llvm::zip_equal(loop.getInits(), loop.getArguments(), loop.getYielded(),
                       loop.getResults())) {
    add({yielded, body}, {argument, last});
    add({init, outside}, {argument, count > 0 ? Value(argument) : last});
    // In `y[i] = v`, no iteration overwrites what an earlier one wrote.
    auto set = yielded.getDefiningOp<SetOp>();
    if (set && set.getTensor() == argument && set->getBlock() == body &&
        advancesWithLoop(set) && keepsWholeValue(set))
      add({set.getValue(), body}, {last});
  }
  if (count == 0)
    return;
  for (Value input : getInputs(loop.getOp()))
    add({input, outside}, Claim(input, body));
  for (AtOp read : body->getOps<AtOp>())
    if (!loop.getOp()->isAncestor(
            read.getTensor().getParentBlock()->getParentOp()) &&
        readsAll(read, count) && advancesWithLoop(read))
      add({read.getTensor(), outside}, {read.getResult()});
}

void Implications::addReverse(linalg::LinalgOp op) {
  Block *outside = op->getBlock(), *body = op.getBlock();
  for (auto [element, result] :
       llvm::zip_equal(body->back().getOperands(), op->getResults()))
    add({element, body}, {result});
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    if (otherLoopsRun(op, op.getMatchingIndexingMap(operand)))
      add({operand->get(), outside}, {op.getMatchingBlockArgument(operand)});
  if (otherLoopsRun(op, AffineMap::get(op.getContext())))
    for (Value input : getInputs(op))
      add({input, outside}, Claim(input, body));
}

void Implications::addReverseUpdate(Operation *op) {
  Block *block = op->getBlock();
  Value tensor = getUpdatedTensor(op), result = op->getResult(0);
  if (!op->hasTrait<ExtremumUpdate>() && keepsWholeValue(op))
    add({getWrittenValue(op), block}, {result});
  if (op->hasTrait<AdditiveUpdate>())
    return add({tensor, block}, {result});
  // Overwritten elements still take part if a read selects exactly them.
  for (Operation *user : tensor.getUsers())
    if (user->getBlock() == block && readsWhatIsWritten(user, op))
      add({tensor, block}, {result, user->getResult(0)});
}

void Implications::addReverse(Operation *op, const Activity &activity) {
  Block *block = op->getBlock();
  if (std::optional<Loop> loop = Loop::match(op))
    return addReverse(*loop);
  if (auto dense = dyn_cast<linalg::LinalgOp>(op))
    return addReverse(dense);
  if (getUpdatedTensor(op))
    return addReverseUpdate(op);
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    for (Block *side : {branch.thenBlock(), branch.elseBlock()})
      for (auto [yielded, result] :
           llvm::zip_equal(side->back().getOperands(), op->getResults()))
        add({yielded, side}, {result});
    for (Value input : getInputs(op))
      add({input, block},
          {{input, branch.thenBlock()}, {input, branch.elseBlock()}});
    return;
  }
  if (isSelectLike(op) || isa<FetchOp, func::CallOp, SendOp>(op) ||
      (isRead(op) && !readsAll(op)) ||
      (isa<tensor::SplatOp>(op) &&
       !survivesBroadcast(op->getOperand(0), getStaticShape(op->getResult(0)))))
    return;
  forEachDependency(op, activity,
                    [&](Value from, Value to) { add({from, block}, {to}); });
}

//===----------------------------------------------------------------------===//
// MaskAnalysis
//===----------------------------------------------------------------------===//

MaskAnalysis::MaskAnalysis(Block &block, const Activity &activity, Mode mode,
                           ValueRange given, ValueRange wanted) {
  Implications implications;
  for (Value value : given)
    implications.add({value, &block}, /*premises=*/{});

  // `origins` maps each value to those whose derivatives flow into its own.
  // `pending` holds the values whose masks would be used.
  DenseMap<Value, SmallVector<Value, 2>> origins;
  SmallVector<Value> pending = wanted;
  block.walk([&](Operation *op) {
    if (!activity.isActive(op))
      return;
    if (mode == Mode::Forward)
      implications.addForward(op, activity);
    else
      implications.addReverse(op, activity);
    forEachDependency(op, activity, [&](Value from, Value to) {
      if (mode == Mode::Reverse)
        std::swap(from, to);
      origins[to].push_back(from);
      if (!preservesZeros(op))
        pending.push_back(from);
    });
  });

  full = implications.solve();
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (activity.isActive(value) && !isFull(value) &&
        masked.insert(value).second)
      pending.append(origins.lookup(value));
  }
}
