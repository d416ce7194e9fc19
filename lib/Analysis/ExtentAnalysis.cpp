//===- ExtentAnalysis.cpp - Which dynamic extents are equal ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ExtentAnalysis.h"

#include "Builders/TensorBuilder.h"
#include "IR/CoreOps.h"
#include "IR/SubscriptLayout.h"
#include "IR/Values.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

using Origin = ExtentAnalysis::Origin;
using Entry = SubscriptLayout::Entry;

/// Stops at a constant, since ops with shapes that differ must stay valid until
/// their check fails.
static std::optional<Origin> ifDynamic(Value tensor, int64_t axis) {
  ArrayRef<int64_t> shape = getStaticShape(tensor);
  if (uint64_t(axis) >= shape.size() || ShapedType::isStatic(shape[axis]))
    return std::nullopt;
  return Origin(tensor, axis);
}

static std::optional<Origin> ifDynamic(OpFoldResult size) {
  if (getConstantIntValue(size))
    return std::nullopt;
  return Origin(cast<Value>(size), ExtentAnalysis::kScalar);
}

/// Returns the extent that the integer `size` is read or cast from.
static std::optional<Origin> stepFromScalar(Value size) {
  if (auto dim = size.getDefiningOp<tensor::DimOp>())
    return ifDynamic(dim.getSource(), dim.getConstantIndex().value_or(-1));
  auto isWide = [](Value x) {
    return x.getType().isIndex() || x.getType().isInteger(64);
  };
  if (auto cast = size.getDefiningOp<arith::IndexCastOp>();
      cast && isWide(cast) && isWide(cast.getIn()))
    return ifDynamic(cast.getIn());
  return std::nullopt;
}

static std::optional<Origin> stepFromSelection(IndexedOpInterface op,
                                               unsigned dim) {
  FailureOr<SubscriptLayout> layout = SubscriptLayout::resolve(
      op.getSubscript(), op.getTensor().getType(), /*emitError=*/nullptr);
  if (failed(layout) || ShapedType::isStatic(layout->shape[dim]))
    return std::nullopt;
  for (const Entry &entry : layout->entries) {
    if (entry.item == SubscriptItem::slice() && entry.dim == dim)
      return ifDynamic(op.getTensor(), entry.axis);
    if (entry.kind != Entry::Array || dim < layout->advancedBegin ||
        dim >= layout->advancedEnd ||
        layout->advancedEnd - dim > entry.getShape().size())
      continue;
    Value array = entry.getTensor();
    if (auto extent = ifDynamic(array, int64_t(getStaticShape(array).size() +
                                               dim - layout->advancedEnd)))
      return extent;
  }
  return std::nullopt;
}

/// For the result of an `iu.fetch` or an `iu.send`.
static std::optional<Origin> stepFromRows(OpResult result, int64_t axis) {
  Operation *op = result.getOwner();
  Value source = op->getOperand(0), owners = op->getOperands().back();
  auto send = dyn_cast<SendOp>(op);
  bool isList = send && !send.getBack();
  if (size_t(axis) < (isList ? 1 : getStaticShape(owners).size()))
    return isList ? std::nullopt : ifDynamic(owners, axis);
  return ifDynamic(source, int64_t(axis + getStaticShape(source).size() -
                                   getStaticShape(result).size()));
}

static std::optional<Origin> stepFromResult(OpResult result, int64_t axis) {
  Operation *op = result.getOwner();
  if (auto empty = dyn_cast<tensor::EmptyOp>(op))
    return ifDynamic(empty.getDynamicSize(axis));
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return ifDynamic(expand.getMixedOutputShape()[axis]);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op)) {
    auto axes = llvm::filter_to_vector(
        collapse.getReassociationIndices()[axis],
        [&](int64_t i) { return collapse.getSrcType().getDimSize(i) != 1; });
    return axes.size() == 1 ? ifDynamic(collapse.getSrc(), axes[0])
                            : std::nullopt;
  }
  if (auto reshape = dyn_cast<tensor::ReshapeOp>(op)) {
    auto list = reshape.getShape().getDefiningOp<tensor::FromElementsOp>();
    return list && list.getType().getElementType().isIndex()
               ? ifDynamic(list.getElements()[axis])
               : std::nullopt;
  }
  if (auto read = dyn_cast<AtOp>(op))
    return stepFromSelection(read, axis);
  if (isa<FetchOp, SendOp>(op))
    return stepFromRows(result, axis);
  if (isa<AllSumOp, ArgsortOp, CumsumOp, CumulateOp, GuardOp, StopGradientOp,
          UpdateOpInterface, tensor::CastOp>(op))
    return ifDynamic(op->getOperand(0), axis);
  if (auto search = dyn_cast<SearchSortedOp>(op))
    return ifDynamic(search.getValues(), axis);
  if (auto vjp = dyn_cast<VjpOp>(op))
    for (auto [gradient, argument] :
         llvm::zip_equal(vjp.getGradients(), vjp.getWrt()))
      if (gradient == result)
        return ifDynamic(vjp.getArguments()[argument], axis);
  if (auto writer = dyn_cast<DestinationStyleOpInterface>(op);
      writer && !isa<CompactOp>(op))
    return ifDynamic(writer.getTiedOpOperand(result)->get(), axis);
  return std::nullopt;
}

/// While its body is looked at, a carried value is its own origin.
std::optional<Origin> ExtentAnalysis::stepThroughRegions(Origin extent) {
  auto [value, axis] = extent;
  auto result = dyn_cast<OpResult>(value);
  Operation *op =
      result ? result.getOwner() : value.getParentBlock()->getParentOp();
  auto findIn = [&, axis = axis](Value tensor) { return find({tensor, axis}); };
  // `carried` starts as `first`, and is then `next`.
  auto keep = [&, axis = axis](Value carried, Value first, Value next) {
    Origin end = findIn(next);
    return end == findIn(carried) || end == findIn(first)
               ? ifDynamic(first, axis)
               : std::nullopt;
  };

  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    unsigned i = result.getResultNumber();
    Origin taken = findIn(branch.thenYield().getOperand(i));
    return taken == findIn(branch.elseYield().getOperand(i))
               ? std::optional(taken)
               : std::nullopt;
  }
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    BlockArgument carried = result ? loop.getTiedLoopRegionIterArg(result)
                                   : cast<BlockArgument>(value);
    Value first = loop.getTiedLoopInit(carried)->get();
    if (!result)
      return keep(carried, first, loop.getTiedLoopYieldedValue(carried)->get());
    return findIn(carried) == findIn(first) ? ifDynamic(first, axis)
                                            : std::nullopt;
  }
  auto loop = dyn_cast<scf::WhileOp>(op);
  if (!loop)
    return std::nullopt;
  unsigned i = result ? result.getResultNumber()
                      : cast<BlockArgument>(value).getArgNumber();
  if (i >= loop.getInits().size() || i >= loop.getNumResults() ||
      loop.getConditionOp().getArgs()[i] != loop.getBeforeArguments()[i])
    return std::nullopt;
  Value carried = loop.getAfterArguments()[i], first = loop.getInits()[i];
  if (value == carried)
    return keep(carried, first, loop.getYieldOp().getOperand(i));
  return findIn(carried) == findIn(first) ? ifDynamic(first, axis)
                                          : std::nullopt;
}

bool ExtentAnalysis::mayPrecedePremise(Operation *op) {
  return isa<arith::CmpIOp, arith::IndexCastOp, cf::AssertOp, NumRowsOp,
             tensor::DimOp>(op) ||
         op->hasTrait<OpTrait::ConstantLike>();
}

void ExtentAnalysis::readPremises(Block *entry) {
  if (!isa<func::FuncOp>(entry->getParentOp()) || !entry->isEntryBlock() ||
      !entries.insert(entry).second)
    return;
  auto getArgumentAxis = [](Value size) {
    std::optional<Origin> extent =
        isa<BlockArgument>(size) ? Origin(size, kScalar) : stepFromScalar(size);
    return extent && isa<BlockArgument>(extent->first) ? extent : std::nullopt;
  };
  for (Operation &op : *entry) {
    if (!mayPrecedePremise(&op))
      return;
    auto test = isa<cf::AssertOp>(op)
                    ? op.getOperand(0).getDefiningOp<arith::CmpIOp>()
                    : nullptr;
    std::optional<Origin> lhs =
        test ? getArgumentAxis(test.getLhs()) : std::nullopt;
    if (!lhs)
      continue;
    Origin first = find(*lhs);
    if (test.getPredicate() == arith::CmpIPredicate::sgt &&
        isZeroInteger(test.getRhs())) {
      if (positives.insert(first).second)
        premises.insert(test);
    } else if (std::optional<Origin> rhs = getArgumentAxis(test.getRhs());
               rhs && test.getPredicate() == arith::CmpIPredicate::eq &&
               find(*rhs) != first) {
      premises.insert(test);
      parents[find(*rhs)] = first;
    }
  }
}

bool ExtentAnalysis::isPremise(Operation *op) {
  readPremises(op->getBlock());
  return premises.contains(op);
}

std::optional<Origin> ExtentAnalysis::step(Origin extent) {
  auto [value, axis] = extent;
  if (isa<BlockArgument>(value))
    readPremises(value.getParentBlock());
  if (axis == kScalar)
    return stepFromScalar(value);
  if (!ifDynamic(value, axis))
    return std::nullopt;
  auto result = dyn_cast<OpResult>(value);
  if (result && !isa<RegionBranchOpInterface>(result.getOwner()))
    return stepFromResult(result, axis);
  return stepThroughRegions(extent);
}

Origin ExtentAnalysis::find(Origin extent) {
  SmallVector<Origin> path;
  while (true) {
    if (parents.try_emplace(extent, extent).second)
      if (std::optional<Origin> next = step(extent))
        parents[extent] = *next;
    Origin parent = parents.at(extent);
    if (parent == extent)
      break;
    path.push_back(std::exchange(extent, parent));
  }
  for (Origin passed : path)
    parents[passed] = extent;
  return extent;
}

std::optional<Origin> ExtentAnalysis::find(IndexedOpInterface op,
                                           unsigned dim) {
  std::optional<Origin> extent = stepFromSelection(op, dim);
  return extent ? std::optional(find(*extent)) : std::nullopt;
}

bool ExtentAnalysis::areEqual(Origin lhs, Origin rhs) {
  auto getStatic = [](Origin x) {
    return x.second == kScalar
               ? getConstantIntValue(x.first).value_or(ShapedType::kDynamic)
               : getStaticShape(x.first)[x.second];
  };
  return getStatic(lhs) == getStatic(rhs) &&
         (ShapedType::isStatic(getStatic(lhs)) || find(lhs) == find(rhs));
}

bool ExtentAnalysis::isPositive(Origin extent) {
  if (extent.second != kScalar && !ifDynamic(extent.first, extent.second))
    return getStaticShape(extent.first)[extent.second] > 0;
  auto [value, axis] = find(extent);
  if (auto collapse = value.getDefiningOp<tensor::CollapseShapeOp>())
    return llvm::all_of(
        collapse.getReassociationIndices()[axis],
        [&](int64_t i) { return isPositive({collapse.getSrc(), i}); });
  return positives.contains({value, axis});
}

bool ExtentAnalysis::haveSameShape(Value lhs, Value rhs) {
  auto rank = int64_t(getStaticShape(lhs).size());
  return getStaticShape(lhs) == getStaticShape(rhs) &&
         llvm::all_of(llvm::seq(rank), [&](int64_t axis) {
           return areEqual({lhs, axis}, {rhs, axis});
         });
}

bool ExtentAnalysis::fitsSelection(Value value, IndexedOpInterface op) {
  SmallVector<int64_t> target =
      *op.getSubscript().inferShape(op.getTensor().getType(), nullptr);
  ArrayRef<int64_t> shape = value ? getStaticShape(value) : ArrayRef<int64_t>();
  for (size_t back = 1; back <= std::min(shape.size(), target.size()); ++back) {
    size_t axis = shape.size() - back, dim = target.size() - back;
    if (shape[axis] != 1 &&
        (shape[axis] != target[dim] || (ShapedType::isDynamic(shape[axis]) &&
                                        find(op, dim) != find({value, axis}))))
      return false;
  }
  return true;
}
