//===- Repeats.cpp - Which points share a position ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/Repeats.h"

#include "Analysis/IndexAnalysis.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;

Repeats::Repeats(TensorBuilder &b, const Access &access, Value tensor) : b(b) {
  SubscriptLayout layout = *SubscriptLayout::resolve(
      access.subscript, cast<RankedTensorType>(tensor.getType()),
      /*emitError=*/nullptr);
  Access keys = access;
  SmallVector<Value> space = b.getShape(tensor);
  // A window that wraps may repeat positions too. All dimensions are keys then.
  if (access.oob != OobMode::Wrap || layout.getEntries(Entry::Window).empty()) {
    numBefore = layout.advancedBegin;
    numAfter = layout.shape.size() - layout.advancedEnd;
    SmallVector<SubscriptItem> items;
    SmallVector<Value> sizes = std::exchange(space, {});
    for (const Entry &entry : layout.entries) {
      if (entry.kind != Entry::Array && entry.kind != Entry::Mask)
        continue;
      if (entry.row.value_or(0) == 0)
        items.push_back(entry.item);
      size_t rank = entry.kind == Entry::Mask ? entry.getShape().size() : 1;
      llvm::append_range(space, ArrayRef(sizes).slice(entry.axis, rank));
    }
    keys.subscript = Subscript(items);
    // The promise says nothing if the selection is empty, as the keys may not
    // be.
    keys.flags = bitEnumClear(keys.flags, Flags::Sorted);
  }

  // Only what is written is read back, so the table needs no initial value.
  Type integer = b.getI64Type();
  Value table = b.empty(space, integer);
  keyShape = b.getShape(keys.read(b, table));
  numbers = b.generate(keyShape, [&](ValueRange coordinates) -> Value {
    return arith::IndexCastOp::create(b, integer,
                                      b.linearize(coordinates, keyShape));
  });
  owners = keys.read(b, keys.set(b, b.empty(space, integer), numbers),
                     b.getI64IntegerAttr(-1));
  if (access.oob == OobMode::Drop)
    owners = b.map({owners, numbers},
                   [&](ValueRange x) { return b.max(x[0], x[1]); });
}

Value Repeats::buildIsOwner() {
  Value isOwner =
      b.map({owners, numbers}, [&](ValueRange x) { return b.eq(x[0], x[1]); });
  if (numAfter == 0)
    return isOwner;
  SmallVector<SubscriptItem> items = {SubscriptItem::ellipsis()};
  items.append(numAfter, SubscriptItem::newAxis());
  return AtOp::create(b, isOwner, Subscript(items));
}

Access Repeats::selectKeys(ValueRange coordinates) const {
  SmallVector<SubscriptItem> items(numBefore, SubscriptItem::slice());
  for (Value coordinate : coordinates)
    items.push_back(SubscriptItem::index(coordinate));
  return Access::trusted(items);
}

Access Repeats::buildSlotAccess() {
  if (keyShape.size() == 1)
    return selectKeys(owners);
  return selectKeys(
      llvm::map_to_vector(llvm::seq(keyShape.size()), [&](size_t dim) {
        return b.map(owners, [&](ValueRange owner) -> Value {
          return arith::IndexCastOp::create(
              b, b.getI64Type(),
              b.delinearize(b.toIndex(owner.front()), keyShape)[dim]);
        });
      }));
}

Value Repeats::buildLoop(
    Value slots,
    function_ref<Value(Value, const Access &, const Access &)> body) {
  auto step = [&](Value number, ValueRange carried) -> SmallVector<Value> {
    SmallVector<Value> key = b.delinearize(number, keyShape);
    Value owner = tensor::ExtractOp::create(b, owners, key);
    return {body(carried.front(), selectKeys(key),
                 selectKeys(b.delinearize(b.toIndex(owner), keyShape)))};
  };
  return b.forLoop(0, b.product(keyShape), slots, step).front();
}

//===----------------------------------------------------------------------===//
// acc(f32)
//===----------------------------------------------------------------------===//

bool iu::accumulatesWidely(UpdateOpInterface op) {
  return op.getAcc() && isa<AddOp, SubOp, MulOp, DivOp, PowOp>(op) &&
         !IndexAnalysis(op).isUnique();
}

SmallVector<IndexedOpInterface> iu::expandAccumulation(RewriterBase &rewriter,
                                                       UpdateOpInterface op) {
  TensorBuilder b(op);
  b.setListener(rewriter.getListener());
  Operation *previous = op->getPrevNode();
  auto convert = [&](Value array, Type element) {
    return b.map(array, [&](ValueRange x) { return b.convert(x[0], element); });
  };

  Value tensor = op.getTensor();
  Access access = Access::get(op);
  Access toSlots = Repeats(b, access, tensor).buildSlotAccess();
  Value slots = convert(access.read(b, tensor), *op.getAcc());
  toSlots.flags = toSlots.flags | (op.getFlags() & Flags::Unordered);
  slots = toSlots.update(b, op->getName(), slots,
                         convert(op.getValue(), *op.getAcc()));
  // Of the points at one position, the owner is written last.
  access.flags = access.flags | (op.getFlags() & Flags::Inplace);
  Value result =
      access.set(b, tensor, convert(slots, getElementTypeOrSelf(tensor)));

  SmallVector<IndexedOpInterface> steps;
  for (Operation *step = op->getPrevNode(); step != previous;
       step = step->getPrevNode())
    if (auto indexed = dyn_cast<IndexedOpInterface>(step))
      steps.insert(steps.begin(), indexed);
  rewriter.replaceOp(op, result);
  return steps;
}
