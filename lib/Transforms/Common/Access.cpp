//===- Access.cpp - A subscript with its oob mode and flags ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/Access.h"

#include "Analysis/IndexAnalysis.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

Access Access::get(IndexedOpInterface op) {
  IndexAnalysis indices(op);
  Flags flags =
      op.getFlags() & (Flags::Unique | Flags::Sorted | Flags::Absolute);
  bool isUnique = indices.isUnique();
  if (isUnique &&
      !indices.getLayout().getEntries(SubscriptLayout::Entry::Array).empty())
    flags = flags | Flags::Unique;
  return {op.getSubscript(), op.getOob(), flags, !isUnique};
}

static Term toTerm(OpFoldResult number) {
  std::optional<int64_t> literal = getConstantIntValue(number);
  return literal ? Term(*literal) : Term(cast<Value>(number));
}

static SmallVector<SubscriptItem>
getSliceItems(IndexBuilder &b, OffsetSizeAndStrideOpInterface op,
              const llvm::SmallBitVector &dropped) {
  SmallVector<SubscriptItem> items;
  for (auto [axis, start, size, step] : llvm::enumerate(
           b.toValues(op.getMixedOffsets()), b.toValues(op.getMixedSizes()),
           b.toValues(op.getMixedStrides()))) {
    if (dropped.test(axis)) {
      items.push_back(SubscriptItem::index(start));
      continue;
    }
    // A negative stop would count from the end, so use one below every index.
    Value stop = b.add(start, b.mul(size, step));
    stop = b.select(b.lt(stop, 0), INT64_MIN, stop);
    items.push_back(
        SubscriptItem::slice(toTerm(start), toTerm(stop), toTerm(step)));
  }
  return items;
}

Access Access::get(IndexBuilder &b, Operation *op) {
  if (auto indexed = dyn_cast<IndexedOpInterface>(op))
    return get(indexed);
  SmallVector<SubscriptItem> items;
  if (auto read = dyn_cast<tensor::ExtractSliceOp>(op))
    items = getSliceItems(b, read, read.getDroppedDims());
  else if (auto write = dyn_cast<tensor::InsertSliceOp>(op))
    items = getSliceItems(b, write, write.getDroppedDims());
  else
    for (Value index :
         op->getOperands().drop_front(isa<tensor::InsertOp>(op) ? 2 : 1))
      items.push_back(SubscriptItem::index(index));
  return {Subscript(items), OobMode::Error, Flags::Absolute};
}

Value Access::read(TensorBuilder &b, Value tensor, Attribute fill) const {
  Value result = AtOp::create(b, tensor, subscript, oob, flags,
                              oob == OobMode::Drop ? fill : Attribute());
  if (getStaticShape(result).empty())
    result.setType(getElementTypeOrSelf(result));
  return result;
}

Value Access::update(TensorBuilder &b, OperationName name, Value tensor,
                     Value value) const {
  OperationState state(b.getLoc(), name);
  state.addOperands(tensor);
  state.addOperands(subscript.getOperands());
  state.addOperands(value);
  state.addTypes(tensor.getType());
  state.addAttribute("items", subscript.getAttr(b.getContext()));
  state.addAttribute("oob", b.getAttr<OobModeAttr>(oob));
  state.addAttribute("flags", b.getAttr<FlagsAttr>(flags));
  return b.create(state)->getResult(0);
}

Value iu::getUpdatedTensor(Operation *op) {
  if (isa<tensor::InsertOp, tensor::InsertSliceOp>(op))
    return op->getOperand(1);
  return isa<UpdateOpInterface>(op) ? op->getOperand(0) : nullptr;
}

Value iu::getWrittenValue(Operation *update) {
  auto indexed = dyn_cast<UpdateOpInterface>(update);
  return indexed ? indexed.getValue() : update->getOperand(0);
}

void iu::setSubscript(IndexedOpInterface op, const Subscript &subscript) {
  if (auto apply = dyn_cast<ApplyOp>(*op))
    apply.getIndicesMutable().assign(subscript.getOperands());
  else
    op->setOperands(1, op.getSubscript().getOperands().size(),
                    subscript.getOperands());
  op->setAttr("items", subscript.getAttr(op.getContext()));
}
