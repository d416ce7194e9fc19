//===- Terms.cpp - A sparse tensor, as a list of terms --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Simplify/Terms.h"

#include "IR/Values.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr int64_t kNoKey = -1;
static constexpr int64_t kBucketsPerKey = 4;
/// A log that grows gets room for at least this many terms.
static constexpr int64_t kLeastCapacity = 64;

/// Integers are computed as `index`, and stored as `i64`.
static Value toStored(TensorBuilder &b, Value index) {
  return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), index);
}

static Value mapIndices(TensorBuilder &b, ValueRange vectors,
                        TensorBuilder::Body body) {
  return b.map(vectors, [&](ValueRange stored) {
    return toStored(b, body(llvm::map_to_vector(
                           stored, [&](Value x) { return b.toIndex(x); })));
  });
}

/// Returns the access that takes `indices` on the leading axes, and skips -1.
static Access selectRows(ValueRange indices, Flags flags = Flags::None) {
  SmallVector<SubscriptItem> items;
  for (Value index : indices)
    items.push_back(SubscriptItem::index(index));
  return {Subscript(items), OobMode::Drop, flags | Flags::Absolute};
}

static SmallVector<Value> getListShape(Value count, ValueRange rowShape) {
  SmallVector<Value> shape = {count};
  llvm::append_range(shape, rowShape);
  return shape;
}

//===----------------------------------------------------------------------===//
// Terms
//===----------------------------------------------------------------------===//

/// Flattens the leading axes of `array` into one, and converts its elements.
static Value flatten(TensorBuilder &b, Value array, ValueRange leadingShape,
                     ValueRange rowShape, Type element) {
  return b.generate(
      getListShape(b.product(leadingShape), rowShape), [&](ValueRange point) {
        if (!isTensor(array))
          return b.convert(array, element);
        SmallVector<Value> position = b.delinearize(point[0], leadingShape);
        llvm::append_range(position, point.drop_front());
        return b.convert(tensor::ExtractOp::create(b, array, position),
                         element);
      });
}

Terms Terms::get(TensorBuilder &b, AddOp add, size_t rowRank, Type element) {
  // The keys are read from a tensor of all keys, which fusion never stores.
  SmallVector<Value> shape = b.getShape(add.getTensor()), keyShape = shape;
  std::fill(keyShape.end() - rowRank, keyShape.end(), b.index(1));
  Value allKeys = b.generate(keyShape, [&](ValueRange position) {
    return toStored(b, b.linearize(position, keyShape));
  });
  Access access = Access::get(add);
  // If the rows have no elements, `unique` and `sorted` hold for any indices,
  // and so need not hold for the keys.
  access.flags = access.flags & Flags::Absolute;
  Value keys = access.read(b, allKeys, b.getI64IntegerAttr(kNoKey));

  SmallVector<Value> selected = b.getShape(keys), selection = selected;
  ArrayRef<Value> rowShape = ArrayRef(shape).take_back(rowRank);
  llvm::copy(rowShape, selection.end() - rowRank);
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
  return {flatten(b, keys, selected, {}, b.getI64Type()),
          flatten(b, values, ArrayRef(selected).drop_back(rowRank), rowShape,
                  element),
          access.mayRepeat};
}

/// Returns, for each of `keys`, the index of its last occurrence, or -1 for
/// `kNoKey`. `Repeats` would need a table as large as the range of the keys.
///
/// In each round, the unresolved keys write their indices into a hash table. A
/// key is resolved if the index that it reads back belongs to an equal key.
/// Equal keys resolve together, and each round resolves most keys.
static Value findOwners(TensorBuilder &b, Value keys, Value numbers) {
  constexpr int64_t kOpen = -2;
  constexpr auto kGoldenRatio = int64_t(0x9E3779B97F4A7C15);
  Value count = b.getShape(keys).front();
  Value numBuckets = b.mul(count, kBucketsPerKey);

  auto runRound = [&](Value owners, Value factor) {
    auto getHighHalf = [&](Value x) -> Value {
      return arith::ShRUIOp::create(b, x, b.index(32));
    };
    Access buckets =
        selectRows(mapIndices(b, {keys, owners}, [&](ValueRange x) {
          Value hash = getHighHalf(b.mul(x[0], factor));
          return b.select(b.eq(x[1], kOpen),
                          getHighHalf(b.mul(hash, numBuckets)), kNoKey);
        }));
    // Only what is written is read back, so the table needs no initial value.
    Value found = buckets.read(
        b, buckets.set(b, b.empty(numBuckets, b.getI64Type()), numbers));
    Value foundKeys =
        Access::trusted(SubscriptItem::index(found)).read(b, keys);
    return mapIndices(b, {owners, keys, found, foundKeys}, [&](ValueRange x) {
      return b.select(b.both(b.eq(x[0], kOpen), b.eq(x[1], x[3])), x[2], x[0]);
    });
  };

  Value owners = mapIndices(b, keys, [&](ValueRange key) {
    return b.select(b.eq(key[0], kNoKey), kNoKey, kOpen);
  });
  SmallVector<Value> state = {owners, b.index(kGoldenRatio)};
  auto rounds = scf::WhileOp::create(
      b, ValueRange(state).getTypes(), state,
      [&](OpBuilder &, Location, ValueRange now) {
        Value numOpen = b.reduce(ReduceKind::Sum, count, [&](ValueRange i) {
          Value owner = b.toIndex(tensor::ExtractOp::create(b, now[0], i));
          return b.toIndex(b.eq(owner, kOpen));
        });
        scf::ConditionOp::create(b, b.ne(numOpen, 0), now);
      },
      [&](OpBuilder &, Location, ValueRange now) {
        scf::YieldOp::create(b, ValueRange{runRound(now[0], now[1]),
                                           b.mul(now[1], kGoldenRatio)});
      });
  return rounds.getResult(0);
}

Terms Terms::sumByKey(TensorBuilder &b) const {
  if (!mayRepeat) {
    // Add zero, as the dense sum does, so that -0 becomes +0.
    Value zero = b.constant(getElementTypeOrSelf(values), 0);
    return {
        keys,
        b.map(values, [&](ValueRange x) { return b.addNumbers(zero, x[0]); }),
        false};
  }
  Value numbers = b.generate(
      b.getShape(keys), [&](ValueRange i) { return toStored(b, i.front()); });
  Value owners = findOwners(b, keys, numbers);
  Access slots = selectRows(owners);
  // Only the rows that get a sum are cleared. Nothing uses the others.
  Value cleared = mapIndices(b, {owners, numbers}, [&](ValueRange x) {
    return b.select(b.eq(x[0], x[1]), x[1], kNoKey);
  });
  Type element = getElementTypeOrSelf(values);
  Value room = b.castTo(b.empty(b.getShape(values), element), values.getType());
  Value sums = slots.add(
      b,
      selectRows(cleared, Flags::Unique).set(b, room, b.constant(element, 0)),
      values);
  Value distinct = mapIndices(b, {keys, owners, numbers}, [&](ValueRange x) {
    return b.select(b.eq(x[1], x[2]), x[0], kNoKey);
  });
  return {distinct, sums, false};
}

Access Terms::getRows(TensorBuilder &b, Value tensor) const {
  assert(!mayRepeat && "the terms must have been summed");
  SmallVector<Value> shape = b.getShape(tensor), indices;
  shape.pop_back_n(getStaticShape(values).size() - 1);
  for (size_t axis : llvm::seq(shape.size()))
    indices.push_back(mapIndices(b, keys, [&](ValueRange key) {
      return b.select(b.eq(key[0], kNoKey), kNoKey,
                      b.delinearize(key[0], shape)[axis]);
    }));
  return selectRows(indices, Flags::Unique);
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
  int64_t length = getStaticShape(terms.keys).front();
  Access entries =
      Access::trusted(ShapedType::isStatic(length)
                          ? SubscriptItem::window(start, length)
                          : SubscriptItem::slice(
                                start, b.add(start, b.getSize(terms.keys, 0))));
  return {entries.set(b, room.keys, terms.keys),
          entries.set(b, room.values, terms.values)};
}

TermLog TermLog::create(TensorBuilder &b, int64_t capacity, ValueRange rowShape,
                        Type element) {
  if (ShapedType::isStatic(capacity))
    return {buildRoom(b, b.index(capacity), rowShape, element), b.index(0)};
  auto buildGrowable = [&](ValueRange row, Type type) {
    Value none = b.empty(getListShape(b.index(0), row), type);
    SmallVector<int64_t> shape(getStaticShape(none));
    shape.front() = ShapedType::kDynamic;
    return b.castTo(none, RankedTensorType::get(shape, type));
  };
  return {{buildGrowable({}, b.getI64Type()), buildGrowable(rowShape, element)},
          b.index(0)};
}

/// Copies the terms of `log` to a new log with room for `length` more.
static TermLog grow(TensorBuilder &b, TermLog log, Value length, bool merges) {
  SmallVector<Value> shape = b.getShape(log.terms.values);
  if (merges) {
    Terms sums = log.terms.sumByKey(b);
    Access kept = Access::trusted(
        SubscriptItem::index(b.map(sums.keys, [&](ValueRange key) {
          return b.ne(b.toIndex(key[0]), kNoKey);
        })));
    log.terms = {kept.read(b, sums.keys), kept.read(b, sums.values)};
    log.count = b.getSize(log.terms.keys, 0);
  }
  // Doubling keeps the total cost linear.
  Value capacity = b.max(b.mul(b.add(log.count, length), 2), kLeastCapacity);
  Terms room = buildRoom(b, capacity, ArrayRef(shape).drop_front(),
                         getElementTypeOrSelf(log.terms.values));
  return {write(b, room, b.index(0), log.terms), log.count};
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
  return {write(b, log.terms, log.count, added), b.add(log.count, length)};
}
