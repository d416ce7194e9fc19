//===- Positions.cpp - Windows, slices and masks as index arrays ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Batching/Positions.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

Value batching::countTrue(TensorBuilder &b, Value mask, unsigned numKept) {
  Values shape = b.getShape(mask);
  AffineMap identity = b.getMultiDimIdentityMap(shape.size());
  Value counts =
      b.contract(shape, {{mask, identity}}, identity.getSliceMap(0, numKept),
                 [&](ValueRange x) -> Value {
                   return arith::ExtUIOp::create(b, b.getI64Type(), x[0]);
                 });
  return castIndices(b, counts, b.getIndexType());
}

/// Builds a batch of `length` indices. `body` is given an element of each of
/// `batches`, and then the place in the row.
static Value list(Batcher &batcher, ValueRange batches, Value length,
                  function_ref<Value(ValueRange, Value)> body) {
  TensorBuilder &b = batcher.getBuilder();
  auto getIndex = [&](ValueRange elements) {
    return castIndices(b, body(elements, linalg::IndexOp::create(b, 1)),
                       b.getI64Type());
  };
  return mapRows(b, batches, getIndex, {batcher.getSize(), length});
}

Value batching::listWindow(Batcher &batcher, IndexedOpInterface op,
                           const SubscriptItem &window, Value size) {
  TensorBuilder &b = batcher.getBuilder();
  Term term = window.getStart();
  Value starts = term.isLiteral() ? b.index(term.getLiteral())
                                  : batcher.get(term.getValue());
  Value length = b.index(window.getLength());
  if (op.getOob() == OobMode::Clip)
    batcher.require(b.le(length, size), "a window does not fit in its axis");

  return list(batcher, starts, length, [&](ValueRange x, Value offset) {
    Value given = b.toIndex(x[0]), start = given;
    if (!op.hasFlag(Flags::Absolute))
      start = b.select(b.lt(given, 0), b.add(given, size), given);
    // A negative index would have the extent added once more.
    switch (op.getOob()) {
    case OobMode::Clip:
      return b.add(b.clamp(start, 0, b.sub(size, length)), offset);
    case OobMode::Wrap:
      return b.add(b.createOrFold<arith::RemSIOp>(start, b.max(size, 1)),
                   offset);
    case OobMode::Drop: {
      Value position = b.add(b.min(start, size), offset);
      return b.select(b.lt(position, 0), size, position);
    }
    case OobMode::Error:
      return b.select(b.inRange(start, size), b.add(start, offset), given);
    case OobMode::Unchecked:
      return b.add(start, offset);
    }
    llvm_unreachable("unknown mode");
  });
}

Value batching::listSlice(Batcher &batcher, const SubscriptItem &slice,
                          Value size, Value length) {
  TensorBuilder &b = batcher.getBuilder();
  RowSlices slices = buildRowSlices(batcher, slice, size);
  batcher.require(
      mapRows(b, slices.length,
              [&](ValueRange x) { return b.eq(x[0], length); }),
      "in a row of the batch, a slice does not have the length that is needed");
  return list(batcher, {slices.start, slices.step}, length,
              [&](ValueRange x, Value place) {
                return b.add(x[0], b.mul(place, x[1]));
              });
}

Values batching::listMask(Batcher &batcher, Value masks, Value length,
                          bool mayBroadcast) {
  TensorBuilder &b = batcher.getBuilder();
  Values shape = b.getShape(masks);
  shape.erase(shape.begin());
  Value counts = countTrue(b, masks, /*numKept=*/1);
  auto fits = [&](ValueRange x) {
    return b.either(b.eq(x[0], length),
                    b.both(b.eq(x[0], 1), b.boolean(mayBroadcast)));
  };
  batcher.require(mapRows(b, counts, fits),
                  "in a row of the batch, a mask does not have the number of "
                  "true elements that is needed");
  if (shape.empty())
    return {};

  // The n-th true element is where the running count reaches n.
  SmallVector<ReassociationIndices> groups = {{0}, {}};
  llvm::append_range(groups.back(), llvm::seq<int64_t>(1, shape.size() + 1));
  if (shape.size() > 1)
    masks = tensor::CollapseShapeOp::create(b, masks, groups);
  Value ones = b.map(masks, [&](ValueRange x) -> Value {
    return arith::ExtUIOp::create(b, b.getI64Type(), x[0]);
  });
  Value running = CumsumOp::create(b, ones, /*axis=*/1, /*reverse=*/false);
  Value wanted = list(batcher, counts, length, [&](ValueRange x, Value place) {
    return b.min(b.add(place, 1), x[0]);
  });
  Value numbers = SearchSortedOp::create(b, running, wanted, /*right=*/false,
                                         /*is_unsigned=*/false);
  return Values(llvm::map_range(llvm::seq(shape.size()), [&](unsigned axis) {
    return buildCoordinates(b, numbers, shape, axis);
  }));
}
