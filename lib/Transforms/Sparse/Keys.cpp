//===- Keys.cpp - The numbers of rows -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/Keys.h"

#include "Analysis/IndexAnalysis.h"
#include "IR/Values.h"
#include "Transforms/Common/Bitmap.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr int64_t kBucketsPerKey = 4;

Value iu::toStored(TensorBuilder &b, Value index) {
  return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), index);
}

Value iu::buildIota(TensorBuilder &b, Value count) {
  return b.generate(count, [&](ValueRange i) { return toStored(b, i[0]); });
}

Value iu::mapIndices(TensorBuilder &b, ValueRange vectors,
                     TensorBuilder::Body body) {
  return b.map(vectors, [&](ValueRange stored) {
    return toStored(b, body(llvm::map_to_vector(
                           stored, [&](Value x) { return b.toIndex(x); })));
  });
}

SmallVector<Value> iu::getListShape(Value count, ValueRange rowShape) {
  SmallVector<Value> shape = {count};
  llvm::append_range(shape, rowShape);
  return shape;
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

Access iu::selectRows(ValueRange indices, Flags flags) {
  SmallVector<SubscriptItem> items;
  for (Value index : indices)
    items.push_back(SubscriptItem::index(index));
  return {Subscript(items), OobMode::Drop, flags | Flags::Absolute};
}

Access iu::selectFirst(Value count) {
  return Access::trusted(SubscriptItem::slice({}, count));
}

Access iu::selectRange(TensorBuilder &b, Value start, Value like) {
  int64_t length = getStaticShape(like).front();
  return Access::trusted(
      ShapedType::isStatic(length)
          ? SubscriptItem::window(start, length)
          : SubscriptItem::slice(start, b.add(start, b.getSize(like, 0))));
}

size_t iu::countWholeAxes(IndexedOpInterface op) {
  IndexAnalysis indices(op);
  auto entries = llvm::reverse(indices.getLayout().entries);
  auto partial = llvm::find_if(entries, [](const auto &entry) {
    return !(entry.item == SubscriptItem::slice());
  });
  return partial - entries.begin();
}

SelectedRows SelectedRows::get(TensorBuilder &b, IndexedOpInterface op,
                               size_t rowRank) {
  // The keys are read from a tensor of all keys, which fusion never stores.
  SmallVector<Value> keyShape = b.getShape(op.getTensor());
  std::fill(keyShape.end() - rowRank, keyShape.end(), b.index(1));
  Value allKeys = b.generate(keyShape, [&](ValueRange position) {
    return toStored(b, b.linearize(position, keyShape));
  });
  Access access = Access::get(op);
  // If the rows have no elements, `unique` and `sorted` hold for any indices,
  // and so need not hold for the keys.
  access.flags = access.flags & Flags::Absolute;
  Value selected = access.read(b, allKeys, b.getI64IntegerAttr(kNoKey));

  SmallVector<Value> shape = b.getShape(selected);
  Value keys = b.generate(b.product(shape), [&](ValueRange i) -> Value {
    if (!isTensor(selected))
      return selected;
    return tensor::ExtractOp::create(b, selected, b.delinearize(i[0], shape));
  });
  shape.pop_back_n(rowRank);
  return {keys, shape};
}

//===----------------------------------------------------------------------===//
// Grouping
//===----------------------------------------------------------------------===//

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
          Value bucket = getHighHalf(b.mul(hash, numBuckets));
          return b.select(b.eq(x[1], kOpen), bucket, kNoKey);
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

namespace {
/// The running count of the indices below `length` that are counted. A GPU
/// gives each line of a scan to one thread, so the indices are cut into blocks.
class RunningCount {
public:
  RunningCount(TensorBuilder &b, Value length, TensorBuilder::Body isCounted);

  /// Builds the count up to and including `index`.
  Value at(Value index);

private:
  static constexpr int64_t kBlock = 256;

  Value scan(ValueRange shape, TensorBuilder::Body term);
  Value load(Value sums, ValueRange position) {
    return b.toIndex(tensor::ExtractOp::create(b, sums, position));
  }

  TensorBuilder &b;
  /// The counts within each block, and before it. With one block, the first is
  /// a vector and the second is null.
  Value within, before;
};
} // namespace

Value RunningCount::scan(ValueRange shape, TensorBuilder::Body term) {
  Value terms = b.generate(
      shape, [&](ValueRange i) { return toStored(b, b.toIndex(term(i))); });
  return CumsumOp::create(b, terms, /*axis=*/shape.size() - 1);
}

RunningCount::RunningCount(TensorBuilder &b, Value length,
                           TensorBuilder::Body isCounted)
    : b(b) {
  if (isKnownTrue(b.le(length, kBlock))) {
    within = scan(length, isCounted);
    return;
  }
  Value numBlocks = b.ceilDiv(length, kBlock), last = b.index(kBlock - 1);
  within = scan({numBlocks, b.index(kBlock)}, [&](ValueRange i) {
    return isCounted(b.min(b.add(b.mul(i[0], kBlock), i[1]), b.sub(length, 1)));
  });
  before = scan(numBlocks, [&](ValueRange i) {
    Value previous = load(within, {b.max(b.sub(i[0], 1), 0), last});
    return b.select(b.eq(i[0], 0), 0, previous);
  });
}

Value RunningCount::at(Value index) {
  if (!before)
    return load(within, index);
  Value block = b.div(index, kBlock), offset = b.rem(index, kBlock);
  Value start = load(before, block);
  return b.add(start, load(within, {block, offset}));
}

static KeyGroups listKeys(TensorBuilder &b, Value keys, Value count,
                          Value slots) {
  Value none = b.full(b.getShape(keys), toStored(b, b.index(kNoKey)));
  // Unlike a `set`, a maximum needs no order among the keys of one slot.
  OperationName max(MaxOp::getOperationName(), b.getContext());
  return {selectRows(slots).update(b, max, none, keys), count, slots};
}

KeyGroups KeyGroups::get(TensorBuilder &b, Value keys) {
  Value length = b.getShape(keys).front();
  Value owners = findOwners(b, keys, buildIota(b, length));
  auto isOwner = [&](ValueRange i) {
    return b.eq(b.toIndex(tensor::ExtractOp::create(b, owners, i)), i[0]);
  };
  Value count = b.reduce(ReduceKind::Sum, length,
                         [&](ValueRange i) { return b.toIndex(isOwner(i)); });
  // The owners take the slots in their order.
  RunningCount numOwners(b, length, isOwner);
  Value slots = mapIndices(b, owners, [&](ValueRange owner) {
    Value slot = b.sub(numOwners.at(b.max(owner[0], 0)), 1);
    return b.select(b.eq(owner[0], kNoKey), kNoKey, slot);
  });
  return listKeys(b, keys, count, slots);
}

static KeyGroups groupByBitmap(TensorBuilder &b, Value keys, Value range) {
  // `kNoKey` takes a bit behind those of the keys.
  auto toBit = [&](Value key) -> Value {
    return arith::MinUIOp::create(b, key, range);
  };
  Bitmap bitmap(b, b.getShape(keys).front(), range, [&](ValueRange i) {
    return toBit(b.toIndex(tensor::ExtractOp::create(b, keys, i)));
  });
  Value slots = mapIndices(b, keys, [&](ValueRange key) {
    Value slot = b.toIndex(bitmap.countBelow(toBit(key[0])));
    return b.select(b.eq(key[0], kNoKey), kNoKey, slot);
  });
  return listKeys(b, keys, b.toIndex(bitmap.countBelow(range)), slots);
}

KeyGroups KeyGroups::get(TensorBuilder &b, Value keys, Value count,
                         Value range) {
  Value isSmall = Bitmap::pays(b, count, range);
  if (getConstantIntValue(isSmall))
    return isKnownTrue(isSmall) ? groupByBitmap(b, keys, range) : get(b, keys);
  auto pack = [&](const KeyGroups &groups) -> TensorBuilder::Values {
    return {b.castTo(groups.keys, keys.getType()), groups.count,
            b.castTo(groups.slots, keys.getType())};
  };
  ResultRange parts = b.branch(
      isSmall, [&] { return pack(groupByBitmap(b, keys, range)); },
      [&] { return pack(get(b, keys)); });
  return {parts[0], parts[1], parts[2]};
}
