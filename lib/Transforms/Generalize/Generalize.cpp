//===- Generalize.cpp - One program for many sizes ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/TensorBuilder.h"
#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Generalize/Scheme.h"
#include "Transforms/Generalize/Variables.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_GENERALIZEPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

using Sizes = SmallVector<OpFoldResult>;

namespace {
/// Gives each value its general type, and mends the ops that state numbers.
class Generalizer {
public:
  Generalizer(ModuleOp module, const Scheme &scheme)
      : module(module), b(module.getLoc(), module.getContext()),
        variables(module, scheme) {}

  SmallVector<unsigned> run();

private:
  Value castTo(Value tensor, Type type) {
    return tensor.getType() == type ? tensor
                                    : tensor::CastOp::create(b, type, tensor);
  }
  OpFoldResult getSize(Value tensor, unsigned axis) {
    return tensor::getMixedSize(b, b.getLoc(), tensor, axis);
  }
  /// Builds an extent that was static, without using `tensor`.
  OpFoldResult getExtent(Value tensor, unsigned axis);
  /// Gives `operand` the first extent that it has in the sample.
  void pinLength(OpOperand &operand);
  Value findEqualExtent(Value tensor, unsigned axis, Operation *before);

  void mend(Operation *op);
  void mendCast(tensor::CastOp op);
  void mendEmpty(tensor::EmptyOp op);
  void mendInsert(tensor::InsertSliceOp op);
  void mendList(tensor::FromElementsOp op);
  void mendReshape(Operation *op, const Reshape &reshape);
  void mendSubscript(IndexedOpInterface op);

  ModuleOp module;
  ImplicitLocOpBuilder b;
  Variables variables;
  DominanceInfo dominance;
  DenseMap<Operation *, Reshape> reshapes;
  /// Ops are replaced at the end, since `variables` knows only the old ones.
  SmallVector<std::pair<Operation *, Value>> replacements;
};
} // namespace

OpFoldResult Generalizer::getExtent(Value tensor, unsigned axis) {
  if (std::optional<unsigned> variable = variables.find(tensor, axis))
    return variables.getValue(b, *variable, b.getIndexType());
  return b.getIndexAttr(getStaticShape(tensor)[axis]);
}

void Generalizer::pinLength(OpOperand &operand) {
  Value tensor = operand.get();
  SmallVector<int64_t> shape(getStaticShape(tensor));
  shape[0] = variables.getSampledExtent(tensor, 0);
  operand.set(castTo(tensor, cast<TensorType>(tensor.getType()).clone(shape)));
}

/// If `tensor` is to take the results of a dense op, returns the matching
/// extent of an input. Later passes then know that the two are equal.
Value Generalizer::findEqualExtent(Value tensor, unsigned axis,
                                   Operation *before) {
  for (OpOperand &use : tensor.getUses()) {
    auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
    if (!op || !op.isDpsInit(&use))
      continue;
    if (isa<linalg::FillOp>(op))
      return findEqualExtent(op->getResult(0), axis, before);
    AffineExpr loop = op.getMatchingIndexingMap(&use).getResult(axis);
    for (OpOperand *input : op.getDpsInputOperands())
      if (std::optional<unsigned> own =
              op.getMatchingIndexingMap(input).getResultPosition(loop);
          own && variables.find(input->get(), *own) &&
          dominance.properlyDominates(input->get(), before))
        return tensor::DimOp::create(b, input->get(), *own);
  }
  return nullptr;
}

void Generalizer::mendEmpty(tensor::EmptyOp op) {
  SmallVector<Value> sizes;
  auto given = op.getDynamicSizes().begin();
  for (auto [axis, extent] : llvm::enumerate(getStaticShape(op))) {
    if (ShapedType::isStatic(extent))
      continue;
    if (!variables.find(op, axis))
      sizes.push_back(*given++);
    else if (Value equal = findEqualExtent(op, axis, op))
      sizes.push_back(equal);
    else
      sizes.push_back(cast<Value>(getExtent(op, axis)));
  }
  op.getDynamicSizesMutable().assign(sizes);
}

/// A cast to a static extent is a check, which a cast to `?` would lose.
void Generalizer::mendCast(tensor::CastOp op) {
  if (!op.getSource().getType().hasRank() || !op.getType().hasRank())
    return;
  for (unsigned axis : llvm::seq(op.getType().getRank())) {
    if (!variables.find(op, axis) || variables.find(op.getSource(), axis))
      continue;
    Value fits =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                              tensor::DimOp::create(b, op.getSource(), axis),
                              cast<Value>(getExtent(op, axis)));
    cf::AssertOp::create(b, fits,
                         "cannot cast the size on axis " +
                             std::to_string(axis) + " to another");
  }
}

void Generalizer::mendInsert(tensor::InsertSliceOp op) {
  Sizes offsets = op.getMixedOffsets(), sizes = op.getMixedSizes();
  for (auto [axis, offset, size] : llvm::enumerate(offsets, sizes)) {
    if (std::optional<unsigned> variable = variables.findNumber(op, axis))
      offset = variables.getValue(b, *variable, b.getIndexType());
    if (variables.find(op.getSource(), axis))
      size = getSize(op.getSource(), axis);
  }
  replacements.emplace_back(
      op, tensor::InsertSliceOp::create(b, op.getSource(), op.getDest(),
                                        offsets, sizes, op.getMixedStrides()));
}

void Generalizer::mendList(tensor::FromElementsOp op) {
  auto shape = llvm::map_to_vector(
      llvm::seq(getStaticShape(op).size()),
      [&](size_t axis) { return variables.getSampledExtent(op, axis); });
  Value list = tensor::FromElementsOp::create(b, op.getType().clone(shape),
                                              op.getElements());
  replacements.emplace_back(op, castTo(list, op.getType()));
}

/// Groups the axes of `shape`: each kept extent by itself, and the others
/// together. An extent of 1 joins a neighbour.
static SmallVector<ReassociationIndices> groupAxes(ArrayRef<int64_t> shape,
                                                   const Reshape &reshape) {
  int64_t total = shape.size() - llvm::count(shape, 1), seen = 0;
  SmallVector<ReassociationIndices> groups(total == 0 ? 0 : 1);
  for (auto [axis, extent] :
       llvm::enumerate(total == 0 ? ArrayRef<int64_t>() : shape)) {
    if (extent != 1 && seen != 0 &&
        (seen <= reshape.keptFirst || total - seen <= reshape.keptLast))
      groups.emplace_back();
    seen += extent != 1;
    groups.back().push_back(int64_t(axis));
  }
  return groups;
}

/// Moves only the axes that change, so that the other extents stay known.
void Generalizer::mendReshape(Operation *op, const Reshape &reshape) {
  Value result = op->getResult(0), value = reshape.source;
  ArrayRef<int64_t> shape = getStaticShape(result);
  if (ShapedType::isStaticShape(shape) &&
      ShapedType::isStaticShape(getStaticShape(value)) &&
      ShapedType::isStaticShape(getStaticShape(op->getOperand(0))))
    return;
  auto from = groupAxes(getStaticShape(value), reshape),
       to = groupAxes(shape, reshape);
  if (from.size() < getStaticShape(value).size())
    value = tensor::CollapseShapeOp::create(b, value, from);
  if (to.size() < shape.size()) {
    auto type = cast<RankedTensorType>(result.getType());
    value =
        castTo(value, tensor::CollapseShapeOp::inferCollapsedType(type, to));
    Sizes sizes;
    for (auto [i, group] : llvm::enumerate(to)) {
      auto isOne = [&](int64_t axis) { return shape[axis] == 1; };
      bool isKept = llvm::count_if(group, isOne) + 1 == int64_t(group.size());
      for (int64_t axis : group)
        sizes.push_back(isKept && !isOne(axis) ? getSize(value, i)
                                               : getExtent(result, axis));
    }
    value = tensor::ExpandShapeOp::create(b, type, value, to, sizes);
  }
  replacements.emplace_back(op, castTo(value, result.getType()));
}

void Generalizer::mendSubscript(IndexedOpInterface op) {
  using Kind = SubscriptItem::Kind;
  Subscript old = op.getSubscript();
  size_t numOld = old.getOperands().size();
  SmallVector<SubscriptItem> items(old.getItems());
  for (auto [i, item] : llvm::enumerate(items)) {
    SmallVector<Term, 3> terms(item.getTerms());
    for (auto [j, term] : llvm::enumerate(terms))
      if (std::optional<unsigned> variable =
              variables.findNumber(op, (3 * i) + j))
        term = variables.getValue(b, *variable, b.getI64Type());
    if (item.getKind() == Kind::Index)
      item = SubscriptItem::index(terms[0]);
    else if (item.getKind() == Kind::Slice)
      item = SubscriptItem::slice(terms[0], terms[1], terms[2]);
    else if (item.getKind() == Kind::Window)
      item = SubscriptItem::window(terms[0], item.getLength());
  }
  Subscript subscript(items);
  op->setOperands(1, numOld, subscript.getOperands());
  op->setAttr("items", subscript.getAttr(b.getContext()));
  if (auto apply = dyn_cast<ApplyOp>(op.getOperation()))
    apply.getProperties().operandSegmentSizes[1] =
        int32_t(subscript.getOperands().size());

  for (const SubscriptItem &item : items)
    if (item.getKind() == Kind::Unpack)
      for (OpOperand &operand :
           op->getOpOperands().slice(1, subscript.getOperands().size()))
        if (operand.get() == item.getIndex().getValue())
          pinLength(operand);
}

void Generalizer::mend(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  if (op->hasTrait<OpTrait::ConstantLike>()) {
    if (op->use_empty())
      replacements.emplace_back(op, nullptr);
    else if (std::optional<unsigned> variable = variables.findNumber(op, 0))
      replacements.emplace_back(
          op, variables.getValue(b, *variable, op->getResult(0).getType()));
    else if (auto constant = dyn_cast<arith::ConstantOp>(op);
             constant && constant.getType() != constant.getValue().getType())
      replacements.emplace_back(
          op, castTo(arith::ConstantOp::create(b, constant.getValue()),
                     constant.getType()));
    return;
  }
  if (auto reshape = reshapes.find(op); reshape != reshapes.end())
    return mendReshape(op, reshape->second);
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](IndexedOpInterface op) { mendSubscript(op); })
      .Case([&](tensor::CastOp op) { mendCast(op); })
      .Case([&](tensor::EmptyOp op) { mendEmpty(op); })
      .Case([&](tensor::FromElementsOp op) { mendList(op); })
      .Case([&](tensor::ReshapeOp op) { pinLength(op.getShapeMutable()); })
      .Case([&](tensor::InsertSliceOp op) {
        if (op.getSourceType().getRank() == op.getType().getRank())
          mendInsert(op);
      });
}

SmallVector<unsigned> Generalizer::run() {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    ops.push_back(op);
    if (std::optional<Reshape> reshape = Reshape::match(op))
      reshapes.try_emplace(op, *reshape);
    if (hasDistinctIndices(op))
      op->setAttr("flags",
                  FlagsAttr::get(op->getContext(),
                                 cast<IndexedOpInterface>(op).getFlags() |
                                     Flags::Unique));
  });
  variables.hideExtents();
  for (Operation *op : ops)
    mend(op);
  for (auto [op, value] : llvm::reverse(replacements)) {
    if (value)
      op->getResult(0).replaceAllUsesWith(value);
    op->erase();
  }
  module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isa<tensor::CastOp, tensor::CollapseShapeOp>(op) && op->use_empty())
      op->erase();
  });
  return variables.finish();
}

SmallVector<unsigned> iu::generalize(ModuleOp module, const Scheme &scheme) {
  return Generalizer(module, scheme).run();
}

namespace {
struct GeneralizePass : iu::impl::GeneralizePassBase<GeneralizePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(merge(getOperation())))
      signalPassFailure();
  }

  LogicalResult merge(ModuleOp outer);
};
} // namespace

LogicalResult GeneralizePass::merge(ModuleOp outer) {
  auto samples = llvm::to_vector(outer.getOps<ModuleOp>());
  if (samples.empty() ||
      samples.size() != outer.getBody()->getOperations().size())
    return emitError(
        outer.getLoc(),
        "expected a module that holds only modules, and at least one");
  ModuleOp first = samples.front();
  if (llvm::count_if(first.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function.isPublic();
      }) != 1)
    return emitError(first.getLoc(), "expected one public function");

  Sample model = Sample::scan(first, /*tellsLines=*/false);
  Scheme scheme(model, all);
  for (ModuleOp other : llvm::drop_begin(samples)) {
    Sample sample = Sample::scan(other, /*tellsLines=*/false);
    if (sample.structure != model.structure)
      return emitError(
          other.getLoc(),
          "this sample differs from the first in more than numbers");
    scheme = scheme.widen(sample);
  }
  generalize(first, scheme);
  outer.getBody()->getOperations().splice(outer.getBody()->end(),
                                          first.getBody()->getOperations());
  for (ModuleOp sample : samples)
    sample.erase();
  return success();
}
