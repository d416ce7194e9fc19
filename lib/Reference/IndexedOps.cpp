//===- IndexedOps.cpp - Reference evaluation of reads and updates ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Works as NumPy does, on actual shapes: each item of the subscript becomes an
// array of offsets into the tensor, and an element's offset is their sum.
//
//===----------------------------------------------------------------------===//

#include "Reference/Evaluator.h"
#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

using Kind = SubscriptItem::Kind;

/// An offset, or nothing where `oob(drop)` leaves the element out.
using Offset = std::optional<int64_t>;

static Offset sum(Offset x, Offset y) {
  return x && y ? Offset(*x + *y) : std::nullopt;
}

namespace {
/// One dimension of the selection that comes from a slice, a window or `new`.
struct BasicIndex {
  int64_t length;
  std::function<Offset(int64_t)> getOffset;
};

/// A scalar index, an index array or a mask.
struct AdvancedIndex {
  Position shape;
  /// For each axis, whether an extent of 1 may be broadcast.
  SmallVector<bool> stretches;
  std::vector<int64_t> indices;
  /// Null for a mask, whose `indices` are offsets already.
  std::optional<size_t> axis;
};

class Selector {
public:
  Selector(Evaluator &e, IndexedOpInterface op)
      : e(e), op(op), tensor(e.getTensor(op.getTensor())) {}

  llvm::Error resolve();
  ArrayRef<int64_t> getShape() const { return shape; }
  Offset getOffset(ArrayRef<int64_t> point) const;

private:
  int64_t getInteger(Term term) const {
    return term.isLiteral() ? term.getLiteral() : e.getInteger(term.getValue());
  }
  int64_t getSize(size_t axis) const { return tensor.getShape()[axis]; }
  int64_t getStride(size_t axis) const {
    return ShapedType::getNumElements(tensor.getShape().drop_front(axis + 1));
  }
  int64_t countFromEnd(int64_t index, size_t axis) const;
  Offset place(int64_t position, size_t axis) const;

  size_t countAxes(const SubscriptItem &item) const;
  llvm::Error addItem(const SubscriptItem &item, size_t ellipsisAxes);
  llvm::Error addSlice(const SubscriptItem &item);
  llvm::Error addWindow(const SubscriptItem &item);
  llvm::Error addMask(const HostTensor &mask);
  void addArrays(Value value, bool isUnpacked);
  void addAdvanced(AdvancedIndex index);
  llvm::Error broadcast();
  llvm::Error checkBounds(const AdvancedIndex &index) const;
  llvm::Error checkPromises() const;
  Offset getAdvancedOffset(ArrayRef<int64_t> point) const;

  Evaluator &e;
  mutable IndexedOpInterface op;
  HostTensor tensor;
  size_t nextAxis = 0;
  SmallVector<BasicIndex, 4> basics;
  SmallVector<AdvancedIndex, 4> advanced;
  /// How many basic dimensions precede the advanced ones in the selection.
  size_t advancedAt = 0;
  bool followsAdvanced = false, hasRepeatingWindow = false;
  Position advancedShape, shape;
};
} // namespace

int64_t Selector::countFromEnd(int64_t index, size_t axis) const {
  return index < 0 && !op.hasFlag(Flags::Absolute) ? index + getSize(axis)
                                                   : index;
}

Offset Selector::place(int64_t position, size_t axis) const {
  int64_t size = getSize(axis);
  if (op.getOob() == OobMode::Clip)
    position = std::clamp<int64_t>(position, 0, size - 1);
  if (op.getOob() == OobMode::Wrap)
    position = llvm::mod(position, size);
  if (position < 0 || position >= size)
    return std::nullopt;
  return position * getStride(axis);
}

size_t Selector::countAxes(const SubscriptItem &item) const {
  if (item.getKind() == Kind::Ellipsis || item.getKind() == Kind::NewAxis)
    return 0;
  if (!item.getIndex().isValue())
    return 1;
  auto type = dyn_cast<TensorType>(item.getIndex().getValue().getType());
  if (item.getKind() == Kind::Unpack)
    return type.getDimSize(0);
  return type && type.getElementType().isInteger(1) ? type.getRank() : 1;
}

llvm::Error Selector::addSlice(const SubscriptItem &item) {
  size_t axis = nextAxis++;
  int64_t size = getSize(axis), stride = getStride(axis);
  int64_t step = item.getStep().isAbsent() ? 1 : getInteger(item.getStep());
  if (step == 0)
    return fail(op, IuValueError, "slice step cannot be zero");

  // As in CPython, an absent bound is INT64_MIN or INT64_MAX, and is clamped.
  auto getBound = [&](Term term, bool isFar) {
    int64_t bound = isFar ? INT64_MAX : INT64_MIN;
    if (!term.isAbsent())
      bound = getInteger(term);
    if (bound < 0)
      return std::max<int64_t>(bound + size, step < 0 ? -1 : 0);
    return std::min(bound, step < 0 ? size - 1 : size);
  };
  int64_t start = getBound(item.getStart(), step < 0);
  int64_t stop = getBound(item.getStop(), step > 0);
  int64_t length = 0;
  if (step > 0 && start < stop)
    length = ((stop - start - 1) / step) + 1;
  if (step < 0 && start > stop)
    length = ((stop - start + 1) / step) + 1;
  basics.push_back(
      {length, [=](int64_t i) { return (start + (i * step)) * stride; }});
  return llvm::Error::success();
}

llvm::Error Selector::addWindow(const SubscriptItem &item) {
  size_t axis = nextAxis++;
  int64_t size = getSize(axis), length = item.getLength();
  int64_t index = getInteger(item.getStart());
  int64_t start = countFromEnd(index, axis);

  if (op.getOob() == OobMode::Clip) {
    if (length > size)
      return fail(op, IuIndexError,
                  "window of length {0} does not fit in axis {1} with size {2}",
                  length, axis, size);
    start = std::clamp<int64_t>(start, 0, size - length);
  } else if (op.getOob() == OobMode::Wrap) {
    if (size == 0 && length > 0)
      return fail(op, IuIndexError,
                  "cannot wrap an index into axis {0} with size 0", axis);
    start = size ? llvm::mod(start, size) : 0;
    hasRepeatingWindow |= length > size;
  } else if (op.getOob() == OobMode::Drop) {
    start = std::min(start, size);
  } else if (start < 0 || start > size - length) {
    return fail(op, IuIndexError,
                "window of length {0} at index {1} is out of bounds for axis "
                "{2} with size {3}",
                length, index, axis, size);
  }
  basics.push_back({length, [this, start, axis](int64_t i) {
                      return place(start + i, axis);
                    }});
  return llvm::Error::success();
}

void Selector::addAdvanced(AdvancedIndex index) {
  if (advanced.empty())
    advancedAt = basics.size();
  else if (!followsAdvanced)
    advancedAt = 0;
  followsAdvanced = true;
  advanced.push_back(std::move(index));
}

llvm::Error Selector::addMask(const HostTensor &mask) {
  for (int64_t extent : mask.getShape()) {
    size_t axis = nextAxis++;
    if (extent != getSize(axis))
      return fail(op, IuIndexError,
                  "mask of size {0} does not match axis {1} with size {2}",
                  extent, axis, getSize(axis));
  }
  int64_t stride =
      ShapedType::getNumElements(tensor.getShape().drop_front(nextAxis));
  std::vector<int64_t> offsets;
  for (int64_t i : llvm::seq(mask.getNumElements()))
    if (!std::get<APInt>(mask.load(i)).isZero())
      offsets.push_back(i * stride);
  addAdvanced({{int64_t(offsets.size())}, {true}, offsets, std::nullopt});
  return llvm::Error::success();
}

void Selector::addArrays(Value value, bool isUnpacked) {
  HostTensor array = e.getTensor(value);
  size_t leading = isUnpacked ? 1 : 0;
  AdvancedIndex index;
  index.shape.assign(array.getShape().drop_front(leading));
  for (int64_t extent :
       cast<TensorType>(value.getType()).getShape().drop_front(leading))
    index.stretches.push_back(extent == 1);

  int64_t next = 0;
  for (int64_t rows = isUnpacked ? array.getShape()[0] : 1; rows > 0; --rows) {
    index.indices.resize(ShapedType::getNumElements(index.shape));
    for (int64_t &element : index.indices)
      element = std::get<APInt>(array.load(next++)).getSExtValue();
    index.axis = nextAxis++;
    addAdvanced(index);
  }
}

llvm::Error Selector::addItem(const SubscriptItem &item, size_t ellipsisAxes) {
  if (item.getKind() == Kind::Index || item.getKind() == Kind::Unpack) {
    Term term = item.getIndex();
    if (term.isLiteral() || !isa<TensorType>(term.getValue().getType()))
      addAdvanced({{}, {}, {getInteger(term)}, nextAxis++});
    else if (e.getTensor(term.getValue()).getElementType().isInteger(1))
      return addMask(e.getTensor(term.getValue()));
    else
      addArrays(term.getValue(), item.getKind() == Kind::Unpack);
    return llvm::Error::success();
  }

  followsAdvanced = false;
  if (item.getKind() == Kind::Slice)
    return addSlice(item);
  if (item.getKind() == Kind::Window)
    return addWindow(item);
  if (item.getKind() == Kind::NewAxis)
    basics.push_back({1, [](int64_t) { return 0; }});
  else
    for (; ellipsisAxes > 0; --ellipsisAxes)
      llvm::cantFail(addSlice(SubscriptItem::slice()));
  return llvm::Error::success();
}

llvm::Error Selector::broadcast() {
  for (size_t fromEnd = 1;; ++fromEnd) {
    std::optional<int64_t> common;
    bool exists = false;
    for (const AdvancedIndex &index : advanced) {
      if (index.shape.size() < fromEnd)
        continue;
      exists = true;
      size_t dim = index.shape.size() - fromEnd;
      if (index.shape[dim] == 1 && index.stretches[dim])
        continue;
      if (common && common != index.shape[dim])
        return fail(
            op, IuIndexError,
            "index arrays of sizes {0} and {1} do not broadcast together",
            *common, index.shape[dim]);
      common = index.shape[dim];
    }
    if (!exists)
      return llvm::Error::success();
    advancedShape.insert(advancedShape.begin(), common.value_or(1));
  }
}

/// Checks `oob(unchecked)` too: out of bounds is undefined, so failing is
/// valid.
llvm::Error Selector::checkBounds(const AdvancedIndex &index) const {
  if (!index.axis || op.getOob() == OobMode::Drop ||
      (!index.shape.empty() && llvm::is_contained(advancedShape, 0)))
    return llvm::Error::success();
  size_t axis = *index.axis;
  if (getSize(axis) == 0 &&
      (op.getOob() == OobMode::Clip || op.getOob() == OobMode::Wrap))
    return fail(op, IuIndexError,
                "cannot {0} an index into axis {1} with size 0",
                stringifyOobMode(op.getOob()), axis);
  for (int64_t value : index.indices)
    if (!place(countFromEnd(value, axis), axis))
      return fail(op, IuIndexError,
                  "index {0} is out of bounds for axis {1} with size {2}",
                  value, axis, getSize(axis));
  return llvm::Error::success();
}

Offset Selector::getAdvancedOffset(ArrayRef<int64_t> point) const {
  Offset offset = 0;
  for (const AdvancedIndex &index : advanced) {
    Position own(point.take_back(index.shape.size()));
    for (auto [coordinate, extent] : llvm::zip_equal(own, index.shape))
      coordinate %= extent;
    int64_t value = index.indices[getNumber(own, index.shape)];
    offset = sum(offset, index.axis ? place(countFromEnd(value, *index.axis),
                                            *index.axis)
                                    : value);
  }
  return offset;
}

Offset Selector::getOffset(ArrayRef<int64_t> point) const {
  Offset offset =
      getAdvancedOffset(point.slice(advancedAt, advancedShape.size()));
  for (auto [i, basic] : llvm::enumerate(basics))
    offset = sum(
        offset,
        basic.getOffset(point[i < advancedAt ? i : i + advancedShape.size()]));
  return offset;
}

llvm::Error Selector::checkPromises() const {
  if (llvm::is_contained(shape, 0))
    return llvm::Error::success();
  if (op.hasFlag(Flags::Unique) && hasRepeatingWindow)
    return fail(op, IuValueError,
                "broken promise 'unique': the window wraps around its axis");

  llvm::DenseSet<int64_t> seen;
  int64_t previous = 0;
  return forEachPosition(
      advancedShape, [&](const Position &point) -> llvm::Error {
        Offset offset = getAdvancedOffset(point);
        if (!offset)
          return llvm::Error::success();
        int64_t number = getNumber(point, advancedShape);
        if (op.hasFlag(Flags::Unique) && !seen.insert(*offset).second)
          return fail(
              op, IuValueError,
              "broken promise 'unique': index number {0} repeats an earlier "
              "position",
              number);
        if (op.hasFlag(Flags::Sorted) &&
            *offset < std::exchange(previous, *offset))
          return fail(
              op, IuValueError,
              "broken promise 'sorted': index number {0} lies before the one "
              "preceding it",
              number);
        return llvm::Error::success();
      });
}

llvm::Error Selector::resolve() {
  SmallVector<SubscriptItem> items(op.getSubscript().getItems());
  if (!llvm::is_contained(items, SubscriptItem::ellipsis()))
    items.push_back(SubscriptItem::ellipsis());
  size_t ellipsisAxes = tensor.getShape().size();
  for (const SubscriptItem &item : items)
    ellipsisAxes -= countAxes(item);

  for (const SubscriptItem &item : items)
    if (llvm::Error error = addItem(item, ellipsisAxes))
      return error;
  if (llvm::Error error = broadcast())
    return error;
  for (const AdvancedIndex &index : advanced)
    if (llvm::Error error = checkBounds(index))
      return error;

  for (const BasicIndex &basic : basics)
    shape.push_back(basic.length);
  shape.insert(shape.begin() + advancedAt, advancedShape.begin(),
               advancedShape.end());
  return e.shouldCheckPromises() ? checkPromises() : llvm::Error::success();
}

static llvm::Expected<Data> evaluateRead(Evaluator &e, AtOp op,
                                         const Selector &selector) {
  HostTensor tensor = e.getTensor(op.getTensor());
  Scalar fill = op.getFill() ? toScalar(op.getFillAttr())
                             : makeZero(tensor.getElementType());
  auto read = [&](const Position &point) {
    Offset offset = selector.getOffset(point);
    return offset ? tensor.load(*offset) : fill;
  };

  auto type = dyn_cast<TensorType>(op.getType());
  if (!type)
    return Data{read({})};
  for (auto [dim, stated, size] :
       llvm::enumerate(type.getShape(), selector.getShape()))
    if (ShapedType::isStatic(stated) && stated != size)
      return fail(op, IuValueError,
                  "selection has size {0} on axis {1}, but the result type has "
                  "{2}",
                  size, dim, stated);
  return generate(op, selector.getShape(), read);
}

/// Returns the element of `value` that is broadcast to `point`.
static Scalar getBroadcast(const Datum &value, ArrayRef<int64_t> point) {
  const auto *tensor = std::get_if<HostTensor>(&value);
  if (!tensor)
    return std::get<Scalar>(value);
  ArrayRef<int64_t> shape = tensor->getShape().take_back(point.size());
  Position own(point.take_back(shape.size()));
  for (auto [coordinate, extent] : llvm::zip_equal(own, shape))
    coordinate %= extent;
  return tensor->load(getNumber(own, shape));
}

static llvm::Error checkValueShape(Evaluator &e, UpdateOpInterface op,
                                   ArrayRef<int64_t> selected) {
  Value value = op.getValue();
  if (!value || !isa<TensorType>(value.getType()))
    return llvm::Error::success();
  HostTensor tensor = e.getTensor(value);
  size_t axis = tensor.getShape().size();
  for (auto [stated, size, extent] :
       llvm::zip(llvm::reverse(cast<TensorType>(value.getType()).getShape()),
                 llvm::reverse(tensor.getShape()), llvm::reverse(selected))) {
    --axis;
    if (stated != 1 && size != extent)
      return fail(op, IuValueError,
                  "value has size {0} on axis {1}, but the selection has {2}",
                  size, axis, extent);
  }
  return llvm::Error::success();
}

static llvm::Expected<Data> evaluateUpdate(Evaluator &e, UpdateOpInterface op,
                                           const Selector &selector) {
  if (llvm::Error error = checkValueShape(e, op, selector.getShape()))
    return error;
  llvm::Expected<HostTensor> result = e.getTensor(op.getTensor()).clone();
  if (!result)
    return result.takeError();

  // With `acc(f32)`, the `f32` running value of each position updated so far.
  DenseMap<int64_t, float> running;
  auto update = [&](const Position &point) -> llvm::Error {
    Offset offset = selector.getOffset(point);
    if (!offset)
      return llvm::Error::success();
    Data operands = {result->load(*offset)};
    if (op.getValue())
      operands.push_back(getBroadcast(e.get(op.getValue()), point));

    if (auto apply = dyn_cast<ApplyOp>(*op)) {
      llvm::Expected<Data> yielded = e.run(apply.getBody(), operands);
      if (yielded)
        result->store(*offset, std::get<Scalar>(yielded->front()));
      return yielded.takeError();
    }
    Scalar old = std::get<Scalar>(operands[0]);
    if (running.contains(*offset))
      old = double(running[*offset]);
    Scalar next = combine(op, old, std::get<Scalar>(operands[1]));
    if (op.getAcc())
      next = double(running[*offset] = float(std::get<double>(next)));
    result->store(*offset, next);
    return llvm::Error::success();
  };
  if (llvm::Error error = forEachPosition(selector.getShape(), update))
    return error;
  return Data{*result};
}

llvm::Expected<Data> reference::evaluateIndexedOp(Evaluator &e,
                                                  IndexedOpInterface op) {
  Selector selector(e, op);
  if (llvm::Error error = selector.resolve())
    return error;
  if (auto update = dyn_cast<UpdateOpInterface>(*op))
    return evaluateUpdate(e, update, selector);
  return evaluateRead(e, cast<AtOp>(op), selector);
}
