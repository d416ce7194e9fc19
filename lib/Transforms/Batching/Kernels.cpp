//===- Kernels.cpp - Batches scalar code ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Combiner.h"
#include "IR/Values.h"
#include "Transforms/Batching/Batcher.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

/// Upstream calls remainders and `tensor.extract` speculatable.
static bool mayFail(Operation *op) {
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return !matchPattern(op->getOperand(1), m_NonZero());
  return !isPure(op) || isa<math::IPowIOp, tensor::ExtractOp>(op);
}

bool batching::mayFail(Region &body) {
  return body
      .walk([](Operation *op) -> WalkResult { return success(!::mayFail(op)); })
      .wasInterrupted();
}

Values batching::getBatchedCaptures(Operation *op, const Variation &variation) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(op->getRegions(), captures);
  captures.remove_if([&](Value x) { return !variation.isBatched(x); });
  return Values(captures.getArrayRef());
}

/// Returns what `body` builds if `isActive`, and otherwise zeros.
static Values buildIfActive(TensorBuilder &b, Value isActive,
                            function_ref<Values()> body) {
  if (!isActive)
    return body();
  Values results;
  auto branch = scf::IfOp::create(
      b, isActive,
      [&](OpBuilder &, Location) { scf::YieldOp::create(b, results = body()); },
      [&](OpBuilder &, Location) {
        scf::YieldOp::create(b, llvm::map_to_vector(results, [&](Value x) {
                               return b.constant(x.getType(), 0);
                             }));
      });
  return branch.getResults();
}

void batching::batchScalarOp(Batcher &batcher, Operation *op) {
  TensorBuilder &b = batcher.getBuilder();
  Values arrays = batcher.getLike(op->getOperands(), op->getOperands());
  bool isGuarded = batcher.getActive() && ::mayFail(op);
  if (isGuarded)
    arrays.push_back(batcher.getActive());
  for (OpResult result : op->getOpResults()) {
    auto body = [&](ValueRange elements) {
      auto compute = [&]() -> Values {
        Operation *copy = b.clone(*op);
        copy->setOperands(elements.drop_back(isGuarded));
        return {copy->getResult(result.getResultNumber())};
      };
      return buildIfActive(b, isGuarded ? elements.back() : Value(),
                           compute)[0];
    };
    batcher.set(result, mapRows(b, arrays, body));
  }
}

/// Makes `use`, which holds a batch in the place of a tensor, use its row
/// `row`.
static void useRow(OpOperand &use, Value row) {
  Operation *user = use.getOwner();
  TensorBuilder b(user);
  if (isa<tensor::ExtractOp>(user))
    return user->insertOperands(1, row);
  if (auto dim = dyn_cast<tensor::DimOp>(user))
    return dim.getIndexMutable().set(b.add(dim.getIndex(), 1));
  use.set(AtOp::create(b, use.get(), Subscript({SubscriptItem::index(row)}),
                       OobMode::Unchecked, Flags::Absolute));
}

void batching::cloneInRow(Batcher &batcher, Block &body, Value row,
                          IRMapping &mapping, Operation *skipped) {
  TensorBuilder &b = batcher.getBuilder();
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(*body.getParent(), *body.getParent(), captures);
  DenseSet<Value> batches;
  for (Value capture : captures) {
    if (mapping.contains(capture))
      continue;
    Value value = batcher.get(capture);
    if (batcher.isBatched(capture) && isTensor(capture))
      batches.insert(value);
    else if (batcher.isBatched(capture))
      value = tensor::ExtractOp::create(b, value, row);
    mapping.map(capture, value);
  }

  for (Operation &op : body.without_terminator()) {
    if (&op == skipped)
      continue;
    b.clone(op, mapping)->walk([&](Operation *user) {
      for (unsigned number : llvm::reverse(llvm::seq(user->getNumOperands())))
        if (batches.contains(user->getOperand(number)))
          useRow(user->getOpOperand(number), row);
    });
  }
}

namespace {
/// Builds a `linalg.generic` with the loops of a structured op, and one for the
/// batch in front. A ragged op has that loop already, along its points.
class LinalgBatcher {
public:
  LinalgBatcher(Batcher &batcher, linalg::LinalgOp op,
                std::optional<Ragged> ragged)
      : batcher(batcher), b(batcher.getBuilder()), op(op), ragged(ragged),
        numAdded(!ragged),
        ofRows(AffineMap::get(op.getNumLoops() + numAdded, 0,
                              b.getAffineDimExpr(ragged ? *ragged->axis : 0))) {
  }

  void run();

private:
  void addBatch(Value batch, AffineMap ofRow);
  void addBatch(Value batch) { addBatch(batch, ofRows.dropResult(0)); }
  void addOperand(OpOperand &operand);
  Values buildBody(IRMapping &mapping, Value row, Value isActive);

  Batcher &batcher;
  TensorBuilder &b;
  linalg::LinalgOp op;
  std::optional<Ragged> ragged;
  unsigned numAdded;
  /// Gives the coordinate along the batch.
  AffineMap ofRows;
  Values operands;
  SmallVector<AffineMap> maps;
};
} // namespace

void LinalgBatcher::addBatch(Value batch, AffineMap ofRow) {
  operands.push_back(ragged ? ragged->points->pick(batch) : batch);
  maps.push_back(ofRow.insertResult(ofRows.getResult(0), 0));
}

void LinalgBatcher::addOperand(OpOperand &operand) {
  Value source = operand.get();
  AffineMap map = op.getMatchingIndexingMap(&operand).shiftDims(numAdded);
  if (!batcher.findRagged(source) &&
      (batcher.isBatched(source) || op.isDpsInit(&operand)))
    return addBatch(batcher.getBatch(source), map);
  operands.push_back(batcher.get(source));
  maps.push_back(map);
}

/// The combiner of a reduction stays outside the test of `isActive`, so that a
/// sum is still recognized.
Values LinalgBatcher::buildBody(IRMapping &mapping, Value row, Value isActive) {
  Block &body = *op.getBlock();
  Operation *combiner = isActive ? matchCombiner(op) : nullptr;
  if (combiner && !isAssociative(combiner))
    combiner = nullptr;
  Values terms = body.back().getOperands();
  if (combiner)
    terms = {combiner->getOperand(combiner->getOperand(0) ==
                                  op.getRegionOutputArgs().front())};

  Values results = buildIfActive(b, isActive, [&] {
    cloneInRow(batcher, body, row, mapping, combiner);
    return Values(
        llvm::map_range(terms, [&](Value x) { return mapping.lookup(x); }));
  });
  if (!combiner)
    return results;
  mapping.map(terms.front(), results.front());
  return b.clone(*combiner, mapping)->getResults();
}

void LinalgBatcher::run() {
  // The operands are the op's inputs, the scalars that its body captures, then
  // the active rows or the points' rows if they are needed, and the inits.
  for (OpOperand *input : op.getDpsInputOperands())
    addOperand(*input);
  Values scalars = getBatchedCaptures(op, batcher.getVariation());
  bool needsRow = llvm::any_of(scalars, isTensor);
  llvm::erase_if(scalars, isTensor);
  for (Value scalar : scalars)
    addBatch(batcher.get(scalar));
  bool isGuarded = !ragged && batcher.getActive() && mayFail(op->getRegion(0));
  if (isGuarded)
    addBatch(batcher.getActive());
  if (ragged && needsRow) {
    operands.push_back(ragged->points->getRows());
    maps.push_back(ofRows);
  }
  size_t numInputs = operands.size(), numOwn = op.getNumDpsInputs();
  for (OpOperand &init : op.getDpsInitsMutable())
    addOperand(init);

  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  iterators.insert(iterators.begin(), numAdded, utils::IteratorType::parallel);
  Value row;
  auto build = [&](OpBuilder &, Location, ValueRange elements) {
    IRMapping mapping;
    for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
      mapping.map(op.getMatchingBlockArgument(operand),
                  elements[operand->getOperandNumber() +
                           (op.isDpsInit(operand) ? numInputs - numOwn : 0)]);
    mapping.map(scalars, elements.slice(numOwn, scalars.size()));
    if (needsRow)
      row = ragged ? b.toIndex(elements[numInputs - 1])
                   : linalg::IndexOp::create(b, 0).getResult();
    Value isActive = isGuarded ? elements[numInputs - 1] : Value();
    linalg::YieldOp::create(b, buildBody(mapping, row, isActive));
  };
  ValueRange inits = ValueRange(operands).drop_front(numInputs);
  auto generic = linalg::GenericOp::create(
      b, inits.getTypes(), ValueRange(operands).take_front(numInputs), inits,
      maps, iterators, build);
  generic.walk([&](linalg::IndexOp index) {
    if (index.getResult() == row ||
        index->getParentOfType<linalg::LinalgOp>() != generic)
      return;
    index.setDim(index.getDim() + numAdded);
    // It cannot stand in the branch that tests for an active row.
    if (isGuarded)
      index->moveBefore(generic.getBody(), generic.getBody()->begin());
  });
  batcher.set(op->getResults(), generic.getResults());
}

void batching::batchLinalgOp(Batcher &batcher, linalg::LinalgOp op,
                             std::optional<Ragged> ragged) {
  LinalgBatcher(batcher, op, ragged).run();
}
