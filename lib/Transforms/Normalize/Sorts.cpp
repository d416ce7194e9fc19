//===- Sorts.cpp - Sorting and searching ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Normalize/Sorts.h"

#include "IR/SubscriptLayout.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::iu;

using Values = IndexBuilder::Values;
/// Builds the key at a position whose last coordinate is the sorted one.
using KeyBuilder = function_ref<Value(ValueRange)>;

Value iu::buildSortKey(TensorBuilder &b, Value element, bool isUnsigned,
                       bool isDescending) {
  unsigned width = element.getType().getIntOrFloatBitWidth();
  Type type = b.getIntegerType(width);
  auto constant = [&](const APInt &bits) -> Value {
    return arith::ConstantIntOp::create(b, type, bits);
  };
  APInt sign = APInt::getSignMask(width), ones = APInt::getAllOnes(width);

  Value key;
  if (auto floatType = dyn_cast<FloatType>(element.getType())) {
    Value bits = arith::BitcastOp::create(b, type, element);
    Value magnitude = b.both(bits, constant(~sign));
    Value up = b.add(constant(sign), magnitude);
    Value down = b.sub(constant(sign), magnitude);
    if (isDescending)
      std::swap(up, down);
    key = b.select(b.eq(bits, magnitude), up, down);
    APFloat infinity = APFloat::getInf(floatType.getFloatSemantics());
    Value isNaN = b.lt(constant(infinity.bitcastToAPInt()), magnitude);
    key = b.select(isNaN, constant(ones), key);
  } else {
    APInt flipped = isUnsigned || width == 1 ? APInt::getZero(width) : sign;
    key = b.createOrFold<arith::XOrIOp>(
        element, constant(isDescending ? ~flipped : flipped));
  }
  return width < 32 ? arith::ExtUIOp::create(b, b.getI32Type(), key) : key;
}

/// Undoes `buildSortKey` on a key that has been widened to `i64`. A zero or a
/// NaN shares its key with others, so `fetch` has to read it.
static Value buildElement(TensorBuilder &b, Value key, ArgsortOp op,
                          function_ref<Value()> fetch) {
  Type element = op.getKeys().getType().getElementType();
  unsigned width = element.getIntOrFloatBitWidth();
  Type type = b.getIntegerType(width);
  if (width < 64)
    key = arith::TruncIOp::create(b, type, key);
  if (element.isInteger()) {
    Value flipped = buildSortKey(b, b.constant(type, 0), op.getIsUnsigned(),
                                 op.getDescending());
    if (flipped.getType() != type)
      flipped = b.createOrFold<arith::TruncIOp>(type, flipped);
    return b.createOrFold<arith::XOrIOp>(key, flipped);
  }

  Value sign = arith::ConstantIntOp::create(b, type, APInt::getSignMask(width));
  Value number = op.getDescending() ? b.sub(sign, key) : b.sub(key, sign);
  Value bits =
      b.select(b.lt(number, b.constant(type, 0)), b.sub(sign, number), number);
  return b.ifElse(b.either(b.eq(key, sign), b.eq(key, b.constant(type, -1))),
                  fetch, arith::BitcastOp::create(b, element, bits));
}

static Value buildBitWidth(IndexBuilder &b, Value number) {
  Value bits = toI64(b, number);
  Value zeros = b.toIndex(b.createOrFold<math::CountLeadingZerosOp>(bits));
  // The minimum shows later passes that a loop to this width is short.
  return b.min(b.sub(64, zeros), 64);
}

Value iu::buildPartitionPoint(IndexBuilder &b, Value size,
                              function_ref<Value(Value)> isBefore) {
  // The answer is one of `span` numbers from `base` on. No step branches, and
  // their number depends on the size alone, so many searches can be a vector.
  auto step = [&](Value i, ValueRange base) -> Values {
    Value span = b.add(arith::ShRUIOp::create(b, size, i), 1);
    Value middle = b.add(base[0], b.div(span, 2));
    return {b.select(isBefore(b.sub(middle, 1)), middle, base[0])};
  };
  return b.forLoop(0, buildBitWidth(b, size), b.index(0), step).front();
}

//===----------------------------------------------------------------------===//
// The positions that are read
//===----------------------------------------------------------------------===//

namespace {
/// Says that only the first `head` positions of an axis are read, and also that
/// only the last `tail` are.
struct Reach {
  static constexpr int64_t kAll = INT64_MAX;
  int64_t head = kAll, tail = kAll;
};
} // namespace

/// Returns the reach of the positions from `low` to `high`, both included.
/// These count from the end if they are negative.
static Reach getReach(std::optional<int64_t> low, std::optional<int64_t> high,
                      int64_t size) {
  Reach reach;
  if (high && *high >= 0)
    reach.head = *high + 1;
  if (low && *low < 0)
    reach.tail = -*low;
  else if (low && ShapedType::isStatic(size))
    reach.tail = std::max<int64_t>(size - *low, 0);
  return reach;
}

static Reach findReach(Value tensor, unsigned axis);

/// Returns the reach of `op` on an axis of `tensor`, which it reads or indexes
/// with.
static Reach findReach(AtOp op, Value tensor, unsigned axis) {
  using Entry = SubscriptLayout::Entry;
  RankedTensorType type = op.getTensor().getType();
  SubscriptLayout layout = *SubscriptLayout::resolve(op.getSubscript(), type,
                                                     /*emitError=*/nullptr);
  if (llvm::is_contained(op.getIndices(), tensor)) {
    bool isPlain = tensor != op.getTensor() &&
                   llvm::none_of(layout.entries, [](const Entry &entry) {
                     return entry.row.has_value();
                   });
    size_t dim = layout.advancedEnd - getStaticShape(tensor).size() + axis;
    return isPlain ? findReach(op.getResult(), dim) : Reach();
  }
  const Entry *entry = llvm::find_if(layout.entries, [&](const Entry &entry) {
    return entry.axis == axis && entry.kind != Entry::NewAxis;
  });
  if (entry == layout.entries.end() || op.getOob() == OobMode::Wrap)
    return {};

  auto getLiteral = [](Term term, int64_t offset = 0) {
    return term.isLiteral() && llvm::isInt<32>(term.getLiteral())
               ? std::optional(term.getLiteral() + offset)
               : std::nullopt;
  };
  const SubscriptItem &item = entry->item;
  int64_t size = type.getDimSize(axis);
  std::optional<int64_t> start = getLiteral(item.getStart());
  if (entry->kind == Entry::Position && op.getOob() != OobMode::Clip)
    return getReach(start, start, size);
  if (entry->kind == Entry::Window && start == 0)
    return {item.getLength(), Reach::kAll};
  if (entry->kind != Entry::Slice || item.getStep().isValue())
    return {};

  if (item == SubscriptItem::slice())
    return findReach(op.getResult(), entry->dim);
  if (item == SubscriptItem::slice({}, {}, -1)) {
    Reach reversed = findReach(op.getResult(), entry->dim);
    return {reversed.tail, reversed.head};
  }
  if (item.getStep().isAbsent() || item.getStep().getLiteral() > 0)
    return getReach(start, getLiteral(item.getStop(), -1), size);
  return getReach(getLiteral(item.getStop(), 1), start, size);
}

static Reach findReach(Value tensor, unsigned axis) {
  Reach all = {0, 0};
  for (Operation *user : tensor.getUsers()) {
    if (isa<tensor::DimOp>(user))
      continue;
    auto read = dyn_cast<AtOp>(user);
    Reach own = read ? findReach(read, tensor, axis) : Reach();
    all = {std::max(all.head, own.head), std::max(all.tail, own.tail)};
  }
  return all;
}

//===----------------------------------------------------------------------===//
// Sorts
//===----------------------------------------------------------------------===//

static Value buildOrder(TensorBuilder &b, ValueRange shape, int64_t keep,
                        KeyBuilder buildKey, bool withKeys = false) {
  Values sizes = shape;
  if (withKeys)
    sizes.insert(sizes.begin(), b.index(2));
  Value dest = b.empty(sizes, b.getI64Type());
  auto order = OrderOp::create(b, dest.getType(), dest, shape,
                               keep == Reach::kAll ? IntegerAttr()
                                                   : b.getI64IntegerAttr(keep),
                               withKeys);
  b.fillKernel(order, shape.size(), [&](ValueRange position) {
    YieldOp::create(b, buildKey(position));
  });
  return order.getResult();
}

/// Merges runs of 1, 2, 4 and so on. Each position finds its place in the
/// merged run by a search of the other run, so a whole pass is one kernel.
static Value buildMergeSort(TensorBuilder &b, ValueRange shape,
                            KeyBuilder buildKey) {
  Value size = shape.back(), keys = b.generate(shape, buildKey);
  Value unsorted = b.generate(shape, [&](ValueRange position) -> Value {
    return toI64(b, position.back());
  });

  auto move = [&](Value order, Value width, ValueRange position) {
    auto along = [&](Value i) {
      Values moved = position;
      moved.back() = i;
      return moved;
    };
    auto getKey = [&](Value i) -> Value {
      Value source = b.toIndex(extract(b, order, along(i)));
      return extract(b, keys, along(source));
    };
    Value i = position.back(), offset = b.rem(i, width), run = b.sub(i, offset);
    Value other = b.createOrFold<arith::XOrIOp>(run, width);
    Value key = getKey(i), yieldsTies = b.lt(other, run);
    Value passed = buildPartitionPoint(
        b, b.clamp(b.sub(size, other), 0, width), [&](Value j) {
          Value rival = getKey(b.add(other, j));
          return b.either(b.inRange(rival, key),
                          b.both(yieldsTies, b.eq(rival, key)));
        });
    Value moved = extract(b, order, position);
    auto combine = CombineOp::create(
        b, along(b.add(b.min(run, other), b.add(offset, passed))),
        ValueRange());
    b.fillRegion(combine.getBody(), moved.getType(),
                 [&](ValueRange) { YieldOp::create(b, moved); });
  };
  auto merge = [&](Value level, ValueRange order) -> Values {
    Value width = arith::ShLIOp::create(b, b.index(1), level);
    auto pass =
        ScatterOp::create(b, unsorted.getType(), b.empty(shape, b.getI64Type()),
                          shape, int64_t(shape.size() - 1), Flags::Unique);
    b.fillKernel(pass, shape.size(), [&](ValueRange position) {
      move(order.front(), width, position);
    });
    return {pass.getResult()};
  };
  Value levels = buildBitWidth(b, b.max(b.sub(size, 1), 0));
  return b.forLoop(0, levels, unsorted, merge).front();
}

/// Returns the reads that put the keys of `op` in order, if those are a vector
/// so long that reading them would miss the cache.
static SmallVector<AtOp> findSortedKeys(ArgsortOp op) {
  constexpr int64_t kMinUncachedKeys = 1 << 16;
  ArrayRef<int64_t> shape = op.getType().getShape();
  if (shape.size() != 1 ||
      (ShapedType::isStatic(shape[0]) && shape[0] < kMinUncachedKeys))
    return {};
  SmallVector<AtOp> reads;
  for (Operation *user : op->getUsers())
    if (auto read = dyn_cast<AtOp>(user);
        read && read.getTensor() == op.getKeys() &&
        read.getSubscript().getItems().equals(
            SubscriptItem::index(op.getResult())))
      reads.push_back(read);
  return reads;
}

/// Has the sort give the keys too, in place of `reads`. Returns the positions.
static Value sortWithKeys(TensorBuilder &b, ArgsortOp op, ArrayRef<AtOp> reads,
                          ValueRange shape, KeyBuilder buildKey) {
  Value both = buildOrder(b, shape, Reach::kAll, buildKey, /*withKeys=*/true);
  auto getPosition = [&](ValueRange i) {
    return extract(b, both, {b.index(0), i[0]});
  };
  Value sorted = b.generate(shape, [&](ValueRange i) {
    return buildElement(b, extract(b, both, {b.index(1), i[0]}), op, [&] {
      return extract(b, op.getKeys(), b.toIndex(getPosition(i)));
    });
  });
  for (AtOp read : reads) {
    read.replaceAllUsesWith(b.castTo(sorted, read.getType()));
    read.erase();
  }
  return b.castTo(b.generate(shape, getPosition), op.getType());
}

Value iu::expandArgsort(ArgsortOp op, bool useLibrary) {
  TensorBuilder b(op);
  unsigned axis = op.getAxis();
  Values shape = b.getShape(op.getKeys());
  Reach reach = findReach(op.getResult(), axis);
  // The end of the order is the start of that of the mirrored line, by inverted
  // keys.
  bool isMirrored = reach.tail < reach.head;
  Value last = isMirrored ? b.sub(shape[axis], 1) : nullptr;
  auto mirror = [&](Value i) { return isMirrored ? b.sub(last, i) : i; };
  auto swapAxes = [&](Values position) {
    std::swap(position[axis], position.back());
    return position;
  };

  auto buildKey = [&](Values position) -> Value {
    position.back() = mirror(position.back());
    Value element = extract(b, op.getKeys(), swapAxes(position));
    Value key =
        buildSortKey(b, element, op.getIsUnsigned(), op.getDescending());
    return isMirrored ? b.sub(b.constant(key.getType(), -1), key) : key;
  };
  int64_t keep = std::max<int64_t>(std::min(reach.head, reach.tail), 1);
  if (SmallVector<AtOp> reads = findSortedKeys(op);
      useLibrary && keep == Reach::kAll && !reads.empty())
    return sortWithKeys(b, op, reads, shape, buildKey);
  Value order = useLibrary ? buildOrder(b, swapAxes(shape), keep, buildKey)
                           : buildMergeSort(b, swapAxes(shape), buildKey);
  if (keep == Reach::kAll && axis + 1 == shape.size())
    return b.castTo(order, op.getType());
  Value result = b.generate(shape, [&](Values position) -> Value {
    // A position that is not needed may still be an index, and must be valid.
    position[axis] = b.min(mirror(position[axis]), keep - 1);
    Value source = extract(b, order, swapAxes(position));
    return toI64(b, mirror(b.toIndex(source)));
  });
  return b.castTo(result, op.getType());
}
