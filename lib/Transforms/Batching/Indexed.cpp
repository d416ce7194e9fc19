//===- Indexed.cpp - Batches reads and updates ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A read or an update of each row becomes one of the whole batch:
//
//   x[ids]  ->  table[ids]           for a shared tensor
//               x[:, ids]            for shared indices
//               x[rows[:, new], ids] otherwise, where `rows` counts the rows
//
// In the last form, every item that differs between rows becomes index arrays.
// NumPy may put their dimensions elsewhere than the original op's, so the
// result or the value is transposed. The order in which a position is updated
// stays the same.
//
// Where only some rows are active, an update lists just those in `rows`.
//
//===----------------------------------------------------------------------===//

#include "Analysis/IndexAnalysis.h"
#include "IR/Values.h"
#include "Transforms/Batching/Batcher.h"
#include "Transforms/Batching/Positions.h"
#include "Transforms/Common/Access.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::batching;

using Entry = SubscriptLayout::Entry;

/// Says what each axis of an array runs along: a dimension of the original
/// selection, the rows, or nothing, if it is an extra leading 1 of a value.
using Labels = SmallVector<int64_t>;
static constexpr int64_t kRows = -1, kNothing = -2;

/// Transposes `array`, and adds and removes axes of extent 1, so that it
/// broadcasts to the dimensions `to`. Fails if that would remove any other
/// axis.
static FailureOr<Value> arrange(TensorBuilder &b, Value array,
                                ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  SmallVector<SubscriptItem> items;
  Labels kept;
  for (auto [label, extent] : llvm::zip_equal(from, getStaticShape(array))) {
    bool isKept = llvm::is_contained(to, label);
    if (!isKept && extent != 1)
      return failure();
    items.push_back(isKept ? SubscriptItem::slice() : SubscriptItem::index(0));
    if (isKept)
      kept.push_back(label);
  }
  if (kept.size() < from.size())
    array = AtOp::create(b, array, Subscript(items));

  items.clear();
  SmallVector<int64_t> permutation;
  for (int64_t label : to) {
    if (const int64_t *found = llvm::find(kept, label); found != kept.end()) {
      permutation.push_back(found - kept.begin());
      items.push_back(SubscriptItem::slice());
    } else if (!items.empty()) {
      items.push_back(SubscriptItem::newAxis());
    }
  }
  array = transpose(b, array, permutation);
  if (kept.size() < items.size())
    array = AtOp::create(b, array, Subscript(items));
  return array;
}

/// Returns `item` with the values that stand for its own, which are shared.
static SubscriptItem translate(Batcher &batcher, const SubscriptItem &item) {
  Subscript source = {item};
  Values operands = source.getOperands();
  return Subscript(source.getAttr(batcher.getBuilder().getContext()),
                   batcher.getLike(operands, operands))
      .getItems()
      .front();
}

namespace {
class IndexedBatcher {
public:
  IndexedBatcher(Batcher &batcher, IndexedOpInterface op)
      : batcher(batcher), b(batcher.getBuilder()), op(op), analysis(op),
        layout(analysis.getLayout()), update(dyn_cast<UpdateOpInterface>(*op)),
        value(update ? update.getValue() : nullptr),
        captures(getBatchedCaptures(op, batcher.getVariation())),
        hasRowAxis(update || batcher.isBatched(op.getTensor())),
        maskDim(int64_t(layout.advancedEnd) - 1) {}

  LogicalResult run();

private:
  bool varies(const Entry &entry) const;
  Labels getLabels(size_t rank, int64_t end) const;
  LogicalResult refuse() const;

  Value findGivenExtent(int64_t dim);
  Value findMaskExtent();
  LogicalResult findRaggedArrays();
  LogicalResult classify();

  LogicalResult addArray(Value array, ArrayRef<int64_t> labels);
  LogicalResult addBatch(Value batch, Labels labels);
  LogicalResult addIndex(const Entry &entry);
  void requireMaskFits(const Entry &mask);
  LogicalResult addMask(const Entry &entry);
  LogicalResult addEntry(const Entry &entry);
  bool canIndexByMask() const;
  LogicalResult buildArraySubscript();
  void buildSliceSubscript();

  Flags getFlags() const;
  LogicalResult buildRead(Value tensor, ArrayRef<int64_t> order);
  FailureOr<Value> buildValue(ArrayRef<int64_t> order);
  void buildRegion(ApplyOp copy);
  LogicalResult buildUpdate(Value tensor, ArrayRef<int64_t> order);

  Batcher &batcher;
  TensorBuilder &b;
  mutable IndexedOpInterface op;
  IndexAnalysis analysis;
  const SubscriptLayout &layout;
  UpdateOpInterface update;
  Value value;
  /// The batched values that the region of an `iu.apply` uses.
  Values captures;
  /// Whether the tensor has a batch axis, or is shared.
  bool hasRowAxis;
  /// The dimension that masks give.
  int64_t maskDim;

  /// The windows, slices and masks that become index arrays, by their
  /// dimension, with its extent.
  DenseMap<int64_t, Value> listed;
  /// The masks and slices that select any number of positions in a row.
  SmallVector<Entry> free;
  /// If not null, `kRows` runs along these, and also stands for `merged`.
  Points *points = nullptr;
  Labels merged;

  /// The new subscript, and the dimensions of its basic and its advanced items.
  SmallVector<SubscriptItem> items;
  Labels basic, advanced;
  unsigned nextCoordinate = 1;

  /// The value whose elements a region with `captures` reads by their number.
  struct {
    Value array;
    Values shape;
    /// If the value is ragged, the row of each coordinate on `rowAxis`.
    Value rows;
    unsigned rowAxis;
  } numbered = {};
};
} // namespace

bool IndexedBatcher::varies(const Entry &entry) const {
  return llvm::any_of(entry.item.getTerms(), [&](Term term) {
    return term.isValue() && (batcher.isBatched(term.getValue()) ||
                              batcher.findRagged(term.getValue()));
  });
}

/// Labels an array of `rank` that broadcasts to the dimensions before `end`.
Labels IndexedBatcher::getLabels(size_t rank, int64_t end) const {
  return llvm::map_to_vector(
      llvm::seq(end - int64_t(rank), end),
      [](int64_t dim) { return dim < 0 ? kNothing : dim; });
}

LogicalResult IndexedBatcher::refuse() const {
  for (Value input : getInputs(op))
    if (std::optional<Ragged> how = batcher.findRagged(input))
      return refuseExtent(how->origin);
  return refuseExtent(op);
}

//===----------------------------------------------------------------------===//
// What each dimension becomes
//===----------------------------------------------------------------------===//

/// Returns the extent that the value, or a read's type, demands of `dim` in
/// every row, or null.
Value IndexedBatcher::findGivenExtent(int64_t dim) {
  if (!update) {
    int64_t stated = getStaticShape(op->getResult(0))[dim];
    return ShapedType::isStatic(stated) ? b.index(stated) : nullptr;
  }
  ArrayRef<int64_t> shape = value ? getStaticShape(value) : ArrayRef<int64_t>();
  int64_t axis = dim + int64_t(shape.size()) - int64_t(layout.shape.size());
  if (axis < 0 || shape[axis] == 1)
    return nullptr;
  std::optional<Ragged> how = batcher.findRagged(value);
  return how && how->axis == axis ? nullptr : batcher.getRowShape(value)[axis];
}

/// Returns the extent that the masks broadcast to in every row, or null.
Value IndexedBatcher::findMaskExtent() {
  Value extent;
  for (const Entry &array : layout.getEntries(Entry::Array))
    if (int64_t last = array.getShape().back();
        last != 1 && (!extent || ShapedType::isStatic(last)))
      extent = batcher.getRowShape(array.getTensor()).back();
  if (extent)
    return extent;

  auto masks = layout.getEntries(Entry::Mask);
  for (const Entry &mask : masks) {
    if (varies(mask))
      continue;
    Value count = countTrue(b, batcher.get(mask.getTensor()), /*numKept=*/0);
    extent = extent ? b.select(b.eq(extent, 1), count, extent) : count;
  }
  return extent || !llvm::hasSingleElement(masks) ? extent
                                                  : findGivenExtent(maskDim);
}

/// Ragged index arrays must agree on their points and on their dimension.
LogicalResult IndexedBatcher::findRaggedArrays() {
  for (const Entry &entry : layout.entries) {
    for (Term term : entry.item.getTerms()) {
      std::optional<Ragged> how =
          term.isValue() ? batcher.findRagged(term.getValue()) : std::nullopt;
      if (!how)
        continue;
      if (entry.kind != Entry::Array || entry.row)
        return failure();
      Labels dim = {
          getLabels(entry.getShape().size(), layout.advancedEnd)[*how->axis]};
      if (points && (points != how->points || merged != dim))
        return failure();
      points = how->points;
      merged = dim;
    }
  }
  return success(!points || merged.front() != maskDim ||
                 layout.getEntries(Entry::Mask).empty());
}

LogicalResult IndexedBatcher::classify() {
  if (failed(findRaggedArrays()))
    return failure();
  // A window that wraps may repeat positions, so it must keep its place in the
  // order of the advanced dimensions.
  bool isOrdered = update && op.getOob() == OobMode::Wrap;
  for (const Entry &window : layout.getEntries(Entry::Window))
    if (isOrdered || varies(window))
      listed[window.dim] = b.index(window.item.getLength());
  for (const Entry &slice : layout.getEntries(Entry::Slice)) {
    if (!varies(slice))
      continue;
    if (Value extent = findGivenExtent(slice.dim))
      listed[slice.dim] = extent;
    else
      free.push_back(slice);
  }

  // A mask can stay only if its dimension stays the last advanced one.
  auto masks = layout.getEntries(Entry::Mask);
  if (llvm::any_of(masks, [&](const Entry &mask) {
        return varies(mask) || !listed.empty();
      })) {
    if (Value extent = findMaskExtent())
      listed[maskDim] = extent;
    else if (llvm::hasSingleElement(masks))
      free.push_back(*masks.begin());
    else
      return failure();
  }
  for (const Entry &mask : masks)
    hasRowAxis |=
        mask.getShape().empty() && (varies(mask) || listed.contains(maskDim));

  if (points) {
    // The points come first, so nothing that may repeat can precede them.
    auto precedes = [&](int64_t dim) { return dim < merged.front(); };
    bool isFirst = !precedes(layout.advancedBegin) &&
                   llvm::none_of(listed.keys(), precedes);
    return success(free.empty() && (!update || isFirst || analysis.isUnique()));
  }
  llvm::sort(free, [](const Entry &x, const Entry &y) {
    return std::pair(x.axis, x.kind) < std::pair(y.axis, y.kind);
  });
  for (const Entry &entry : free)
    merged.push_back(entry.kind == Entry::Mask ? maskDim : entry.dim);
  if (!free.empty() || (update && batcher.getActive()))
    points = &batcher.getPoints(op, free);
  return success(update || free.size() <= 1);
}

//===----------------------------------------------------------------------===//
// The subscript
//===----------------------------------------------------------------------===//

LogicalResult IndexedBatcher::addArray(Value array, ArrayRef<int64_t> labels) {
  FailureOr<Value> arranged = arrange(b, array, labels, advanced);
  if (succeeded(arranged))
    items.push_back(SubscriptItem::index(*arranged));
  return arranged;
}

/// `labels` are those of a row of `batch`.
LogicalResult IndexedBatcher::addBatch(Value batch, Labels labels) {
  labels.insert(labels.begin(), kRows);
  if (points)
    return addArray(points->pick(batch), labels);
  // If 0 is out of bounds, then so is the index of each active row.
  if (Value active = batcher.getActive();
      active &&
      llvm::is_contained({OobMode::Error, OobMode::Unchecked}, op.getOob()))
    batch = mapRows(b, {batch, active}, [&](ValueRange x) {
      return b.select(x[1], x[0], b.constant(x[0].getType(), 0));
    });
  return addArray(batch, labels);
}

/// Adds a position or an index array.
LogicalResult IndexedBatcher::addIndex(const Entry &entry) {
  Term index = entry.item.getIndex();
  if (index.isLiteral()) {
    items.push_back(entry.item);
    return success();
  }
  Value source = index.getValue(), array = batcher.get(source);
  bool isBatched = batcher.isBatched(source);
  if (getElementTypeOrSelf(array).isIndex() && isTensor(array))
    array = castIndices(b, array, b.getI64Type());
  if (entry.row) {
    SmallVector<SubscriptItem> row(isBatched, SubscriptItem::slice());
    row.push_back(SubscriptItem::index(*entry.row));
    array = AtOp::create(b, array, Subscript(row));
  }
  size_t rank = entry.kind == Entry::Array ? entry.getShape().size() : 0;
  Labels labels = getLabels(rank, layout.advancedEnd);
  if (std::optional<Ragged> how = batcher.findRagged(source))
    labels[*how->axis] = kRows;
  else if (isBatched)
    return addBatch(array, labels);
  return addArray(array, labels);
}

/// Index arrays that replace a mask would not tell that it has the wrong shape.
void IndexedBatcher::requireMaskFits(const Entry &mask) {
  Values sizes = batcher.getRowShape(op.getTensor());
  for (auto [i, extent] :
       llvm::enumerate(batcher.getRowShape(mask.getTensor())))
    batcher.require(b.eq(extent, sizes[mask.axis + i]),
                    "a mask does not match the axes that it indexes");
}

/// Adds a mask that becomes an index array for each of its axes.
LogicalResult IndexedBatcher::addMask(const Entry &entry) {
  bool mayBroadcast =
      llvm::count_if(layout.entries, [](const Entry &other) {
        return other.kind == Entry::Mask ||
               (other.kind == Entry::Array && other.getShape().back() != 1);
      }) > 1;
  Values arrays = listMask(batcher, batcher.getBatch(entry.getTensor()),
                           listed.at(maskDim), mayBroadcast);
  return success(llvm::all_of(arrays, [&](Value array) {
    return succeeded(addBatch(array, {maskDim}));
  }));
}

LogicalResult IndexedBatcher::addEntry(const Entry &entry) {
  if (entry.kind == Entry::Position || entry.kind == Entry::Array)
    return addIndex(entry);
  bool isMask = entry.kind == Entry::Mask;
  int64_t dim = isMask ? maskDim : entry.dim;
  bool isMerged = llvm::is_contained(merged, dim);
  if (isMask && (isMerged || listed.contains(dim)))
    requireMaskFits(entry);
  if (isMerged) {
    for (size_t i = isMask ? entry.getShape().size() : 1; i > 0; --i)
      (void)addArray(points->getCoordinate(nextCoordinate++), {kRows});
    return success();
  }
  if (!listed.contains(dim)) {
    items.push_back(translate(batcher, entry.item));
    if (!isMask)
      basic.push_back(dim);
    return success();
  }
  if (isMask)
    return addMask(entry);
  Value size = batcher.getRowShape(op.getTensor())[entry.axis];
  return addBatch(entry.kind == Entry::Window
                      ? listWindow(batcher, op, entry.item, size)
                      : listSlice(batcher, entry.item, size, listed.at(dim)),
                  {dim});
}

/// Returns whether the mask of the points can be the first item, and nothing
/// else needs their rows. Then they need not be listed.
bool IndexedBatcher::canIndexByMask() const {
  if (free.empty() || !hasRowAxis || advanced.size() > 1 || !captures.empty() ||
      (batcher.isBatched(value) && !batcher.findRagged(value)))
    return false;
  // The free entries are those that vary, so they must be the first ones.
  return llvm::all_of(llvm::enumerate(layout.entries), [&](auto entry) {
    return varies(entry.value()) == (entry.index() < free.size()) &&
           (entry.index() >= free.size() || entry.value().kind == Entry::Mask ||
            entry.value().kind == Entry::Slice);
  });
}

/// Builds a subscript in which the rows are the first advanced dimension.
LogicalResult IndexedBatcher::buildArraySubscript() {
  advanced = {kRows};
  for (int64_t dim : llvm::seq<int64_t>(layout.shape.size()))
    if ((listed.contains(dim) ||
         (dim >= layout.advancedBegin && dim < layout.advancedEnd)) &&
        !llvm::is_contained(merged, dim))
      advanced.push_back(dim);

  ArrayRef<Entry> entries = layout.entries;
  if (canIndexByMask()) {
    items.push_back(SubscriptItem::index(points->getMask()));
    entries = entries.drop_front(free.size());
  } else if (hasRowAxis) {
    Value rows =
        points ? points->getRows() : buildNumbers(b, batcher.getSize());
    Labels labels = {kRows};
    // A mask of rank 0 leaves no array that would give its dimension.
    if (listed.contains(maskDim) &&
        llvm::any_of(layout.getEntries(Entry::Mask), [](const Entry &mask) {
          return mask.getShape().empty();
        })) {
      rows = mapRows(b, rows, [](ValueRange x) { return x[0]; },
                     {b.getShape(rows).front(), listed.at(maskDim)});
      labels.push_back(maskDim);
    }
    (void)addArray(rows, labels);
  }
  for (const Entry &entry : entries)
    if (failed(addEntry(entry)))
      return failure();
  while (items.back() == SubscriptItem::slice())
    items.pop_back();
  return success();
}

/// Builds `[:, ...]`, for indices that are the same in every row.
void IndexedBatcher::buildSliceSubscript() {
  items = {SubscriptItem::slice()};
  Subscript subscript = op.getSubscript();
  for (const SubscriptItem &item : subscript.getItems())
    // A `*` of no rows indexes nothing, even if it is batched.
    if (item.getKind() != SubscriptItem::Kind::Unpack ||
        getStaticShape(item.getIndex().getValue()).front() != 0)
      items.push_back(translate(batcher, item));
  basic = {kRows};
  for (int64_t dim : llvm::seq<int64_t>(layout.shape.size()))
    (dim >= layout.advancedBegin && dim < layout.advancedEnd ? advanced : basic)
        .push_back(dim);
}

//===----------------------------------------------------------------------===//
// The op
//===----------------------------------------------------------------------===//

/// A promise about each row holds for the batch if the row's number is the
/// first index, and no row that is not active takes part.
Flags IndexedBatcher::getFlags() const {
  Flags flags = op.getFlags();
  if (!llvm::is_contained(advanced, kRows))
    return flags;
  if (!hasRowAxis || (batcher.getActive() && !points))
    return bitEnumClear(flags, Flags::Unique | Flags::Sorted);
  if (!listed.empty() || !merged.empty())
    flags = bitEnumClear(flags, Flags::Sorted);
  return analysis.isUnique() ? flags | Flags::Unique : flags;
}

LogicalResult IndexedBatcher::buildRead(Value tensor, ArrayRef<int64_t> order) {
  Value result = op->getResult(0);
  Labels wanted = getLabels(layout.shape.size(), layout.shape.size());
  if (merged.empty()) {
    wanted.insert(wanted.begin(), kRows);
  } else {
    if (ShapedType::isStatic(getStaticShape(result)[merged.front()]))
      return failure();
    wanted[merged.front()] = kRows;
    Operation *origin = op;
    for (Value index : op->getOperands())
      if (std::optional<Ragged> how = batcher.findRagged(index))
        origin = how->origin;
    batcher.markRagged(result, {points, merged.front(), origin});
  }
  Value read = AtOp::create(b, tensor, Subscript(items), op.getOob(),
                            getFlags(), cast<AtOp>(op).getFillAttr());
  batcher.set(result, *arrange(b, read, order, wanted));
  return success();
}

/// A region that captures a batch needs its row. So in the place of an element
/// of the value it is given that element's number, and reads the element
/// itself.
FailureOr<Value> IndexedBatcher::buildValue(ArrayRef<int64_t> order) {
  if (!value && captures.empty())
    return Value();
  Labels labels =
      getLabels(value ? getStaticShape(value).size() : 0, layout.shape.size());
  std::optional<Ragged> how = batcher.findRagged(value);
  if (how && (how->points != points || !how->axis ||
              merged != Labels{labels[*how->axis]}))
    return failure();
  if (!how && captures.empty() && !batcher.isBatched(value))
    return arrange(b, batcher.get(value), labels, order);

  Value array;
  if (value)
    array = how ? batcher.get(value) : batcher.getBatch(value);
  if (!captures.empty()) {
    numbered = {array, array ? b.getShape(array) : Values{batcher.getSize()},
                how ? points->getRows() : Value(), how ? *how->axis : 0};
    array = buildNumbers(b, numbered.shape);
  }
  if (how) {
    labels[*how->axis] = kRows;
    return arrange(b, array, labels, order);
  }
  labels.insert(labels.begin(), kRows);
  return arrange(b, points ? points->pick(array) : array, labels, order);
}

void IndexedBatcher::buildRegion(ApplyOp copy) {
  Block &body = op->getRegion(0).front();
  SmallVector<Type> types(body.getArgumentTypes());
  if (!captures.empty())
    types = {types.front(), b.getI64Type()};
  b.fillRegion(copy.getBody(), types, [&](Values elements) {
    Value row;
    if (!captures.empty()) {
      Values position =
          b.delinearize(b.toIndex(elements.pop_back_val()), numbered.shape);
      if (value)
        elements.push_back(
            tensor::ExtractOp::create(b, numbered.array, position));
      row = position[numbered.rowAxis];
      if (numbered.rows)
        row = b.toIndex(tensor::ExtractOp::create(b, numbered.rows, row));
    }
    IRMapping mapping;
    mapping.map(body.getArguments(), elements);
    cloneInRow(batcher, body, row, mapping);
    b.clone(body.back(), mapping);
  });
}

LogicalResult IndexedBatcher::buildUpdate(Value tensor,
                                          ArrayRef<int64_t> order) {
  FailureOr<Value> arranged = buildValue(order);
  if (failed(arranged))
    return failure();
  Access access = {Subscript(items), op.getOob(), getFlags()};
  Value result;
  if (isa<ApplyOp>(op)) {
    auto copy = ApplyOp::create(b, tensor, access.subscript, *arranged,
                                access.oob, access.flags);
    buildRegion(copy);
    result = copy;
  } else {
    result = access.update(b, op->getName(), tensor, *arranged);
  }
  if (std::optional<Type> acc = update.getAcc())
    result.getDefiningOp()->setAttr("acc", TypeAttr::get(*acc));
  batcher.set(op->getResults(), result);
  return success();
}

LogicalResult IndexedBatcher::run() {
  if (llvm::none_of(layout.entries,
                    [&](const Entry &x) { return varies(x); }) &&
      !(update && batcher.getActive())) {
    hasRowAxis = true;
    buildSliceSubscript();
  } else if (failed(classify()) || failed(buildArraySubscript())) {
    return refuse();
  }

  Value source = op.getTensor();
  Value tensor = hasRowAxis ? batcher.getBatch(source) : batcher.get(source);
  SubscriptLayout placed = *SubscriptLayout::resolve(
      Subscript(items), cast<RankedTensorType>(tensor.getType()),
      /*emitError=*/nullptr);
  Labels order = basic;
  order.insert(order.begin() + placed.advancedBegin, advanced.begin(),
               advanced.end());
  LogicalResult status =
      update ? buildUpdate(tensor, order) : buildRead(tensor, order);
  return succeeded(status) ? success() : refuse();
}

LogicalResult batching::batchIndexedOp(Batcher &batcher,
                                       IndexedOpInterface op) {
  return IndexedBatcher(batcher, op).run();
}
