//===- Formula.cpp - The elements of a row-sparse tensor ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/Formula.h"

#include "Analysis/Combiner.h"
#include "IR/Cause.h"
#include "IR/Values.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

Formula::Formula(TensorBuilder &b, const RowSparsity &analysis,
                 const RowLists &lists, Operation *op)
    : b(b), analysis(analysis), lists(lists), root(op),
      witness(b.boolean(true)) {
  if (auto read = dyn_cast<AtOp>(op))
    addTensor(read.getTensor());
  else
    addOperands(op);
}

/// Checks that the operands of `op` agree in the extent of each loop.
static Value checkExtents(TensorBuilder &b, linalg::LinalgOp op) {
  Value witness = b.boolean(true);
  SmallVector<Value> extents(op.getNumLoops());
  for (OpOperand &operand : llvm::reverse(op->getOpOperands())) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop)
        continue;
      Value size = b.getSize(operand.get(), axis);
      Value &extent = extents[loop.getPosition()];
      extent = extent ? extent : size;
      Value agrees =
          b.check(b.eq(extent, size), FailureKind::Value,
                  "operands of sizes {} and {} do not match", {extent, size});
      witness = b.both(setCause(agrees, kOperandSizesCause), witness);
    }
  }
  return witness;
}

void Formula::addOperands(Operation *op) {
  for (const ElementOperand &operand : getElementOperands(op))
    addTensor(operand.array);
  if (auto dense = dyn_cast<linalg::LinalgOp>(op);
      dense && dense.hasDynamicShape()) {
    TensorBuilder checker(b);
    checker.setLoc(op->getLoc());
    witness = b.both(witness, checkExtents(checker, dense));
  }
}

void Formula::addTensor(Value tensor) {
  if (!visited.insert(tensor).second)
    return;
  if (lists.contains(tensor))
    sources[tensor] = {lists.at(tensor).values, nullptr};
  else if (analysis.isInlined(tensor))
    addOperands(tensor.getDefiningOp());
}

//===----------------------------------------------------------------------===//
// Choosing rows
//===----------------------------------------------------------------------===//

/// Groups the keys of all sources together with `wanted`. The chosen rows are
/// those of `wanted`, or if that is null, the groups.
KeyGroups Formula::merge(Value wanted) {
  llvm::MapVector<Value, Access> parts;
  Value length = b.index(0);
  auto addPart = [&](Value keys) {
    if (!parts.contains(keys)) {
      parts.insert({keys, selectRange(b, length, keys)});
      length = b.add(length, b.getShape(keys).front());
    }
  };
  for (Value member : sources.keys())
    addPart(lists.at(member).keys);
  if (wanted)
    addPart(wanted);
  Value all = b.empty(length, b.getI64Type());
  for (const auto &[keys, part] : parts)
    all = part.set(b, all, keys);

  KeyGroups groups = KeyGroups::get(b, all);
  auto selectGroups = [&](Value keys, Flags flags) {
    return selectRows(parts.find(keys)->second.read(b, groups.slots), flags);
  };
  for (auto &[member, source] : sources) {
    Value keys = lists.at(member).keys;
    source.slots = selectGroups(keys, Flags::Unique)
                       .set(b, b.full(length, toStored(b, b.index(kNoKey))),
                            buildIota(b, b.getShape(keys).front()));
    if (wanted)
      source.slots = selectGroups(wanted, Flags::None)
                         .read(b, source.slots, b.getI64IntegerAttr(kNoKey));
    source.rows = selectRows(source.slots).read(b, source.rows);
  }
  return groups;
}

RowList Formula::chooseListedRows() {
  const RowList &first = lists.at(sources.front().first);
  if (llvm::all_of(sources.keys(), [&](Value member) {
        return lists.at(member).keys == first.keys;
      }))
    return {first.keys, guard(first.count), nullptr};
  KeyGroups groups = merge(/*wanted=*/nullptr);
  return {groups.keys, guard(groups.count), nullptr};
}

void Formula::chooseRows(Value keys) { merge(keys); }

//===----------------------------------------------------------------------===//
// Building elements
//===----------------------------------------------------------------------===//

Value Formula::load(Value member, ValueRange position) {
  const RowSparsity::Member &known = analysis.getMember(member);
  Value background = known.background.sample;
  if (!slot)
    return background;
  const Source &source = sources.find(member)->second;
  Value element = tensor::ExtractOp::create(
      b, source.rows, getListShape(slot, position.drop_front(known.keyRank)));
  // The terms of a half-precision gradient are summed in `f32`.
  element = b.convert(element, background.getType());
  if (!source.slots)
    return element;
  Value own = b.toIndex(tensor::ExtractOp::create(b, source.slots, slot));
  return b.select(b.eq(own, kNoKey), background, element);
}

Value Formula::buildElement(Value array, ValueRange position) {
  if (!isTensor(array))
    return array;
  for (const auto &[where, element] : built.lookup(array))
    if (llvm::equal(where, position))
      return element;
  Value element;
  if (sources.contains(array))
    element = load(array, position);
  else if (analysis.isInlined(array))
    element = buildResult(array.getDefiningOp(), position);
  else
    element = tensor::ExtractOp::create(b, array, position);
  built[array].emplace_back(position, element);
  return element;
}

Value Formula::buildResult(Operation *op, ValueRange point) {
  IRMapping mapping;
  for (auto [array, map, element] : getElementOperands(op)) {
    if (element && element.use_empty())
      continue;
    auto position = llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      return loop ? point[loop.getPosition()] : origin;
    });
    Value loaded = buildElement(array, position);
    if (!element)
      return loaded;
    mapping.map(element, loaded);
  }
  auto dense = cast<linalg::LinalgOp>(op);
  Operation *combiner = matchCombiner(dense);
  for (Operation &nested : dense.getBlock()->without_terminator())
    if (&nested != combiner)
      b.clone(nested, mapping);
  return mapping.lookupOrDefault(getComputedElement(op));
}

Value Formula::build(Value slot, ValueRange point) {
  this->slot = slot;
  origin = b.index(0);
  built.clear();
  if (auto read = dyn_cast<AtOp>(root))
    return buildElement(read.getTensor(), point);
  return buildResult(root, point);
}
