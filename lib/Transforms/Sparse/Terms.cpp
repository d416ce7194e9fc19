//===- Terms.cpp - A sparse tensor, as a list of terms --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/Terms.h"

#include "IR/Values.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

/// A log that grows gets room for at least this many terms.
static constexpr int64_t kLeastCapacity = 64;

//===----------------------------------------------------------------------===//
// Terms
//===----------------------------------------------------------------------===//

Terms Terms::get(TensorBuilder &b, AddOp add, size_t rowRank, Type element) {
  SelectedRows rows = SelectedRows::get(b, add, rowRank);
  SmallVector<Value> shape = b.getShape(add.getTensor());
  ArrayRef<Value> rowShape = ArrayRef(shape).take_back(rowRank);
  SmallVector<Value> selection = rows.shape;
  llvm::append_range(selection, rowShape);

  Value values = add.getValue();
  Type given = getElementTypeOrSelf(values);
  if (selection.empty()) {
    values = b.castTo(values, given);
  } else if (isTensor(values)) {
    // `whole[...] = values` broadcasts the values and checks their extents.
    Value whole = b.empty(selection, given);
    if (whole.getType() != values.getType() ||
        !ShapedType::isStaticShape(getStaticShape(values)))
      values = Access::trusted(SubscriptItem::ellipsis()).set(b, whole, values);
  }
  Value listed = b.generate(
      getListShape(b.product(rows.shape), rowShape), [&](ValueRange point) {
        if (!isTensor(values))
          return b.convert(values, element);
        SmallVector<Value> position = b.delinearize(point[0], rows.shape);
        llvm::append_range(position, point.drop_front());
        return b.convert(tensor::ExtractOp::create(b, values, position),
                         element);
      });
  return {rows.keys, listed,
          !Access::get(add).mayRepeat && add.getOob() != OobMode::Drop};
}

RowList Terms::sumByKey(TensorBuilder &b, Value count, Value numRows) const {
  Type element = getElementTypeOrSelf(values);
  Value zero = b.constant(element, 0);
  if (areDistinct) {
    // Add zero, as the dense sum does, so that -0 becomes +0.
    return {keys, b.getShape(keys).front(), b.map(values, [&](ValueRange x) {
              return b.addNumbers(zero, x[0]);
            })};
  }
  KeyGroups groups = numRows ? KeyGroups::get(b, keys, count, numRows)
                             : KeyGroups::get(b, keys);
  Value room = b.castTo(b.empty(b.getShape(values), element), values.getType());
  Value cleared = selectFirst(groups.count).set(b, room, zero);
  return {groups.keys, groups.count,
          selectRows(groups.slots).add(b, cleared, values)};
}

Value iu::areManyTerms(TensorBuilder &b, Value count, Value numRows,
                       Value rowSize) {
  // A dense gradient touches each element twice: to clear it, and to read it.
  return b.le(b.mul(b.mul(numRows, rowSize), 2),
              b.mul(count, b.add(rowSize, kKeyCost)));
}

RowList Terms::sum(TensorBuilder &b, Value count, Value numRows) const {
  SmallVector<Value> row = b.getShape(values);
  row.erase(row.begin());
  auto sumDensely = [&]() -> RowList {
    Value zeros = b.full(getListShape(numRows, row),
                         b.constant(getElementTypeOrSelf(values), 0));
    return {buildIota(b, numRows), numRows,
            selectRows(keys).add(b, zeros, values)};
  };
  Value areMany = areManyTerms(b, count, numRows, b.product(row));
  if (getConstantIntValue(areMany))
    return isKnownTrue(areMany) ? sumDensely() : sumByKey(b, count, numRows);

  auto yield = [&](const RowList &rows) {
    auto forget = [&](Value list, Value like) {
      SmallVector<int64_t> shape(getStaticShape(like));
      shape.front() = ShapedType::kDynamic;
      return b.castTo(list,
                      RankedTensorType::get(shape, getElementTypeOrSelf(like)));
    };
    scf::YieldOp::create(b, ValueRange{forget(rows.keys, keys), rows.count,
                                       forget(rows.values, values)});
  };
  auto branch = scf::IfOp::create(
      b, areMany, [&](OpBuilder &, Location) { yield(sumDensely()); },
      [&](OpBuilder &, Location) { yield(sumByKey(b, count, numRows)); });
  return {branch.getResult(0), branch.getResult(1), branch.getResult(2)};
}

//===----------------------------------------------------------------------===//
// TermLog
//===----------------------------------------------------------------------===//

static Terms buildRoom(TensorBuilder &b, Value capacity, ValueRange rowShape,
                       Type element) {
  return {b.full(capacity, toStored(b, b.index(kNoKey))),
          b.empty(getListShape(capacity, rowShape), element)};
}

static Terms write(TensorBuilder &b, const Terms &room, Value start,
                   const Terms &terms) {
  Access entries = selectRange(b, start, terms.keys);
  return {entries.set(b, room.keys, terms.keys),
          entries.set(b, room.values, terms.values)};
}

TermLog TermLog::create(TensorBuilder &b, int64_t capacity, ValueRange rowShape,
                        Type element) {
  if (ShapedType::isStatic(capacity))
    return {buildRoom(b, b.index(capacity), rowShape, element), b.index(0),
            b.index(0)};
  auto buildGrowable = [&](ValueRange row, Type type) {
    Value none = b.empty(getListShape(b.index(0), row), type);
    SmallVector<int64_t> shape(getStaticShape(none));
    shape.front() = ShapedType::kDynamic;
    return b.castTo(none, RankedTensorType::get(shape, type));
  };
  return {{buildGrowable({}, b.getI64Type()), buildGrowable(rowShape, element)},
          b.index(0),
          b.index(0)};
}

/// Copies the terms of `log` to a new log with room for `length` more.
static TermLog grow(TensorBuilder &b, TermLog log, Value length, bool merges) {
  SmallVector<Value> shape = b.getShape(log.terms.values);
  if (merges) {
    RowList sums = log.terms.sumByKey(b);
    Access kept = selectFirst(sums.count);
    log = {{kept.read(b, sums.keys), kept.read(b, sums.values)},
           sums.count,
           log.total};
  }
  // Doubling keeps the total cost linear.
  Value capacity = b.max(b.mul(b.add(log.count, length), 2), kLeastCapacity);
  Terms room = buildRoom(b, capacity, ArrayRef(shape).drop_front(),
                         getElementTypeOrSelf(log.terms.values));
  return {write(b, room, b.index(0), log.terms), log.count, log.total};
}

TermLog TermLog::append(TensorBuilder &b, const Terms &added,
                        bool merges) const {
  TermLog log = *this;
  Value length = b.getSize(added.keys, 0);
  if (ShapedType::isDynamic(getStaticShape(terms.keys).front())) {
    Value isFull = b.lt(b.getSize(terms.keys, 0), b.add(count, length));
    auto branch = scf::IfOp::create(
        b, isFull,
        [&](OpBuilder &, Location) {
          SmallVector<Value> parts = grow(b, *this, length, merges).pack();
          for (auto [part, old] : llvm::zip_equal(parts, pack()))
            part = b.castTo(part, old.getType());
          scf::YieldOp::create(b, parts);
        },
        [&](OpBuilder &, Location) { scf::YieldOp::create(b, pack()); });
    log = unpack(branch.getResults());
  }
  return {write(b, log.terms, log.count, added), b.add(log.count, length),
          b.add(total, length)};
}
