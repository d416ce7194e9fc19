//===- Orderings.cpp - Sorting, searching and grouping --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reference/Evaluator.h"

#include <cmath>

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

namespace {
/// The order of keys, in which NaN is last.
struct Order {
  bool operator()(const Scalar &lhs, const Scalar &rhs) const {
    if (isNaN(lhs) || isNaN(rhs))
      return !isNaN(lhs);
    const Scalar &x = isDescending ? rhs : lhs, &y = isDescending ? lhs : rhs;
    const auto *integer = std::get_if<APInt>(&x);
    if (!integer)
      return std::get<double>(x) < std::get<double>(y);
    return isUnsigned || integer->getBitWidth() == 1
               ? integer->ult(std::get<APInt>(y))
               : integer->slt(std::get<APInt>(y));
  }

  static bool isNaN(const Scalar &key) {
    const auto *real = std::get_if<double>(&key);
    return real && std::isnan(*real);
  }

  bool isUnsigned, isDescending = false;
};
} // namespace

/// Returns the positions below `size`, in the stable order of their keys.
static Position sortPositions(int64_t size, Order order,
                              function_ref<Scalar(int64_t)> getKey) {
  Position positions = llvm::to_vector(llvm::seq(size));
  llvm::sort(positions, [&](int64_t i, int64_t j) {
    return i < j ? !order(getKey(j), getKey(i)) : order(getKey(i), getKey(j));
  });
  return positions;
}

static llvm::Expected<Data> toVectors(Operation *op,
                                      ArrayRef<Position> vectors) {
  Data results;
  for (const Position &elements : vectors) {
    llvm::Expected<HostTensor> tensor = HostTensor::allocate(
        IntegerType::get(op->getContext(), 64), int64_t(elements.size()));
    if (!tensor)
      return tensor.takeError();
    for (auto [i, element] : llvm::enumerate(elements))
      tensor->store(i, makeIndex(element));
    results.emplace_back(*tensor);
  }
  return results;
}

static llvm::Expected<Data> evaluate(Evaluator &e, ArgsortOp op) {
  HostTensor keys = e.getTensor(op.getKeys());
  ArrayRef<int64_t> shape = keys.getShape();
  int64_t size = shape[op.getAxis()];
  int64_t stride =
      ShapedType::getNumElements(shape.drop_front(op.getAxis() + 1));
  // The order of each line, by the number of its first element.
  DenseMap<int64_t, Position> orders;
  return generate(op, shape, [&](const Position &position) {
    int64_t along = position[op.getAxis()];
    int64_t start = getNumber(position, shape) - (along * stride);
    if (along == 0)
      orders[start] = sortPositions(
          size, {op.getIsUnsigned(), op.getDescending()},
          [&](int64_t i) { return keys.load(start + (i * stride)); });
    return makeIndex(orders[start][along]);
  });
}

static llvm::Expected<Data> evaluate(Evaluator &e, SearchSortedOp op) {
  HostTensor keys = e.getTensor(op.getKeys());
  HostTensor values = e.getTensor(op.getValues());
  ArrayRef<int64_t> batch = keys.getShape().drop_back();
  for (auto [ofKeys, ofValues] : llvm::zip(batch, values.getShape()))
    if (ofKeys != ofValues)
      return fail(
          op, IuValueError,
          "the keys have a batch of size {0}, but the values one of {1}",
          ofKeys, ofValues);

  int64_t size = keys.getShape().back();
  Order isBelow = {op.getIsUnsigned()};
  return generate(op, values.getShape(), [&](const Position &position) {
    Scalar value = values.load(getNumber(position, values.getShape()));
    int64_t start =
        getNumber(ArrayRef(position).take_front(batch.size()), batch) * size;
    return makeIndex(llvm::count_if(llvm::seq(size), [&](int64_t i) {
      Scalar key = keys.load(start + i);
      return op.getRight() ? !isBelow(value, key) : isBelow(key, value);
    }));
  });
}

static llvm::Expected<Data> evaluate(Evaluator &e, UniqueOp op) {
  HostTensor keys = e.getTensor(op.getKeys());
  Order isBelow = {op.getIsUnsigned()};
  Position first, groups(keys.getNumElements()), counts;
  for (int64_t i : sortPositions(keys.getNumElements(), isBelow,
                                 [&](int64_t j) { return keys.load(j); })) {
    Scalar key = keys.load(i);
    if (first.empty() || isBelow(keys.load(first.back()), key) ||
        (op.getDistinctNans() && Order::isNaN(key))) {
      first.push_back(i);
      counts.push_back(0);
    }
    groups[i] = first.size() - 1;
    ++counts.back();
  }
  return toVectors(op, {first, groups, counts});
}

static llvm::Expected<Data> evaluate(Evaluator &e, RepeatOp op) {
  HostTensor counts = e.getTensor(op.getCounts());
  int64_t size = counts.getNumElements(), total = 0;
  Position ends;
  for (int64_t i : llvm::seq(size)) {
    int64_t count = std::get<APInt>(counts.load(i)).getSExtValue();
    if (count < 0)
      return fail(op, IuValueError, "cannot repeat an element {0} times",
                  count);
    if (count > INT64_MAX / size)
      return fail(op, IuMemoryError, "no array can hold {0} repeats", count);
    ends.push_back(total += count);
  }
  return generate(op, total, [&](const Position &position) {
    return makeIndex(llvm::upper_bound(ends, position.front()) - ends.begin());
  });
}

llvm::Expected<Data> reference::evaluateOrdering(Evaluator &e, Operation *op) {
  if (auto sort = dyn_cast<ArgsortOp>(op))
    return evaluate(e, sort);
  if (auto search = dyn_cast<SearchSortedOp>(op))
    return evaluate(e, search);
  if (auto unique = dyn_cast<UniqueOp>(op))
    return evaluate(e, unique);
  return evaluate(e, cast<RepeatOp>(op));
}
