//===- Algebra.cpp - Rules on reads and updates ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Simplify/Algebra.h"

#include "Analysis/ExtentAnalysis.h"
#include "Analysis/IndexAnalysis.h"
#include "Builders/LinalgBody.h"
#include "Builders/TensorBuilder.h"
#include "IR/Values.h"
#include "Transforms/Common/Access.h"
#include "Transforms/Common/Selection.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;

//===----------------------------------------------------------------------===//
// x[arange(2, 8, 2)] is x[2:7:2]
//===----------------------------------------------------------------------===//

static void convertIotaToSlice(IndexedOpInterface op) {
  IndexAnalysis analysis(op);
  const SubscriptLayout &layout = analysis.getLayout();
  auto arrays = layout.getEntries(Entry::Array);
  if (!llvm::hasSingleElement(arrays) ||
      !layout.getEntries(Entry::Mask).empty())
    return;
  const Entry &array = *arrays.begin();
  std::optional<SubscriptItem> slice = analysis.getSlice(array);
  if (!slice)
    return;

  SmallVector<SubscriptItem> items(op.getSubscript().getItems());
  SubscriptItem *item = llvm::find(items, array.item);
  *item = *slice;
  Subscript sliced(items);
  // In `x[0, :, ids]` the dimension of `ids` comes first, but that of a slice
  // would come last.
  SubscriptLayout next = *SubscriptLayout::resolve(
      sliced, op.getTensor().getType(), /*emitError=*/nullptr);
  if (next.entries[&array - layout.entries.begin()].dim != layout.advancedBegin)
    return;

  setSubscript(op, sliced);
}

//===----------------------------------------------------------------------===//
// x.at[s].set(v)[s] is v
//===----------------------------------------------------------------------===//

static void forwardWrite(AtOp read) {
  auto write = read.getTensor().getDefiningOp<SetOp>();
  if (!write || !selectAlike(read, write))
    return;
  IndexAnalysis analysis(write);
  ArrayRef<int64_t> shape = analysis.getLayout().shape;
  Value value = write.getValue();
  bool fits = isTensor(value) ? ExtentAnalysis().fitsSelection(value, write)
                              : ShapedType::isStaticShape(shape);
  if (!fits || getStaticShape(read) != shape ||
      (isTensor(value) && value.getType() != read.getType()) ||
      (isTensor(value) && !analysis.isUnique()) ||
      (read.getOob() == OobMode::Drop && !analysis.isInBounds()))
    return;

  // The update may now be dead, but a bad index must still fail.
  IndexBuilder b(write);
  Selection checks(b, write, analysis, /*scanMask=*/false);
  b.setInsertionPoint(read);
  if (value.getType() != read.getType())
    value = linalg::FillOp::create(
                b, value,
                tensor::EmptyOp::create(b, shape, value.getType()).getResult())
                .getResult(0);
  replaceAndPrune(read, value);
}

//===----------------------------------------------------------------------===//
// x.at[s].add(v).at[s].set(w) is x.at[s].set(w)
// x.at[s].add(v).at[s].add(w) is x.at[s].add(v + w), on integers
//===----------------------------------------------------------------------===//

static bool canCombineValues(UpdateOpInterface first,
                             UpdateOpInterface second) {
  return first->getName() == second->getName() &&
         first->hasTrait<MergeableUpdate>() &&
         first.hasFlag(Flags::Unsigned) == second.hasFlag(Flags::Unsigned) &&
         first.getValue().getType() == second.getValue().getType() &&
         getElementTypeOrSelf(first.getValue()).isInteger();
}

static void mergeWrites(UpdateOpInterface second) {
  auto first = second.getTensor().getDefiningOp<UpdateOpInterface>();
  if (!first || !first->hasOneUse() ||
      first->getBlock() != second->getBlock() || !isMemoryEffectFree(first) ||
      !selectAlike(first, second) ||
      (first.hasFlag(Flags::Inplace) && !second.hasFlag(Flags::Inplace)) ||
      !ExtentAnalysis().fitsSelection(first.getValue(), first))
    return;
  if (!isa<SetOp>(second)) {
    if (!canCombineValues(first, second))
      return;
    TensorBuilder b(second);
    Value combined =
        b.map({first.getValue(), second.getValue()}, [&](ValueRange x) {
          return second.buildCombiner(b, x[0], x[1]);
        });
    second->getOpOperands().back().set(combined);
  }
  replaceAndPrune(first, first.getTensor());
}

//===----------------------------------------------------------------------===//
// x.at[s].set(f(x[s], v)) is x.at[s].apply(f, v)
//===----------------------------------------------------------------------===//

namespace {
/// The elementwise ops between the reads of a selection and its update.
class Modification {
public:
  Modification(SetOp write, ArrayRef<int64_t> shape)
      : write(write), shape(shape) {}

  /// Succeeds if `tensor` is a function of the old elements and of `other`.
  LogicalResult match(Value tensor);
  Value build(OpBuilder &b, Value tensor, ValueRange oldAndOther);

  SmallVector<AtOp> reads;
  /// The one operand that does not come from the reads, if any.
  Value other;

private:
  bool isOld(Value tensor) const;
  bool dependsOnOld(Value tensor, unsigned depth) const;

  mutable SetOp write;
  ArrayRef<int64_t> shape;
  SetVector<Operation *> steps;
  DenseMap<Value, Value> built;
};
} // namespace

bool Modification::isOld(Value tensor) const {
  auto read = tensor.getDefiningOp<AtOp>();
  return read && read.getTensor() == write.getTensor() &&
         getStaticShape(read) == shape && selectAlike(read, write);
}

bool Modification::dependsOnOld(Value tensor, unsigned depth) const {
  auto step = tensor.getDefiningOp<linalg::LinalgOp>();
  return isOld(tensor) ||
         (step && depth != 0 && llvm::any_of(step.getDpsInputs(), [&](Value x) {
            return dependsOnOld(x, depth - 1);
          }));
}

LogicalResult Modification::match(Value tensor) {
  constexpr unsigned kMaxSteps = 6;
  if (isOld(tensor)) {
    reads.push_back(tensor.getDefiningOp<AtOp>());
    return success();
  }
  auto step = tensor.getDefiningOp<linalg::LinalgOp>();
  if (!step || step->getNumResults() != 1 || getStaticShape(tensor) != shape ||
      step->getBlock() != write->getBlock() || !step.isAllParallelLoops() ||
      step.hasIndexSemantics() || !isMemoryEffectFree(step) ||
      step.payloadUsesValueFromOperand(step.getDpsInitOperand(0)) ||
      !step.getIndexingMapsArray().back().isIdentity() ||
      llvm::any_of(getCaptures(step->getRegions()), isTensor))
    return failure();
  if (!steps.insert(step))
    return success();

  for (OpOperand *input : step.getDpsInputOperands()) {
    Value operand = input->get();
    AffineMap map = step.getMatchingIndexingMap(input);
    if (!isTensor(operand))
      continue;
    if (dependsOnOld(operand, kMaxSteps)) {
      if (!map.isIdentity() || steps.size() > kMaxSteps ||
          failed(match(operand)))
        return failure();
      continue;
    }
    bool broadcastsAlike =
        getStaticShape(operand).size() <= shape.size() &&
        (map == getBroadcastMap(operand, shape.size()) ||
         (map.isIdentity() && getStaticShape(operand) == shape));
    if ((other && other != operand) || !broadcastsAlike ||
        getElementTypeOrSelf(operand) != getElementTypeOrSelf(write.getType()))
      return failure();
    other = operand;
  }
  // If `tensor` had a user outside the match, it would be computed twice.
  return success(llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    return user == write || steps.contains(user) || isa<tensor::DimOp>(user);
  }));
}

Value Modification::build(OpBuilder &b, Value tensor, ValueRange oldAndOther) {
  if (!isTensor(tensor))
    return tensor;
  if (!steps.contains(tensor.getDefiningOp()))
    return oldAndOther[tensor == other];
  if (Value known = built.lookup(tensor))
    return known;
  auto step = tensor.getDefiningOp<linalg::LinalgOp>();
  IRMapping mapping;
  for (OpOperand *input : step.getDpsInputOperands())
    mapping.map(step.getMatchingBlockArgument(input),
                build(b, input->get(), oldAndOther));
  return built[tensor] = cloneBody(b, *step.getBlock(), mapping).front();
}

static UpdateOpInterface mergeReadAndWrite(SetOp write) {
  IndexAnalysis analysis(write);
  Modification modification(write, analysis.getLayout().shape);
  Value value = write.getValue();
  if (!isTensor(value) || failed(modification.match(value)) ||
      modification.reads.empty() || !analysis.isUnique())
    return write;

  IndexBuilder b(write);
  auto apply =
      ApplyOp::create(b, write.getTensor(), write.getSubscript(),
                      modification.other, write.getOob(), write.getFlags());
  SmallVector<Type> types(modification.other ? 2 : 1,
                          getElementTypeOrSelf(value));
  b.fillRegion(apply.getBody(), types, [&](ValueRange arguments) {
    YieldOp::create(b, modification.build(b, value, arguments));
  });
  replaceAndPrune(write, apply.getResult());
  return apply;
}

//===----------------------------------------------------------------------===//
// x.at[...].add(v) is x + v
//===----------------------------------------------------------------------===//

static bool isWholeAxis(const Entry &entry, const SubscriptLayout &layout,
                        ArrayRef<int64_t> shape) {
  Term step = entry.item.getStep();
  return entry.item == SubscriptItem::slice() ||
         (entry.kind == Entry::Slice && (step.isAbsent() || step == 1) &&
          ShapedType::isStatic(shape[entry.axis]) &&
          layout.shape[entry.dim] == shape[entry.axis]);
}

static bool selectsAllInOrder(const SubscriptLayout &layout,
                              ArrayRef<int64_t> shape) {
  return llvm::all_of(layout.entries, [&](const Entry &entry) {
    return isWholeAxis(entry, layout, shape);
  });
}

/// In `x *= 2; x += 1`, the first result is only used to compute the second,
/// which overwrites it. Skipping its copy into `x` lets the two loops fuse.
static void skipOverwrittenCopy(Operation *overwrite) {
  Value tensor = overwrite->getOperand(0);
  auto copy = tensor.getDefiningOp<linalg::CopyOp>();
  if (!copy || !tensor.hasNUses(2) ||
      copy->getBlock() != overwrite->getBlock() ||
      copy.getInputs().front().getType() != tensor.getType())
    return;
  for (OpOperand &use : tensor.getUses()) {
    auto reader = dyn_cast<linalg::LinalgOp>(use.getOwner());
    if (!reader || !reader.isAllParallelLoops() || !reader.isDpsInput(&use) ||
        !reader.getMatchingIndexingMap(&use).isIdentity())
      continue;
    overwrite->setOperand(0, copy.getOutputs().front());
    return replaceAndPrune(copy, copy.getInputs());
  }
}

/// Turns an update of all elements into a linalg op. The tensor stays the init,
/// so a donated buffer still gets the result. A borrowed buffer needs no copy,
/// since every element is overwritten.
static void convertToDense(UpdateOpInterface op) {
  Value tensor = op.getTensor(), value = op.getValue();
  ArrayRef<int64_t> shape = getStaticShape(tensor);
  if (op.hasFlag(Flags::Inplace) || !isMemoryEffectFree(op) ||
      !selectsAllInOrder(IndexAnalysis(op).getLayout(), shape) ||
      !ExtentAnalysis().fitsSelection(value, op))
    return;

  IndexBuilder b(op);
  bool isSet = isa<SetOp>(op), hasTensor = value && isTensor(value);
  if (isSet && value.getType() == tensor.getType()) {
    // An updated version of the tensor is already in the tensor's buffer.
    if (getShapeSource(value) != getShapeSource(tensor)) {
      skipOverwrittenCopy(op);
      value = linalg::CopyOp::create(b, value, op.getTensor()).getResult(0);
    }
    op->replaceAllUsesWith(ValueRange(value));
    return op->erase();
  }

  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  if (hasTensor) {
    inputs.push_back(value);
    maps.push_back(getBroadcastMap(value, shape.size()));
  }
  if (!isSet)
    inputs.push_back(tensor);
  auto combine = [&](ValueRange x) -> SmallVector<Value> {
    return {op.buildCombiner(b, x[hasTensor], hasTensor ? x[0] : value)};
  };
  replaceAndPrune(op, buildParallel(b, inputs, tensor, combine, maps));
}

//===----------------------------------------------------------------------===//
// x[...] is x, and x[new] is a reshape
//===----------------------------------------------------------------------===//

/// Groups each axis of extent 1 with a neighbour. `shape` has some other axis.
static SmallVector<ReassociationIndices>
groupUnitAxes(ArrayRef<int64_t> shape) {
  SmallVector<ReassociationIndices> groups(1);
  bool isFull = false;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    if (extent != 1 && std::exchange(isFull, true))
      groups.emplace_back();
    groups.back().push_back(int64_t(axis));
  }
  return groups;
}

/// Reshapes `tensor` to `shape`, which differs from its own only in extents
/// of 1.
static Value changeUnitAxes(IndexBuilder &b, Value tensor,
                            ArrayRef<int64_t> shape) {
  if (llvm::is_contained(getStaticShape(tensor), 1))
    tensor = tensor::CollapseShapeOp::create(
        b, tensor, groupUnitAxes(getStaticShape(tensor)));
  if (!llvm::is_contained(shape, 1))
    return tensor;
  return tensor::ExpandShapeOp::create(
      b, cast<TensorType>(tensor.getType()).clone(shape), tensor,
      groupUnitAxes(shape));
}

LogicalResult iu::convertToReshape(AtOp read) {
  IndexAnalysis analysis(read);
  Value tensor = read.getTensor();
  ArrayRef<int64_t> from = getStaticShape(tensor),
                    to = analysis.getLayout().shape;
  auto keepsAll = [&](const Entry &entry) {
    return entry.kind == Entry::NewAxis ||
           isWholeAxis(entry, analysis.getLayout(), from) ||
           (entry.kind == Entry::Position && from[entry.axis] == 1 &&
            analysis.isInBounds(entry));
  };
  if (!isTensor(read) || getStaticShape(read) != to ||
      !llvm::all_of(analysis.getLayout().entries, keepsAll))
    return failure();

  // With `?` extents, equal types need not mean equal shapes: `x[new, :, 0]`.
  bool isIdentity = llvm::all_of(analysis.getLayout().entries, [](auto &entry) {
    return entry.kind == Entry::Slice;
  });
  if (!isIdentity && !ShapedType::isStaticShape(from)) {
    IndexBuilder b(read);
    tensor = changeUnitAxes(b, tensor, to);
  } else if (!isIdentity) {
    auto groups = getReassociationIndicesForReshape(
        read.getTensor().getType(), cast<ShapedType>(read.getType()));
    if (!groups || llvm::is_contained(from, 0))
      return failure();
    IndexBuilder b(read);
    if (to.size() > from.size())
      tensor =
          tensor::ExpandShapeOp::create(b, read.getType(), tensor, *groups);
    else
      tensor =
          tensor::CollapseShapeOp::create(b, read.getType(), tensor, *groups);
  }
  replaceAndPrune(read, tensor);
  return success();
}

void iu::applyAlgebra(IndexedOpInterface op) {
  convertIotaToSlice(op);
  if (auto read = dyn_cast<AtOp>(*op)) {
    if (failed(convertToReshape(read)))
      forwardWrite(read);
    return;
  }
  auto update = cast<UpdateOpInterface>(*op);
  if (update.getAcc())
    return;
  if (auto write = dyn_cast<SetOp>(*op))
    update = mergeReadAndWrite(write);
  mergeWrites(update);
  convertToDense(update);
}
