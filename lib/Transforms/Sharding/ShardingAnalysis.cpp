//===- ShardingAnalysis.cpp - Which tensors are sharded -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sharding/ShardingAnalysis.h"

#include "Analysis/Combiner.h"
#include "Analysis/IntegerValues.h"
#include "IR/SubscriptLayout.h"
#include "IR/Values.h"
#include "Transforms/Common/Callees.h"
#include "Transforms/Sharding/Ranks.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;

static LogicalResult refuse(Operation *op, const Twine &what) {
  return emitError(op->getLoc())
         << what << " would gather a sharded table on one rank";
}

static LogicalResult refuseMove(Operation *op) {
  return refuse(op, "moving the rows off the first axis");
}

std::optional<Sharding> ShardingAnalysis::lookup(Value value) const {
  auto found = shardings.find(value);
  return found == shardings.end() ? std::nullopt : std::optional(found->second);
}

Value ShardingAnalysis::findSharded(ValueRange values) const {
  auto found =
      llvm::find_if(values, [&](Value x) { return shardings.contains(x); });
  return found == values.end() ? nullptr : *found;
}

LogicalResult ShardingAnalysis::join(Operation *op, Value from, Value to) {
  std::optional<Sharding> sharding = lookup(from);
  if (!sharding)
    return success();
  if (getStaticShape(to).empty())
    return refuse(op, "dropping the shape of a tensor");
  if (shardings.try_emplace(to, *sharding).first->second.block !=
      sharding->block)
    return refuse(op, "pairing rows of different lengths");
  return success();
}

//===----------------------------------------------------------------------===//
// Dense ops
//===----------------------------------------------------------------------===//

bool iu::isGenerated(Value tensor) {
  SplatElementsAttr splat;
  if (tensor.getDefiningOp<tensor::EmptyOp>() ||
      matchPattern(tensor, m_Constant(&splat)))
    return true;
  auto op = tensor.getDefiningOp<linalg::LinalgOp>();
  auto isPlain = [](AffineMap map) {
    return map.isIdentity() || map.getNumResults() == 0;
  };
  return op && op->getNumResults() == 1 && op.isAllParallelLoops() &&
         llvm::all_of(op.getIndexingMapsArray(), isPlain) &&
         llvm::all_of(getInputs(op),
                      [](Value x) { return !isTensor(x) || isGenerated(x); });
}

/// Returns whether `op` finds the first best element and its position, as
/// `argmax` does.
static bool isPick(linalg::LinalgOp op) {
  if (op.getNumDpsInputs() != 1 || op->getNumResults() != 2 ||
      op.getNumReductionLoops() != 1)
    return false;
  Block *body = op.getBlock();
  auto best = body->back().getOperand(0).getDefiningOp<arith::SelectOp>();
  auto place = body->back().getOperand(1).getDefiningOp<arith::SelectOp>();
  return best && place && best.getCondition() == place.getCondition() &&
         best.getTrueValue() == body->getArgument(0) &&
         best.getFalseValue() == body->getArgument(1) &&
         place.getFalseValue() == body->getArgument(2) &&
         body->getArgument(2).hasOneUse() &&
         skipOps<arith::IndexCastOp>(place.getTrueValue())
             .getDefiningOp<linalg::IndexOp>();
}

LogicalResult ShardingAnalysis::visitDense(linalg::LinalgOp op) {
  OpOperand *first = llvm::find_if(op->getOpOperands(), [&](OpOperand &x) {
    return shardings.contains(x.get());
  });
  auto rows =
      dyn_cast<AffineDimExpr>(op.getMatchingIndexingMap(first).getResult(0));
  if (!rows)
    return refuse(op, "broadcasting a row");
  unsigned loop = rowLoops[op] = rows.getPosition();
  bool reduces =
      op.getIteratorTypesArray()[loop] == utils::IteratorType::reduction;

  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    std::optional<Sharding> sharding = lookup(operand.get());
    if (!sharding && !map.isFunctionOfDim(loop))
      continue;
    if (reduces && !sharding && !isGenerated(operand.get()))
      return refuse(op, "a product along all rows");
    if (map.getResult(0) != rows || map.dropResult(0).isFunctionOfDim(loop))
      return refuseMove(op);
    if (sharding && failed(join(op, first->get(), operand.get())))
      return failure();
  }
  if (reduces) {
    Operation *combiner = matchCombiner(op);
    if (isPick(op) || (combiner && isAssociative(combiner)))
      return success();
    return refuse(op, "a reduction whose terms cannot be regrouped");
  }
  for (OpResult result : op->getResults()) {
    if (!op.getIndexingMapMatchingResult(result).isFunctionOfDim(loop))
      return refuseMove(op);
    if (failed(join(op, first->get(), result)))
      return failure();
  }
  return success();
}

LogicalResult ShardingAnalysis::visitReshape(Operation *op) {
  Sharding sharding = *lookup(op->getOperand(0));
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(op);
  SmallVector<ReassociationIndices> groups =
      collapse ? collapse.getReassociationIndices()
               : cast<tensor::ExpandShapeOp>(op).getReassociationIndices();
  if (groups.empty())
    return refuseMove(op);
  ArrayRef<int64_t> merged =
      getStaticShape(collapse ? op->getOperand(0) : op->getResult(0))
          .slice(1, groups.front().size() - 1);
  int64_t factor = ShapedType::isStaticShape(merged)
                       ? ShapedType::getNumElements(merged)
                       : 0;
  if (factor == 0 || (!collapse && sharding.block % factor != 0))
    return refuse(op, "a reshape that does not keep the rows");
  sharding.block = collapse ? sharding.block * factor : sharding.block / factor;
  set(op->getResult(0), sharding);
  return success();
}

//===----------------------------------------------------------------------===//
// Reads and updates
//===----------------------------------------------------------------------===//

static std::optional<int64_t> getKnown(Term term, int64_t otherwise) {
  if (term.isValue())
    return getConstantIntValue(term.getValue());
  return term.isLiteral() ? term.getLiteral() : otherwise;
}

/// Returns whether `entry` takes all of an axis of `extent`, in order.
static bool takesAll(const Entry &entry, int64_t extent) {
  const SubscriptItem &item = entry.item;
  return entry.kind == Entry::Slice && getKnown(item.getStart(), 0) == 0 &&
         getKnown(item.getStep(), 1) == 1 &&
         getKnown(item.getStop(), INT64_MAX) >=
             (ShapedType::isStatic(extent) ? extent : INT64_MAX);
}

/// Returns whether `entry` is a slice that grows with its axis, as `1:` does.
static bool isUnbounded(const Entry &entry) {
  if (entry.kind != Entry::Slice)
    return false;
  Term low = entry.item.getStart(), high = entry.item.getStop();
  if (getKnown(entry.item.getStep(), 1).value_or(1) < 0)
    std::swap(low, high);
  return getKnown(low, 0) >= 0 && getKnown(high, -1).value_or(0) < 0;
}

/// Returns whether the subscript is that of `take_along_axis`: each position on
/// the selection's first axis takes from the row of that number.
static bool staysInRows(const SubscriptLayout &layout) {
  const Entry &rows = layout.entries.front();
  size_t rank = layout.advancedEnd - layout.advancedBegin;
  if (rows.kind != Entry::Array || layout.advancedBegin != 0 ||
      llvm::any_of(layout.entries, [&](const Entry &entry) {
        return entry.kind == Entry::Mask || entry.row;
      }))
    return false;
  std::optional<Progression> numbers = getProgression(rows.getTensor());
  return rows.getShape().size() == rank && numbers && numbers->start == 0 &&
         numbers->steps.front() == 1 &&
         llvm::all_of(rows.getShape().drop_front(),
                      [](int64_t extent) { return extent == 1; });
}

LogicalResult ShardingAnalysis::visitIndexed(IndexedOpInterface op) {
  Value tensor = op.getTensor(), result = op->getResult(0);
  auto update = dyn_cast<UpdateOpInterface>(*op);
  Value value = update ? update.getValue() : nullptr;
  SubscriptLayout layout = *SubscriptLayout::resolve(
      op.getSubscript(), op.getTensor().getType(), /*emitError=*/nullptr);
  const Entry *rows = llvm::find_if(layout.entries, [](const Entry &entry) {
    return entry.kind != Entry::NewAxis &&
           (entry.kind != Entry::Mask || !entry.getShape().empty());
  });
  if (rows == layout.entries.end())
    return refuseMove(op);
  Value source = findSharded(op->getOperands());

  if (Value index = findSharded(op.getSubscript().getOperands())) {
    auto isAligned = [&](const Entry &array) {
      return !lookup(array.getTensor()) ||
             array.getShape().size() == rows->getShape().size();
    };
    if (!update && staysInRows(layout) &&
        llvm::all_of(layout.getEntries(Entry::Array), isAligned)) {
      local.insert(op);
      return failure(failed(join(op, source, result)) ||
                     failed(join(op, index, result)));
    }
    // `table[table < 0] = 0` is an elementwise op.
    if (!update || rows->kind != Entry::Mask || rows->getTensor() != index ||
        op.getSubscript().getOperands().size() != 1 ||
        (value && getStaticShape(value).size() >= layout.shape.size()))
      return refuse(op, "indexing by a sharded array");
    local.insert(op);
    return failure(failed(join(op, source, result)) ||
                   failed(join(op, index, result)));
  }

  bool isValueSharded = value && lookup(value);
  if (takesAll(*rows, getStaticShape(tensor).front())) {
    if (rows->dim != 0 ||
        (isValueSharded && getStaticShape(value).size() != layout.shape.size()))
      return refuseMove(op);
    local.insert(op);
    return failure(failed(join(op, source, result)) ||
                   (value && failed(join(op, value, result))));
  }
  if (isValueSharded)
    return refuse(op, "writing all rows to other positions");
  if (isUnbounded(*rows))
    return refuse(op, "a slice of the rows that has no end");
  return update ? join(op, tensor, result) : success();
}

/// Replaces a read or a write of the `tensor` dialect by an `iu` op.
static IndexedOpInterface convertToIndexed(Operation *op) {
  TensorBuilder b(op);
  Access access = Access::get(b, op);
  Value tensor = getUpdatedTensor(op);
  Value result = tensor ? access.set(b, tensor, getWrittenValue(op))
                        : access.read(b, op->getOperand(0));
  result.setType(op->getResult(0).getType());
  IRRewriter(op).replaceOp(op, result);
  return result.getDefiningOp<IndexedOpInterface>();
}

//===----------------------------------------------------------------------===//
// Control flow and calls
//===----------------------------------------------------------------------===//

SmallVector<std::pair<OpOperand *, Value>> iu::getFlows(Operation *op) {
  SmallVector<std::pair<OpOperand *, Value>> flows;
  auto add = [&](Operation *from, ValueRange to) {
    for (auto [use, value] :
         llvm::zip_equal(from->getOpOperands().take_back(to.size()), to))
      flows.emplace_back(&use, value);
  };
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (Operation *from : {op, loop.getBody()->getTerminator()}) {
      add(from, loop.getRegionIterArgs());
      add(from, loop.getResults());
    }
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    add(op, loop.getBeforeArguments());
    add(loop.getYieldOp(), loop.getBeforeArguments());
    add(loop.getConditionOp(), loop.getAfterArguments());
    add(loop.getConditionOp(), loop.getResults());
  } else {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        add(block.getTerminator(), op->getResults());
  }
  return flows;
}

LogicalResult ShardingAnalysis::visitControlFlow(Operation *op) {
  for (size_t known = 0;
       std::exchange(known, shardings.size()) != shardings.size();) {
    for (auto [use, value] : getFlows(op))
      if (failed(join(op, use->get(), value)))
        return failure();
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (failed(visit(block)))
          return failure();
  }
  return success();
}

LogicalResult ShardingAnalysis::visitCall(Operation *op) {
  func::FuncOp callee = getCallee(op);
  ValueRange operands = op->getOperands();
  ValueRange arguments = operands.take_front(callee.getNumArguments());
  Shardings given;
  for (Value argument : arguments)
    given.push_back(lookup(argument));
  if (callee.isExternal())
    return refuse(op, "calling an external function");
  if (!open.insert(callee).second)
    return emitError(op->getLoc(), "a function of sharded tensors cannot be "
                                   "recursive; write a loop");
  llvm::scope_exit close([&] { open.erase(callee); });

  func::FuncOp &clone = clones[{callee, given}];
  if (!clone) {
    clone = callee.clone();
    clone.setPrivate();
    SymbolTable(callee->getParentOp()).insert(clone, callee->getIterator());
    if (failed(visit(clone, given)))
      return failure();
  }
  callees[op] = clone;

  // A derivative is sharded as its value is.
  ValueRange returned = clone.front().back().getOperands();
  SmallVector<Value> likes = returned;
  auto differentiable = llvm::make_filter_range(
      returned, [](Value x) { return isDifferentiable(x.getType()); });
  if (auto vjp = dyn_cast<VjpOp>(op))
    for (int64_t number : vjp.getWrt())
      likes.push_back(arguments[number]);
  else if (isa<JvpOp>(op))
    llvm::append_range(likes, differentiable);
  for (auto [like, result] : llvm::zip_equal(likes, op->getResults()))
    if (failed(join(op, like, result)))
      return failure();
  for (auto [direction, like] : getDirections(op, clone))
    if (lookup(direction->get()) && !lookup(like))
      return refuse(op, "a sharded derivative of a value that is not sharded");
  return success();
}

SmallVector<std::pair<OpOperand *, Value>>
iu::getDirections(Operation *op, func::FuncOp callee) {
  SmallVector<Value> likes;
  if (auto jvp = dyn_cast<JvpOp>(op)) {
    for (int64_t number : jvp.getWrt())
      likes.push_back(op->getOperand(number));
  } else if (auto vjp = dyn_cast<VjpOp>(op)) {
    for (Value result : op->getResults().take_front(callee.getNumResults()))
      if (isDifferentiable(result.getType()) &&
          likes.size() < vjp.getSeeds().size())
        likes.push_back(result);
    for (auto [number, adds] : llvm::zip_equal(vjp.getWrt(), vjp.getAdds()))
      if (adds)
        likes.push_back(op->getOperand(number));
  }
  SmallVector<std::pair<OpOperand *, Value>> directions;
  for (auto [use, like] :
       llvm::zip_equal(op->getOpOperands().take_back(likes.size()), likes))
    directions.emplace_back(&use, like);
  return directions;
}

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

LogicalResult ShardingAnalysis::visit(Operation *op) {
  if (isa<scf::ForOp, scf::IfOp, scf::IndexSwitchOp, scf::WhileOp>(op))
    return visitControlFlow(op);
  Value source = findSharded(op->getOperands());
  // A public callee is partitioned for its own callers, so it is not shared.
  if (func::FuncOp callee = getCallee(op);
      callee && !isa<VmapOp>(op) &&
      (source || (callee.isPublic() && isCollective(callee))))
    return visitCall(op);
  if (findSharded(getCaptures(op->getRegions())))
    return refuse(op, "reading rows inside the body of an op");
  if (!source || op->hasTrait<OpTrait::IsTerminator>() ||
      isa<tensor::DimOp, tensor::RankOp>(op))
    return success();

  if (isa<tensor::ExtractOp, tensor::ExtractSliceOp, tensor::InsertOp,
          tensor::InsertSliceOp>(op))
    return visitIndexed(convertToIndexed(op));
  if (auto indexed = dyn_cast<IndexedOpInterface>(op))
    return visitIndexed(indexed);
  if (auto dense = dyn_cast<linalg::LinalgOp>(op))
    return visitDense(dense);
  if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return visitReshape(op);
  if (isa<ArgsortOp, CumsumOp, CumulateOp>(op)) {
    if (op->getAttrOfType<IntegerAttr>("axis").getInt() == 0)
      return refuse(op, "a sort or a running result along the rows");
  } else if (!isa<StopGradientOp, tensor::CastOp>(op) &&
             !OpTrait::hasElementwiseMappableTraits(op)) {
    return refuse(op, "'" + op->getName().getStringRef() + "'");
  }
  for (Value operand : op->getOperands())
    for (Value result : op->getResults())
      if (failed(join(op, operand, result)))
        return failure();
  return success();
}

LogicalResult ShardingAnalysis::visit(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block))
    if (failed(visit(&op)))
      return failure();
  return success();
}

LogicalResult ShardingAnalysis::visit(func::FuncOp function,
                                      const Shardings &arguments) {
  if (!function.getBody().hasOneBlock())
    return function.emitOpError("expected one block in a function that ranks "
                                "call together");
  functions.push_back(function);
  for (auto [argument, sharding] :
       llvm::zip_equal(function.getArguments(), arguments))
    if (sharding)
      set(argument, *sharding);
  return visit(function.front());
}

LogicalResult ShardingAnalysis::run(func::FuncOp entry) {
  Shardings arguments(entry.getNumArguments());
  for (auto [i, argument] : llvm::enumerate(entry.getArguments()))
    if (isSharded(entry, i))
      arguments[i] = {unsigned(i), getStaticShape(argument).front()};
  open.insert(entry);
  if (failed(visit(entry, arguments)))
    return failure();
  Operation *end = entry.front().getTerminator();
  for (Value result : end->getOperands())
    if (auto sharding = lookup(result); sharding && sharding->block != 1)
      return refuse(end, "returning a reshape that does not keep the rows");
  return success();
}
