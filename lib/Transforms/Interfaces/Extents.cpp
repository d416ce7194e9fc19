//===- Extents.cpp - The extents of a selection, in upstream ops ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Interfaces/Extents.h"

#include "Transforms/Common/Selection.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;

SubscriptLayout iu::getLayout(IndexedOpInterface op) {
  return *SubscriptLayout::resolve(op.getSubscript(), op.getTensor().getType(),
                                   /*emitError=*/nullptr);
}

const Entry *iu::findBasicEntry(const SubscriptLayout &layout, unsigned dim) {
  const Entry *found = llvm::find_if(layout.entries, [&](const Entry &entry) {
    return !entry.isAdvanced() && entry.dim == dim;
  });
  return found == layout.entries.end() ? nullptr : found;
}

std::optional<int64_t> iu::findArrayAxis(const SubscriptLayout &layout,
                                         const Entry &array, unsigned dim) {
  ArrayRef<int64_t> shape = array.getShape();
  size_t fromEnd = layout.advancedEnd - dim;
  if (fromEnd > shape.size() || shape[shape.size() - fromEnd] == 1)
    return std::nullopt;
  return array.getTensor().getType().getRank() - fromEnd;
}

void iu::assertMaskShape(IndexBuilder &b, Value tensor, const Entry &mask) {
  for (auto [i, extent] : llvm::enumerate(b.getSizes(mask.getTensor())))
    b.assertThat(b.eq(extent, b.getSize(tensor, mask.axis + i)),
                 "mask does not match axis " + Twine(mask.axis + i));
}

static Value countTrueElements(IndexBuilder &b,
                               TypedValue<RankedTensorType> mask) {
  Type i64 = b.getI64Type();
  int64_t rank = mask.getType().getRank();
  Value zero = arith::ConstantOp::create(b, b.getI64IntegerAttr(0));
  Value init =
      tensor::FromElementsOp::create(b, RankedTensorType::get({}, i64), zero);
  AffineMap maps[] = {b.getMultiDimIdentityMap(rank),
                      AffineMap::get(rank, /*symbolCount=*/0, b.getContext())};
  auto sum = linalg::GenericOp::create(
      b, init.getType(), ValueRange(mask), init, maps,
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::reduction),
      [&](OpBuilder &, Location, ValueRange elements) {
        Value bit = arith::ExtUIOp::create(b, i64, elements[0]);
        linalg::YieldOp::create(b, b.add(elements[1], bit));
      });
  return b.toIndex(
      tensor::ExtractOp::create(b, sum.getResult(0), ValueRange()));
}

/// An array's extent broadcasts only if it is a static 1. A mask's count of
/// true elements broadcasts whenever it is 1.
static Value buildAdvancedExtent(IndexBuilder &b, Value tensor,
                                 const SubscriptLayout &layout, unsigned dim) {
  constexpr StringLiteral mismatch = "index arrays do not broadcast together";
  Value extent;
  for (const Entry &array : layout.getEntries(Entry::Array)) {
    std::optional<int64_t> axis = findArrayAxis(layout, array, dim);
    if (!axis)
      continue;
    Value size = b.getSize(array.getTensor(), *axis);
    if (extent)
      b.assertThat(b.eq(extent, size), mismatch);
    else
      extent = size;
  }

  bool isFixedByArray = bool(extent);
  for (const Entry &mask : layout.getEntries(Entry::Mask)) {
    if (dim + 1 != layout.advancedEnd)
      break;
    assertMaskShape(b, tensor, mask);
    Value count = countTrueElements(b, mask.getTensor());
    if (!extent) {
      extent = count;
      continue;
    }
    if (!isFixedByArray)
      extent = b.select(b.eq(extent, 1), count, extent);
    Value isOne = b.eq(count, 1);
    b.assertThat(b.either(b.eq(count, extent), isOne), mismatch);
  }
  return extent ? extent : b.index(1);
}

Value iu::buildSelectionExtent(IndexBuilder &b, Value tensor,
                               const SubscriptLayout &layout, unsigned dim) {
  const Entry *entry = findBasicEntry(layout, dim);
  if (!entry)
    return buildAdvancedExtent(b, tensor, layout, dim);
  if (ShapedType::isStatic(layout.shape[dim]))
    return b.index(layout.shape[dim]);
  Value size = b.getSize(tensor, entry->axis);
  return entry->item == SubscriptItem::slice()
             ? size
             : buildSliceRange(b, entry->item, size).length;
}
