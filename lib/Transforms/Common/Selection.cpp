//===- Selection.cpp - A subscript, as run-time arithmetic ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/Selection.h"

#include "IR/Cause.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

static std::string getOutOfBoundsMessage(unsigned axis) {
  return ("index {} is out of bounds for axis " + Twine(axis) + " with size {}")
      .str();
}

/// Returns Python's `x % size`, or 0 if `size` is 0.
static Value floorMod(IndexBuilder &b, Value x, Value size) {
  Value remainder = b.createOrFold<arith::RemSIOp>(x, b.max(size, 1));
  Value isNegative = b.lt(remainder, 0);
  return b.select(isNegative, b.add(remainder, size), remainder);
}

static Value getScalar(IndexBuilder &b, Term term,
                       std::optional<int64_t> row = std::nullopt) {
  if (term.isLiteral())
    return b.index(term.getLiteral());
  Value value = term.getValue();
  if (row)
    value = tensor::ExtractOp::create(b, value, b.index(*row));
  else if (isa<TensorType>(value.getType()))
    value = tensor::ExtractOp::create(b, value, ValueRange());
  return b.toIndex(value);
}

SliceRange iu::buildSliceRange(IndexBuilder &b, const SubscriptItem &slice,
                               Value size,
                               function_ref<void(Value, StringRef)> require) {
  constexpr StringLiteral zeroStep = "slice step cannot be zero";
  Value step =
      getScalar(b, slice.getStep().isAbsent() ? Term(1) : slice.getStep());
  if (require)
    require(b.ne(step, 0), zeroStep);
  else
    b.assertThat(b.ne(step, 0), zeroStep);

  Value isBackward = b.lt(step, 0);
  Value lowest = b.select(isBackward, -1, 0);
  Value highest = b.add(size, lowest);
  auto buildBound = [&](Term bound, Value ifBackward, Value ifForward) {
    if (bound.isAbsent())
      return b.select(isBackward, ifBackward, ifForward);
    Value index = getScalar(b, bound);
    Value isNegative = b.lt(index, 0);
    return b.clamp(b.select(isNegative, b.add(index, size), index), lowest,
                   highest);
  };
  Value start = buildBound(slice.getStart(), highest, lowest);
  Value span = b.sub(buildBound(slice.getStop(), lowest, highest), start);
  span = b.max(b.select(isBackward, b.sub(0, span), span), 0);

  // The division is unsigned, so that the magnitude of any step fits. It may be
  // hoisted above the test, and so must not divide by zero.
  Value stride = b.select(isBackward, b.sub(0, step), step);
  stride = b.createOrFold<arith::MaxUIOp>(stride, b.index(1));
  return {start, step, b.ceilDiv(span, stride)};
}

bool Selection::canScanMask(const SubscriptLayout &layout) {
  return llvm::hasSingleElement(layout.getEntries(Entry::Mask)) &&
         layout.getEntries(Entry::Array).empty();
}

Selection::Selection(IndexBuilder &b, IndexedOpInterface op,
                     const IndexAnalysis &indices, bool scanMask)
    : b(b), op(op), indices(indices), layout(indices.getLayout()),
      scanMask(scanMask), sizes(b.getSizes(op.getTensor())),
      advancedLoopsEnd(layout.advancedEnd), prepared(layout.entries.size()),
      witness(b.boolean(true)) {
  if (scanMask)
    advancedLoopsEnd =
        layout.advancedBegin +
        layout.getEntries(Entry::Mask).begin()->getShape().size();
  extents.resize(getLoop(layout.shape.size()), b.index(1));

  for (auto [entry, state] : llvm::zip_equal(layout.entries, prepared)) {
    if (entry.kind == Entry::Position || entry.kind == Entry::Array ||
        entry.kind == Entry::Window) {
      state.oob = indices.isInBounds(entry) ? OobMode::Unchecked : op.getOob();
      state.mayBeNegative =
          !op.hasFlag(Flags::Absolute) && !indices.isNonNegative(entry);
    }
    if (entry.kind == Entry::Position)
      preparePosition(entry, state);
    else if (entry.kind == Entry::Slice)
      prepareSlice(entry, state);
    else if (entry.kind == Entry::Window)
      prepareWindow(entry, state);
    else if (entry.kind == Entry::Mask)
      prepareMask(entry, state);
  }
  if (scanMask)
    return;

  broadcastAdvanced();
  // As in NumPy, indices are not checked if their broadcast shape is empty.
  Value isEmpty = b.anyIsZero(getExtents().slice(
      layout.advancedBegin, layout.advancedEnd - layout.advancedBegin));
  for (const Entry &array : layout.getEntries(Entry::Array))
    checkArray(array, isEmpty);
}

//===----------------------------------------------------------------------===//
// The iteration space
//===----------------------------------------------------------------------===//

unsigned Selection::getLoop(unsigned dim) const {
  return dim < layout.advancedEnd ? dim
                                  : dim - layout.advancedEnd + advancedLoopsEnd;
}

bool Selection::hasRepeatingWindow() const {
  return IndexedOpInterface(op).getOob() == OobMode::Wrap &&
         !layout.getEntries(Entry::Window).empty();
}

SmallVector<int64_t> Selection::getIndexLoops() const {
  SmallVector<int64_t> loops;
  if (!scanMask)
    llvm::append_range(loops,
                       llvm::seq(layout.advancedBegin, advancedLoopsEnd));
  if (hasRepeatingWindow())
    for (const Entry &window : layout.getEntries(Entry::Window))
      loops.push_back(getLoop(window.dim));
  llvm::sort(loops);
  return loops;
}

Flags Selection::getPromises() const {
  if (getIndexLoops().empty())
    return Flags::None;
  if (indices.isUnique())
    return Flags::Unique;
  // `sorted` is a promise about the advanced indices only.
  return indices.isSorted() && !hasRepeatingWindow() ? Flags::Sorted
                                                     : Flags::None;
}

//===----------------------------------------------------------------------===//
// Work done once, and checks
//===----------------------------------------------------------------------===//

void Selection::require(Value condition, FailureKind kind, const Twine &message,
                        ValueRange formatArgs, StringRef cause) {
  witness = b.both(
      setCause(b.check(condition, kind, message, formatArgs), cause), witness);
}

Value Selection::addExtentIfNegative(Value index, const Entry &entry) {
  if (!getState(entry).mayBeNegative)
    return index;
  Value isNegative = b.lt(index, 0);
  return b.select(isNegative, b.add(index, sizes[entry.axis]), index);
}

/// `clip` and `wrap` fail on an empty axis, which has no valid position.
void Selection::requireNonEmptyAxis(unsigned axis, Value unless) {
  if (op.getOob() == OobMode::Clip || op.getOob() == OobMode::Wrap)
    require(b.either(b.ne(sizes[axis], 0), unless), FailureKind::Index,
            "cannot " + stringifyOobMode(op.getOob()) + " an index into axis " +
                Twine(axis) + " with size 0");
}

void Selection::preparePosition(const Entry &entry, Prepared &state) {
  Value index = getScalar(b, entry.item.getIndex(), entry.row);
  Value size = sizes[entry.axis];
  state.start = addExtentIfNegative(index, entry);
  if (state.oob == OobMode::Error)
    require(b.inRange(state.start, size), FailureKind::Index,
            getOutOfBoundsMessage(entry.axis), {index, size});
  requireNonEmptyAxis(entry.axis, b.boolean(false));
}

void Selection::prepareSlice(const Entry &entry, Prepared &state) {
  const SubscriptItem &slice = entry.item;
  Value size = sizes[entry.axis];
  Value &extent = extents[getLoop(entry.dim)];
  if (slice == SubscriptItem::slice()) {
    state.start = b.index(0);
    state.step = b.index(1);
    extent = size;
    return;
  }

  SliceRange range =
      buildSliceRange(b, slice, size, [&](Value condition, StringRef message) {
        require(condition, FailureKind::Value, message);
      });
  state.start = range.start;
  state.step = range.step;
  extent = range.length;
}

void Selection::prepareWindow(const Entry &entry, Prepared &state) {
  int64_t length = entry.item.getLength();
  extents[getLoop(entry.dim)] = b.index(length);

  Value index = getScalar(b, entry.item.getStart());
  Value size = sizes[entry.axis];
  Value start = addExtentIfNegative(index, entry);
  Value lastStart = b.sub(size, length);
  std::string window = "window of length " + std::to_string(length);
  switch (state.oob) {
  case OobMode::Error:
    require(b.inRange(start, b.max(b.add(lastStart, 1), 0)), FailureKind::Index,
            window + " at " + getOutOfBoundsMessage(entry.axis), {index, size});
    break;
  case OobMode::Clip:
    require(b.le(0, lastStart), FailureKind::Index,
            window + " does not fit in axis " + Twine(entry.axis) +
                " with size {}",
            size);
    start = b.clamp(start, 0, lastStart);
    break;
  case OobMode::Wrap:
    requireNonEmptyAxis(entry.axis, b.boolean(length == 0));
    // Wrapping now keeps `start + length` from overflowing.
    start = floorMod(b, start, size);
    break;
  case OobMode::Drop:
  case OobMode::Unchecked:
    break;
  }
  state.start = start;
}

void Selection::prepareMask(const Entry &entry, Prepared &state) {
  Value mask = entry.getTensor();
  SmallVector<Value> shape = b.getSizes(mask);
  for (auto [i, extent] : llvm::enumerate(shape)) {
    Value size = sizes[entry.axis + i];
    require(b.eq(extent, size), FailureKind::Index,
            "mask of size {} does not match axis " + Twine(entry.axis + i) +
                " with size {}",
            {extent, size});
  }
  if (scanMask) {
    llvm::copy(shape, extents.begin() + layout.advancedBegin);
    return;
  }

  state.count = b.reduce(ReduceKind::Sum, shape, [&](ValueRange ivs) {
    return b.toIndex(tensor::ExtractOp::create(b, mask, ivs));
  });
  Value empty = tensor::EmptyOp::create(
      b, {ShapedType::kDynamic}, b.getIndexType(), ValueRange(state.count));
  auto compact =
      CompactOp::create(b, empty.getType(), empty, state.count, shape);
  b.fillKernel(compact, shape.size(), [&](ValueRange ivs) {
    YieldOp::create(b, ValueRange{tensor::ExtractOp::create(b, mask, ivs),
                                  b.linearize(ivs, shape)});
  });
  state.numbers = compact.getResult();
}

/// Computes the extents of the advanced dimensions. An array's extent
/// broadcasts only if it is a static 1. A mask's count of true elements is data
/// rather than shape, so it broadcasts whenever it is 1, as in NumPy.
void Selection::broadcastAdvanced() {
  constexpr StringLiteral mismatch =
      "index arrays of sizes {} and {} do not broadcast together";

  SmallVector<Value> common(layout.advancedEnd - layout.advancedBegin);
  for (const Entry &array : layout.getEntries(Entry::Array)) {
    int64_t axis = array.getTensor().getType().getRank();
    for (auto [staticExtent, known] :
         llvm::zip(llvm::reverse(array.getShape()), llvm::reverse(common))) {
      Value extent = b.getSize(array.getTensor(), --axis);
      if (staticExtent == 1)
        continue;
      if (known)
        require(b.eq(known, extent), FailureKind::Index, mismatch,
                {known, extent});
      if (!known || ShapedType::isStatic(staticExtent))
        known = extent;
    }
  }

  bool isFixedByArray = !common.empty() && common.back();
  for (const Prepared &state : prepared) {
    if (!state.count)
      continue;
    Value &known = common.back();
    if (!known) {
      known = state.count;
      continue;
    }
    if (!isFixedByArray)
      known = b.select(b.eq(known, 1), state.count, known);
    Value isOne = b.eq(state.count, 1);
    require(b.either(b.eq(state.count, known), isOne), FailureKind::Index,
            mismatch, {known, state.count});
  }

  for (auto [i, extent] : llvm::enumerate(common))
    if (extent)
      extents[layout.advancedBegin + i] = extent;
}

void Selection::checkArray(const Entry &entry, Value isEmpty) {
  requireNonEmptyAxis(entry.axis, isEmpty);
  if (getState(entry).oob != OobMode::Error)
    return;

  // Adding `bias` makes the lowest valid index 0. Compared as unsigned, every
  // invalid index is then too large, so only the maximum needs a check.
  Value size = sizes[entry.axis];
  Value bias = op.hasFlag(Flags::Absolute) ? b.index(0) : size;
  SmallVector<Value> shape = b.getSizes(entry.getTensor());
  if (entry.row)
    shape.erase(shape.begin());
  Value largest = b.reduce(ReduceKind::UnsignedMax, shape, [&](ValueRange ivs) {
    SmallVector<Value> position = ivs;
    if (entry.row)
      position.insert(position.begin(), b.index(*entry.row));
    Value index = tensor::ExtractOp::create(b, entry.getTensor(), position);
    return b.add(b.toIndex(index), bias);
  });
  Value isValid = b.either(b.inRange(largest, b.add(size, bias)), isEmpty);
  require(isValid, FailureKind::Index, getOutOfBoundsMessage(entry.axis),
          {b.sub(largest, bias), size});
}

//===----------------------------------------------------------------------===//
// Work done at each point
//===----------------------------------------------------------------------===//

Value Selection::read(Value tensor, ValueRange position) {
  // `tensor.extract` is speculatable, so only guards on its operands keep it
  // below the checks. An update needs no guards: the witness is a condition of
  // its whole scatter.
  SmallVector<Value> guarded = position;
  if (isa<AtOp>(op))
    for (Value &coordinate : guarded)
      coordinate = b.guard(coordinate, witness);
  return tensor::ExtractOp::create(b, tensor, guarded);
}

/// Applies the `oob` mode to a position that may lie outside its axis.
Value Selection::applyOobMode(Value position, const Entry &entry,
                              Point &point) {
  Value size = sizes[entry.axis];
  OobMode oob = getState(entry).oob;
  if (oob == OobMode::Clip)
    return b.clamp(position, 0, b.sub(size, 1));
  if (oob == OobMode::Wrap)
    return floorMod(b, position, size);
  if (oob == OobMode::Drop)
    point.conditions.push_back(b.inRange(position, size));
  return position;
}

void Selection::locateArray(const Entry &entry, ValueRange ivs, Point &point) {
  SmallVector<Value> position;
  if (entry.row)
    position.push_back(b.index(*entry.row));
  ArrayRef<int64_t> shape = entry.getShape();
  for (auto [extent, iv] : llvm::zip_equal(shape, ivs.take_back(shape.size())))
    position.push_back(extent == 1 ? b.index(0) : iv);

  Value index = b.toIndex(read(entry.getTensor(), position));
  point.position[entry.axis] =
      applyOobMode(addExtentIfNegative(index, entry), entry, point);
}

void Selection::locateMask(const Entry &entry, const Prepared &state,
                           ValueRange ivs, Point &point) {
  SmallVector<Value> position = ivs;
  if (scanMask) {
    point.maskBit = read(entry.getTensor(), ivs);
  } else {
    Value isBroadcast = b.ne(state.count, extents[layout.advancedEnd - 1]);
    Value number = read(state.numbers, b.select(isBroadcast, 0, ivs.back()));
    position = b.delinearize(
        number, ArrayRef(sizes).slice(entry.axis, entry.getShape().size()));
  }
  llvm::copy(position, point.position.begin() + entry.axis);
}

Selection::Point Selection::locateAdvanced(ValueRange ivs) {
  Point point;
  point.position.resize(sizes.size(), b.index(0));
  for (auto [entry, state] : llvm::zip_equal(layout.entries, prepared)) {
    if (entry.kind == Entry::Position)
      point.position[entry.axis] = applyOobMode(state.start, entry, point);
    else if (entry.kind == Entry::Array)
      locateArray(entry, ivs, point);
    else if (entry.kind == Entry::Mask)
      locateMask(entry, state, ivs, point);
  }
  return point;
}

Selection::Point Selection::locate(ValueRange ivs) {
  Point point = locateAdvanced(
      ivs.take_front(advancedLoopsEnd).drop_front(layout.advancedBegin));
  for (auto [entry, state] : llvm::zip_equal(layout.entries, prepared)) {
    if (entry.kind != Entry::Slice && entry.kind != Entry::Window)
      continue;
    Value iv = ivs[getLoop(entry.dim)];
    Value position =
        b.add(state.step ? b.mul(iv, state.step) : iv, state.start);
    // `clip` has already shifted a window as a whole.
    if (entry.kind == Entry::Window && op.getOob() != OobMode::Clip)
      position = applyOobMode(position, entry, point);
    point.position[entry.axis] = position;
  }
  return point;
}
