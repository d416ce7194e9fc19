//===- Points.cpp - A list of places in the rows of a batch ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Batching/Points.h"

#include "IR/Values.h"
#include "Transforms/Batching/Batcher.h"
#include "Transforms/Common/Access.h"
#include "Transforms/Common/Selection.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

using Entry = SubscriptLayout::Entry;

RowSlices batching::buildRowSlices(Batcher &batcher, const SubscriptItem &slice,
                                   Value size) {
  TensorBuilder &b = batcher.getBuilder();
  auto getTerm = [&](Term term) {
    if (term.isValue())
      return mapRows(b, batcher.get(term.getValue()),
                     [&](ValueRange x) { return b.toIndex(x[0]); });
    return b.index(term.isLiteral() ? term.getLiteral() : 1);
  };
  Value step = getTerm(slice.getStep());
  batcher.require(mapRows(b, step, [&](ValueRange x) { return b.ne(x[0], 0); }),
                  "slice step cannot be zero");

  SmallVector<Value> terms = {getTerm(slice.getStart()),
                              getTerm(slice.getStop()), step};
  auto resolve = [&](Value SliceRange::*part) {
    return mapRows(b, terms, [&](ValueRange x) {
      auto own = SubscriptItem::slice(
          slice.getStart().isAbsent() ? Term() : Term(x[0]),
          slice.getStop().isAbsent() ? Term() : Term(x[1]), x[2]);
      return buildSliceRange(b, own, size,
                             /*require=*/[](Value, StringRef) {}).*
             part;
    });
  };
  return {resolve(&SliceRange::start), step, resolve(&SliceRange::length)};
}

/// Builds a batch of masks over an axis of `size`, true where `slice` selects.
static Value buildSliceMask(Batcher &batcher, const SubscriptItem &slice,
                            Value size) {
  TensorBuilder &b = batcher.getBuilder();
  RowSlices slices = buildRowSlices(batcher, slice, size);
  auto isSelected = [&](ValueRange x) {
    Value offset = b.sub(linalg::IndexOp::create(b, 1), x[0]);
    Value isBackward = b.lt(x[1], 0);
    offset = b.select(isBackward, b.sub(0, offset), offset);
    Value stride = b.createOrFold<arith::MaxUIOp>(
        b.select(isBackward, b.sub(0, x[1]), x[1]), b.index(1));
    return b.all({b.le(0, offset), b.eq(b.rem(offset, stride), 0),
                  b.lt(b.div(offset, stride), x[2])});
  };
  return mapRows(b, {slices.start, slices.step, slices.length}, isSelected,
                 {batcher.getSize(), size});
}

Points::Points(Batcher &batcher, IndexedOpInterface op, ArrayRef<Entry> entries)
    : b(batcher.getBuilder()), tensor(op.getTensor()), entries(entries),
      shape({batcher.getSize()}) {
  SmallVector<Value> sizes = batcher.getRowShape(tensor), parts;
  for (const Entry &entry : entries) {
    bool isMask = entry.kind == Entry::Mask;
    parts.push_back(
        isMask ? batcher.get(entry.getTensor())
               : buildSliceMask(batcher, entry.item, sizes[entry.axis]));
    llvm::append_range(
        shape, ArrayRef(sizes).slice(entry.axis,
                                     isMask ? entry.getShape().size() : 1));
  }
  coordinates.resize(shape.size());
  if (Value active = batcher.getActive())
    parts.push_back(active);
  if (parts.size() == 1) {
    mask = parts.front();
    return;
  }

  // The parts share the batch axis, and their other axes follow each other.
  SmallVector<Value> extents = {batcher.getSize()};
  SmallVector<TensorBuilder::Input> inputs;
  for (Value part : parts) {
    SmallVector<unsigned> loops = {0};
    Values own = b.getShape(part);
    for (Value extent : llvm::drop_begin(own)) {
      loops.push_back(extents.size());
      extents.push_back(extent);
    }
    inputs.push_back({part, AffineMap::getMultiDimMapWithTargets(
                                shape.size(), loops, b.getContext())});
  }
  mask = b.contract(extents, inputs, b.getMultiDimIdentityMap(shape.size()),
                    [&](ValueRange bits) { return b.all(bits); });
}

bool Points::matches(IndexedOpInterface other, ArrayRef<Entry> others) const {
  auto isSameTerm = [](Term x, Term y) {
    return x.isValue() && y.isValue() ? areEqual(x.getValue(), y.getValue())
                                      : x == y;
  };
  auto isSame = [&](const Entry &x, const Entry &y) {
    if (x.kind != y.kind ||
        !llvm::all_of_zip(x.item.getTerms(), y.item.getTerms(), isSameTerm))
      return false;
    // What a slice selects also depends on the extent of its axis.
    if (x.kind == Entry::Mask)
      return true;
    int64_t size = getStaticShape(tensor)[x.axis];
    return ShapedType::isStatic(size)
               ? size == getStaticShape(other.getTensor())[y.axis]
               : x.axis == y.axis && getShapeSource(tensor) ==
                                         getShapeSource(other.getTensor());
  };
  return llvm::all_of_zip(entries, others, isSame);
}

Value Points::getCoordinate(unsigned axis) {
  if (!numbers) {
    Value all = buildNumbers(b, shape);
    numbers = AtOp::create(b, all, Subscript({SubscriptItem::index(mask)}));
  }
  if (!coordinates[axis])
    coordinates[axis] = buildCoordinates(b, numbers, shape, axis);
  return coordinates[axis];
}

Value Points::pick(Value batch) {
  Type element = getElementTypeOrSelf(batch);
  if (element.isIndex())
    return castIndices(b, pick(castIndices(b, batch, b.getI64Type())), element);
  return Access::trusted(SubscriptItem::index(getRows())).read(b, batch);
}
