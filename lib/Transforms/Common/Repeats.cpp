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
  // A wrapping window may repeat positions too, so all dimensions stay keys.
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
    // `sorted` holds trivially if a slice is empty, but need not hold for the
    // keys, which omit the slices.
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
  lastNumbers = keys.read(b, keys.set(b, b.empty(space, integer), numbers),
                          b.getI64IntegerAttr(-1));
  if (access.oob == OobMode::Drop)
    lastNumbers = b.map({lastNumbers, numbers},
                        [&](ValueRange x) { return b.max(x[0], x[1]); });
}

Value Repeats::buildIsLast() {
  Value isLast = b.map({lastNumbers, numbers},
                       [&](ValueRange x) { return b.eq(x[0], x[1]); });
  if (numAfter == 0)
    return isLast;
  SmallVector<SubscriptItem> items = {SubscriptItem::ellipsis()};
  items.append(numAfter, SubscriptItem::newAxis());
  return AtOp::create(b, isLast, Subscript(items));
}

Access Repeats::selectKeys(ValueRange coordinates) const {
  SmallVector<SubscriptItem> items(numBefore, SubscriptItem::slice());
  for (Value coordinate : coordinates)
    items.push_back(SubscriptItem::index(coordinate));
  return Access::trusted(items);
}

Access Repeats::buildAccessToLast() {
  if (keyShape.size() == 1)
    return selectKeys(lastNumbers);
  return selectKeys(
      llvm::map_to_vector(llvm::seq(keyShape.size()), [&](size_t dim) {
        return b.map(lastNumbers, [&](ValueRange last) -> Value {
          return arith::IndexCastOp::create(
              b, b.getI64Type(),
              b.delinearize(b.toIndex(last.front()), keyShape)[dim]);
        });
      }));
}

Value Repeats::buildLoop(
    Value running,
    function_ref<Value(Value, const Access &, const Access &)> body) {
  auto step = [&](Value number, ValueRange carried) -> SmallVector<Value> {
    SmallVector<Value> key = b.delinearize(number, keyShape);
    Value last = tensor::ExtractOp::create(b, lastNumbers, key);
    return {body(carried.front(), selectKeys(key),
                 selectKeys(b.delinearize(b.toIndex(last), keyShape)))};
  };
  return b.forLoop(0, b.product(keyShape), running, step).front();
}

//===----------------------------------------------------------------------===//
// acc(f32)
//===----------------------------------------------------------------------===//

bool iu::accumulatesWidely(UpdateOpInterface op) {
  return op.getAcc() && op->hasTrait<RoundingUpdate>() &&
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
  Access toLast = Repeats(b, access, tensor).buildAccessToLast();
  Value running = convert(access.read(b, tensor), *op.getAcc());
  toLast.flags = toLast.flags | (op.getFlags() & Flags::Unordered);
  running = toLast.update(b, op->getName(), running,
                          convert(op.getValue(), *op.getAcc()));
  // The last point at each position has the total, and the last write wins.
  access.flags = access.flags | (op.getFlags() & Flags::Inplace);
  Value result =
      access.set(b, tensor, convert(running, getElementTypeOrSelf(tensor)));

  SmallVector<IndexedOpInterface> steps;
  for (Operation *step = op->getPrevNode(); step != previous;
       step = step->getPrevNode())
    if (auto indexed = dyn_cast<IndexedOpInterface>(step))
      steps.insert(steps.begin(), indexed);
  rewriter.replaceOp(op, result);
  return steps;
}
