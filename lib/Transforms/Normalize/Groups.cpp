//===- Groups.cpp - iu.unique by a sort or a bitmap -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/Access.h"
#include "Transforms/Common/Bitmap.h"
#include "Transforms/Normalize/Sorts.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

using Values = IndexBuilder::Values;

/// Fewer keys do not repay the time to compile both ways.
static constexpr int64_t kMinBitmapKeys = 4096;

/// Sorts the keys, and starts a group wherever a key differs from the last.
static Values groupBySort(TensorBuilder &b, UniqueOp op, Value size,
                          bool useLibrary) {
  auto sort = ArgsortOp::create(b, op.getKeys(), /*axis=*/0,
                                /*descending=*/false, op.getIsUnsigned());
  Access byOrder = Access::trusted(SubscriptItem::index(sort.getResult()));
  Value sorted = byOrder.read(b, op.getKeys());
  Value startsGroup = b.generate(size, [&](ValueRange i) -> Value {
    Value key = extract(b, sorted, i);
    Value previous = extract(b, sorted, b.max(b.sub(i[0], 1), 0));
    Value differs =
        op.getDistinctNans() && key.getType().isFloat()
            ? arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, key, previous)
            : b.ne(buildSortKey(b, key, /*isUnsigned=*/true),
                   buildSortKey(b, previous, /*isUnsigned=*/true));
    return b.either(b.eq(i[0], 0), differs);
  });

  Value offsets =
      b.generate(size, [&](ValueRange i) { return toI64(b, i[0]); });
  Value starts =
      AtOp::create(b, offsets, Subscript{SubscriptItem::index(startsGroup)});
  Value first = Access::trusted(SubscriptItem::index(starts)).read(b, sort);

  Value steps = b.generate(size, [&](ValueRange i) -> Value {
    return arith::ExtUIOp::create(
        b, b.getI64Type(), b.both(extract(b, startsGroup, i), b.ne(i[0], 0)));
  });
  byOrder.flags = byOrder.flags | Flags::Unique;
  Value groups = byOrder.set(b, b.empty(size, b.getI64Type()),
                             CumsumOp::create(b, steps, /*axis=*/0));

  Value numGroups = b.getShape(starts).front();
  Value counts = b.generate(numGroups, [&](ValueRange j) {
    Value next = b.min(b.add(j[0], 1), b.sub(numGroups, 1));
    Value end =
        b.select(b.eq(next, j[0]), toI64(b, size), extract(b, starts, next));
    return b.sub(end, extract(b, starts, j));
  });

  IRRewriter(sort).replaceOp(sort, expandArgsort(sort, useLibrary));
  return {first, groups, counts};
}

/// A key's group is the number of distinct keys below it.
/// `getOffset` gives the key at a position, as an index from 0 to `span`.
static Values groupByBitmap(TensorBuilder &b, Value size, Value span,
                            function_ref<Value(ValueRange)> getOffset) {
  Type word = b.getI64Type();
  Value zero = b.constant(word, 0), one = b.constant(word, 1);
  auto update = [&](StringRef name, Value tensor, Value indices, Value value) {
    return Access::trusted(SubscriptItem::index(indices))
        .update(b, OperationName(name, b.getContext()), tensor, value);
  };

  Bitmap bitmap(b, size, span, getOffset);
  Value groups = b.generate(
      size, [&](ValueRange i) { return bitmap.countBelow(getOffset(i)); });
  Value numGroups = b.toIndex(bitmap.countAll());
  Value positions =
      b.generate(size, [&](ValueRange i) { return toI64(b, i[0]); });
  Value first = update(MinOp::getOperationName(),
                       b.full(numGroups, toI64(b, size)), groups, positions);
  Value counts =
      update(AddOp::getOperationName(), b.full(numGroups, zero), groups, one);
  return {first, groups, counts};
}

Values iu::expandUnique(UniqueOp op, bool useLibrary) {
  TensorBuilder b(op);
  Value size = b.getShape(op.getKeys()).front();
  if (!op.getKeys().getType().getElementType().isInteger() ||
      isKnownTrue(b.lt(size, kMinBitmapKeys)))
    return groupBySort(b, op, size, useLibrary);

  auto getKey = [&](ValueRange i) -> Value {
    Value key =
        buildSortKey(b, extract(b, op.getKeys(), i), op.getIsUnsigned());
    return arith::IndexCastUIOp::create(b, b.getIndexType(), key);
  };
  Value greatest = b.reduce(ReduceKind::UnsignedMax, size, getKey);
  Value span = b.reduce(ReduceKind::UnsignedMax, size, [&](ValueRange i) {
    return b.sub(greatest, getKey(i));
  });
  Value least = b.sub(greatest, span);

  auto branch =
      scf::IfOp::create(b, op.getResultTypes(), Bitmap::pays(b, size, span));
  auto fill = [&](Region &region, function_ref<Values()> group) {
    b.fillRegion(region, {}, [&](ValueRange) {
      Values results = group();
      for (auto [result, type] : llvm::zip_equal(results, op.getResultTypes()))
        result = b.castTo(result, type);
      scf::YieldOp::create(b, results);
    });
  };
  fill(branch.getThenRegion(), [&] {
    return groupByBitmap(b, size, span,
                         [&](ValueRange i) { return b.sub(getKey(i), least); });
  });
  fill(branch.getElseRegion(),
       [&] { return groupBySort(b, op, size, useLibrary); });
  return branch.getResults();
}
