//===- Accumulation.cpp - A gradient that only reads add to ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/Accumulation.h"

#include "Analysis/IndexAnalysis.h"
#include "IR/Values.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::iu;

static bool isZeros(Value tensor) {
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    tensor = fill.value();
  auto isZero = [](Attribute part) {
    return matchPattern(part, m_PosZeroFloat());
  };
  if (auto number = tensor.getDefiningOp<complex::ConstantOp>())
    return llvm::all_of(number.getValue(), isZero);
  return matchPattern(tensor, m_PosZeroFloat());
}

static bool isAdjoint(Operation *op) {
  auto add = dyn_cast<AddOp>(op);
  return add && add.hasFlag(Flags::Adjoint);
}

/// Returns the version that `use` leads to, or null if it reads its tensor.
static Value getNextVersion(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isAdjoint(user) && use.getOperandNumber() == 0)
    return user->getResult(0);
  if (auto loop = dyn_cast<scf::ForOp>(user))
    return loop.getTiedLoopResult(&use);
  if (isa<scf::YieldOp>(user) &&
      isa<scf::ForOp, scf::IfOp>(user->getParentOp()))
    return user->getParentOp()->getResult(use.getOperandNumber());
  return nullptr;
}

/// Returns a later version, if `version` is used only to make such.
static Value getNextVersion(Value version) {
  Value next;
  for (OpOperand &use : version.getUses()) {
    if (isa<tensor::DimOp>(use.getOwner()))
      continue;
    next = getNextVersion(use);
    if (!next)
      return nullptr;
  }
  return next;
}

SmallVector<Value> Accumulation::findLastVersions(Operation *root) {
  SmallVector<Value> found;
  DenseSet<Value> seen;
  root->walk([&](AddOp add) {
    Value version = isAdjoint(add) ? add.getResult() : Value();
    while (version && seen.insert(version).second) {
      Value next = getNextVersion(version);
      if (!next)
        found.push_back(version);
      version = next;
    }
  });
  return found;
}

FailureOr<Accumulation> Accumulation::match(OpOperand &gradient) {
  Accumulation found(gradient);
  SetVector<Value> versions;
  SmallPtrSet<OpOperand *, 8> links;
  auto follow = [&](OpOperand &use) {
    if (links.insert(&use).second && !isZeros(use.get()))
      versions.insert(use.get());
  };

  follow(gradient);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < versions.size(); ++i) {
    Value version = versions[i];
    auto result = dyn_cast<OpResult>(version);
    Operation *op =
        result ? result.getOwner() : version.getParentBlock()->getParentOp();
    if (!gradient.getOwner()->getBlock()->findAncestorOpInBlock(*op))
      return failure();
    if (result)
      found.steps[op].push_back(result.getResultNumber());

    if (isAdjoint(op)) {
      auto add = cast<AddOp>(op);
      found.additions.push_back(add);
      follow(add.getTensorMutable());
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      BlockArgument carried = result ? loop.getTiedLoopRegionIterArg(result)
                                     : cast<BlockArgument>(version);
      versions.insert(carried);
      versions.insert(loop.getTiedLoopResult(carried));
      follow(*loop.getTiedLoopInit(carried));
      follow(*loop.getTiedLoopYieldedValue(carried));
    } else if (isa<scf::IfOp>(op)) {
      for (Region &region : op->getRegions())
        follow(region.front().back().getOpOperand(result.getResultNumber()));
    } else {
      return failure();
    }
  }

  // The rewrite leaves each version zero, so no other op may read one.
  for (Value version : versions)
    for (OpOperand &use : version.getUses())
      if (!links.contains(&use) && !isa<tensor::DimOp>(use.getOwner()))
        return failure();
  if (found.additions.empty())
    return failure();
  found.measure();
  return found;
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

/// Returns the most terms that `add` makes in one run of `block`, if known.
static std::optional<int64_t> countTerms(AddOp add, size_t rowRank,
                                         Block *block) {
  SmallVector<int64_t> factors = IndexAnalysis(add).getLayout().shape;
  factors.pop_back_n(rowRank);
  for (Operation *op = add; op->getBlock() != block;) {
    op = op->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      std::optional<APInt> trips = loop.getStaticTripCount();
      // The body of a loop that never runs must still be valid.
      factors.push_back(
          trips ? std::max<int64_t>(trips->getLimitedValue(INT64_MAX), 1)
                : ShapedType::kDynamic);
    }
  }
  std::optional<int64_t> count = 1;
  for (int64_t factor : factors)
    count = count && ShapedType::isStatic(factor)
                ? llvm::checkedMul(*count, factor)
                : std::nullopt;
  return count;
}

void Accumulation::measure() {
  auto type = cast<RankedTensorType>(gradient->get().getType());
  rowRank = type.getRank();
  element = type.getElementType();
  for (AddOp add : additions) {
    rowRank = std::min(rowRank, countWholeAxes(add));
    element = add.getAcc().value_or(element);
  }

  std::optional<int64_t> total = 0;
  for (AddOp add : additions) {
    std::optional<int64_t> count =
        countTerms(add, rowRank, gradient->getOwner()->getBlock());
    total = total && count ? llvm::checkedAdd(*total, *count) : std::nullopt;
  }
  capacity = total.value_or(ShapedType::kDynamic);
}

bool Accumulation::hasManyTerms() const {
  ArrayRef<int64_t> shape = getStaticShape(gradient->get());
  if (ShapedType::isDynamic(capacity) || !ShapedType::isStaticShape(shape))
    return false;
  TensorBuilder b(gradient->getOwner());
  return isKnownTrue(areManyTerms(
      b, b.index(capacity),
      b.index(ShapedType::getNumElements(shape.drop_back(rowRank))),
      b.index(ShapedType::getNumElements(shape.take_back(rowRank)))));
}

//===----------------------------------------------------------------------===//
// Listing the terms
//===----------------------------------------------------------------------===//

TermLog Accumulation::getLog(Value version, Operation *user) {
  if (!isZeros(version))
    return logs.at(version);
  TensorBuilder b(user);
  return TermLog::create(
      b, capacity, ArrayRef<Value>(b.getShape(version)).take_back(rowRank),
      element);
}

/// Makes a loop or a branch also return a log for each result in `numbers`.
void Accumulation::carryLogs(Operation *op, ArrayRef<unsigned> numbers) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (unsigned number : numbers) {
      SmallVector<Value> parts =
          getLog(loop.getInitArgs()[number], loop).pack();
      loop.getInitArgsMutable().append(parts);
      for (Value &part : parts)
        part = loop.getBody()->addArgument(part.getType(), part.getLoc());
      logs[loop.getRegionIterArg(number)] = TermLog::unpack(parts);
    }
  }
  for (Region &region : op->getRegions()) {
    record(region.front());
    Operation *yield = region.front().getTerminator();
    for (unsigned number : numbers)
      yield->insertOperands(yield->getNumOperands(),
                            getLog(yield->getOperand(number), yield).pack());
  }

  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getRegion(0).front().back().getOperands().getTypes(),
                       op->getAttrs());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  ValueRange results = OpBuilder(op).create(state)->getResults();
  for (auto [i, number] : llvm::enumerate(numbers))
    logs[results[number]] = TermLog::unpack(
        results.drop_front(op->getNumResults() + (i * TermLog::kNumParts)));
  op->replaceAllUsesWith(results.take_front(op->getNumResults()));
  op->erase();
}

void Accumulation::record(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    auto step = steps.find(&op);
    if (step == steps.end())
      continue;
    auto add = dyn_cast<AddOp>(op);
    if (!add) {
      carryLogs(&op, step->second);
      continue;
    }
    TensorBuilder b(add);
    bool isInLoop =
        getEnclosingLoop(add) != getEnclosingLoop(gradient->getOwner());
    TermLog log = getLog(add.getTensor(), add);
    logs[add] = log.append(b, Terms::get(b, add, rowRank, element), isInLoop);
  }
}

RowList Accumulation::takeRows() {
  TensorBuilder b(gradient->getOwner());
  SmallVector<Value> shape = b.getShape(gradient->get());
  size_t keyRank = shape.size() - rowRank;
  Value numRows = b.product(ArrayRef(shape).take_front(keyRank));
  // Without branches, `Terms::sum` would be sure to compute the same.
  if (hasManyTerms() && element == getElementTypeOrSelf(gradient->get()) &&
      llvm::none_of(steps.keys(), llvm::IsaPred<scf::IfOp>)) {
    SmallVector<ReassociationIndices> groups(1 + rowRank);
    for (size_t axis : llvm::seq(shape.size()))
      groups[axis < keyRank ? 0 : axis - keyRank + 1].push_back(int64_t(axis));
    // Listing another gradient may rebuild the loop that gives this one, so the
    // list holds the result of a new op.
    Value dense = gradient->get();
    return {buildIota(b, numRows), numRows,
            keyRank == 1
                ? Value(tensor::CastOp::create(b, dense.getType(), dense))
                : tensor::CollapseShapeOp::create(b, dense, groups)};
  }

  TermLog log;
  if (steps.size() == 1) {
    TensorBuilder early(additions.front());
    log.terms = Terms::get(early, additions.front(), rowRank, element);
    log.total = b.getSize(log.terms.keys, 0);
  } else {
    record(*gradient->getOwner()->getBlock());
    log = logs.at(gradient->get());
  }
  for (AddOp add : additions) {
    add.replaceAllUsesWith(add.getTensor());
    add.erase();
  }
  // `capacity` bounds the number of terms.
  if (ShapedType::isStatic(capacity) &&
      ShapedType::isStaticShape(getStaticShape(gradient->get())) &&
      !hasManyTerms())
    return log.terms.sumByKey(b, log.total, numRows);
  return log.terms.sum(b, log.total, numRows);
}
