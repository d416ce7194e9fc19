//===- TilingInterfaceImpl.cpp - Tiling of reads and updates --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The iteration domain is the result: the selection of a read, and the whole
// tensor of an update. A tile of an update applies, in order, the writes that
// fall into its part of the tensor, and drops the others. So tiles are
// independent even if indices repeat, and every loop is parallel.
//
// Where it can, a tile slices the operands and keeps the subscript:
//
//   x[ids, :] += v    becomes    x_cols[ids, :] += v_cols
//
// Otherwise the tile turns the subscript into arrays of positions, by applying
// it to a tensor of coordinates (an iota). That read handles negative indices,
// masks and `oob`, and reports the errors of the original op:
//
//   x[ids, :] += v    becomes    x_rows[(iota - offset)[ids], :] += v, dropping
//
// `DestinationStyleOpInterface` would let the tiles run in place, but updates
// cannot implement it: the canonicalizer folds a `tensor.cast` into any such
// op, and a `?` extent that became a static 1 would begin to broadcast.
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Transforms/TilingInterfaceImpl.h"

#include "Builders/LinalgBody.h"
#include "Transforms/Common/Access.h"
#include "Transforms/Common/Selection.h"
#include "Transforms/Interfaces/Extents.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace mlir::iu;

using Entry = SubscriptLayout::Entry;

static bool isFullSlice(const Entry &entry) {
  return entry.kind == Entry::Slice && entry.item == SubscriptItem::slice();
}

static int64_t getRank(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type ? type.getRank() : 0;
}

namespace {
struct Interval {
  OpFoldResult offset, size;
};
/// An interval for each dimension, or nothing where the dimension is whole.
using Box = SmallVector<std::optional<Interval>>;
using BoxRef = ArrayRef<std::optional<Interval>>;

/// Builds one tile of one op.
class TileBuilder {
public:
  TileBuilder(OpBuilder &builder, IndexedOpInterface op,
              ArrayRef<OpFoldResult> offsets, ArrayRef<OpFoldResult> sizes);

  TilingResult buildRead();
  TilingResult buildUpdate();

private:
  Value slice(Value tensor, BoxRef box);
  SubscriptItem &getItem(const Entry &entry);
  bool isOuter(const Entry &entry) const;
  void replaceByPositions(BoxRef origins);
  Operation *cloneOp(Value tensor, ArrayRef<int64_t> shape);

  Interval sliceAxis(const Entry &entry, Interval interval);
  void sliceArrays(Box &pending);
  Value sliceValue(Value value, BoxRef selection);

  IndexBuilder b;
  IndexedOpInterface op;
  ArrayRef<OpFoldResult> offsets, sizes;
  SubscriptLayout layout;
  /// The part of the result to compute.
  Box tile;
  /// The number of `:` entries at the start, and at the end, of both the
  /// tensor's axes and the selection's dimensions: the *outer* entries.
  unsigned numLeading = 0, numTrailing = 0;

  /// The subscript and the flags of the tiled op.
  SmallVector<SubscriptItem> items;
  Flags flags;
  SmallVector<Operation *> slices;
};
} // namespace

//===----------------------------------------------------------------------===//
// What reads and updates share
//===----------------------------------------------------------------------===//

static bool isWhole(BoxRef box) {
  return llvm::none_of(box, [](auto &part) { return part.has_value(); });
}

TileBuilder::TileBuilder(OpBuilder &builder, IndexedOpInterface op,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes)
    : b(ImplicitLocOpBuilder(op.getLoc(), builder)), op(op), offsets(offsets),
      sizes(sizes), layout(getLayout(op)), tile(sizes.size()),
      items(op.getSubscript().getItems()), flags(op.getFlags()) {
  for (auto [dim, offset, size] : llvm::enumerate(offsets, sizes))
    if (!isZeroInteger(offset) || !ValueBoundsConstraintSet::areEqual(
                                       size, {op->getResult(0), int64_t(dim)})
                                       .value_or(false))
      tile[dim] = {offset, size};

  ArrayRef<Entry> inner = layout.entries;
  for (; !inner.empty() && isFullSlice(inner.front()) &&
         inner.front().dim == numLeading;
       ++numLeading)
    inner = inner.drop_front();
  for (; !inner.empty() && isFullSlice(inner.back()); ++numTrailing)
    inner = inner.drop_back();
}

Value TileBuilder::slice(Value tensor, BoxRef box) {
  if (isWhole(box))
    return tensor;
  SmallVector<OpFoldResult> starts, lengths;
  for (auto [dim, interval] : llvm::enumerate(box)) {
    starts.push_back(interval ? interval->offset : b.getIndexAttr(0));
    lengths.push_back(interval
                          ? interval->size
                          : tensor::getMixedSize(b, b.getLoc(), tensor, dim));
    // Upstream's verifier rejects any static offset into an axis of extent 0.
    if (cast<ShapedType>(tensor.getType()).getDimSize(dim) == 0)
      starts.back() = b.toValue(starts.back());
  }
  auto part = tensor::ExtractSliceOp::create(
      b, tensor, starts, lengths,
      SmallVector<OpFoldResult>(box.size(), b.getIndexAttr(1)));
  slices.push_back(part);
  return part;
}

/// Returns the place in `items` of an entry other than a full slice.
SubscriptItem &TileBuilder::getItem(const Entry &entry) {
  // Equal items may stand in several places, as in `x[1:, 1:]`.
  size_t numEqualBefore = std::count_if(
      std::cbegin(layout.entries), &entry, [&](const Entry &other) {
        return other.item == entry.item && other.row == entry.row;
      });
  Subscript original = op.getSubscript();
  for (auto [item, place] : llvm::zip_equal(original.getItems(), items))
    if (item == entry.item && numEqualBefore-- == 0)
      return place;
  llvm_unreachable("the entry comes from an item");
}

bool TileBuilder::isOuter(const Entry &entry) const {
  size_t number = &entry - layout.entries.begin();
  return number < numLeading || number >= layout.entries.size() - numTrailing;
}

/// Replaces the items between the outer entries with one index array per axis,
/// which select the same elements in the same order. Positions are relative to
/// the offsets in `origins`, and negative for dropped elements.
void TileBuilder::replaceByPositions(BoxRef origins) {
  int64_t rank = origins.size();
  auto innerAxes = llvm::seq<int64_t>(numLeading, rank - numTrailing);
  SmallVector<OpFoldResult> shape(rank, b.getIndexAttr(1));
  for (int64_t axis : innerAxes)
    shape[axis] = tensor::getMixedSize(b, b.getLoc(), op.getTensor(), axis);
  Value empty = tensor::EmptyOp::create(b, shape, b.getI64Type());

  SmallVector<SubscriptItem> dropOuter(numLeading, SubscriptItem::index(0));
  dropOuter.push_back(SubscriptItem::ellipsis());
  dropOuter.append(numTrailing, SubscriptItem::index(0));
  Attribute fill =
      op.getOob() == OobMode::Drop ? b.getI64IntegerAttr(-1) : Attribute();

  items.assign(numLeading, SubscriptItem::slice());
  for (int64_t axis : innerAxes) {
    Value origin =
        origins[axis] ? b.toValue(origins[axis]->offset) : b.index(0);
    auto locate = [&](ValueRange) -> SmallVector<Value> {
      Value position = b.sub(linalg::IndexOp::create(b, axis), origin);
      return {arith::IndexCastOp::create(b, b.getI64Type(), position)};
    };
    Value coordinates = buildParallel(b, /*inputs=*/{}, empty, locate).front();
    Value positions =
        AtOp::create(b, coordinates, op.getSubscript(), op.getOob(),
                     op.getFlags() & Flags::Absolute, fill);
    if (dropOuter.size() > 1)
      positions = AtOp::create(b, positions, Subscript(dropOuter));
    items.push_back(SubscriptItem::index(positions));
  }
  // `sorted` does not cover the arrays that replace slices and windows.
  flags = bitEnumClear(flags, Flags::Sorted) | Flags::Absolute;
}

/// Clones the op with `tensor`, `items`, `flags` and a result of `shape`.
Operation *TileBuilder::cloneOp(Value tensor, ArrayRef<int64_t> shape) {
  Operation *clone = b.clone(*op);
  clone->setOperand(0, tensor);
  setSubscript(cast<IndexedOpInterface>(clone), Subscript(items));
  clone->setAttr("flags", b.getAttr<FlagsAttr>(flags));
  clone->getResult(0).setType(op.getTensor().getType().clone(shape));
  return clone;
}

//===----------------------------------------------------------------------===//
// Reads
//===----------------------------------------------------------------------===//

/// Returns the range of the tensor's axis that `interval` of the slice `entry`
/// reads, and changes the item to `::step`, for use on that range.
Interval TileBuilder::sliceAxis(const Entry &entry, Interval interval) {
  if (isFullSlice(entry))
    return interval;
  SliceRange range =
      buildSliceRange(b, entry.item, b.getSize(op.getTensor(), entry.axis));
  getItem(entry) = SubscriptItem::slice({}, {}, entry.item.getStep());
  Value first =
      b.add(b.mul(b.toValue(interval.offset), range.step), range.start);
  if (isOneInteger(range.step))
    return {first, interval.size};

  Value isBackward = b.lt(range.step, 0);
  Value reach = b.mul(b.sub(b.toValue(interval.size), 1), range.step);
  Value lowest = b.select(isBackward, b.add(first, reach), first);
  Value span = b.select(isBackward, b.sub(0, reach), reach);
  return {lowest, getAsOpFoldResult(b.max(b.add(span, 1), 0))};
}

/// Slices the index arrays, and clears the dimensions of `pending` that they
/// run along.
void TileBuilder::sliceArrays(Box &pending) {
  auto dims = llvm::seq(layout.advancedBegin, layout.advancedEnd);
  // Assert that the whole arrays broadcast: their tiles would hide a mismatch.
  for (unsigned dim : dims)
    if (tile[dim])
      buildSelectionExtent(b, op.getTensor(), layout, dim);

  for (const Entry &array : layout.getEntries(Entry::Array)) {
    if (array.row.value_or(0) != 0)
      continue;
    Box box(getRank(array.getTensor()));
    for (unsigned dim : dims) {
      if (std::optional<int64_t> axis = findArrayAxis(layout, array, dim)) {
        box[*axis] = tile[dim];
        pending[dim].reset();
      }
    }
    Value part = slice(array.getTensor(), box);
    getItem(array) =
        array.row ? SubscriptItem::unpack(part) : SubscriptItem::index(part);
  }
}

TilingResult TileBuilder::buildRead() {
  Value tensor = op.getTensor();
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  for (auto [dim, stated] : llvm::enumerate(type.getShape()))
    if (ShapedType::isStatic(stated) && stated != layout.shape[dim])
      b.assertThat(b.eq(buildSelectionExtent(b, tensor, layout, dim), stated),
                   "selection does not have the result type's size on axis " +
                       Twine(dim));

  // A part of a window or of a mask cannot be written as a subscript item.
  bool hasMask = !layout.getEntries(Entry::Mask).empty();
  bool needsPositions =
      numLeading + numTrailing < getRank(tensor) &&
      llvm::any_of(
          llvm::seq<unsigned>(tile.size()),
          [&](unsigned dim) {
            const Entry *entry = findBasicEntry(layout, dim);
            return tile[dim] &&
                   (entry ? entry->kind == Entry::Window : hasMask);
          });

  // An interval leaves `pending` once an operand has been sliced for it.
  Box pending = tile, source(getRank(tensor));
  if (needsPositions) {
    replaceByPositions(source);
    auto inner =
        MutableArrayRef(pending).drop_front(numLeading).drop_back(numTrailing);
    for (SubscriptItem &item : llvm::drop_begin(items, numLeading))
      item = SubscriptItem::index(slice(item.getIndex().getValue(), inner));
    llvm::fill(inner, std::nullopt);
  } else if (!hasMask) {
    sliceArrays(pending);
  }
  for (const Entry &entry : layout.getEntries(Entry::Slice))
    if (auto interval = std::exchange(pending[entry.dim], std::nullopt))
      source[entry.axis] = sliceAxis(entry, *interval);

  // What is still pending has an extent of at most 1, as a `new` does.
  SmallVector<int64_t> shape = decomposeMixedValues(sizes).first;
  for (auto [extent, interval, whole] :
       llvm::zip_equal(shape, pending, layout.shape))
    if (interval)
      extent = whole;
  Operation *read = cloneOp(slice(tensor, source), shape);
  SmallVector<Operation *> operandSlices = slices;
  return {{read}, {slice(read->getResult(0), pending)}, operandSlices};
}

//===----------------------------------------------------------------------===//
// Updates
//===----------------------------------------------------------------------===//

/// Returns the axis of an update's `value` that runs along dimension `dim` of
/// the selection, or nothing if the value is broadcast along it.
static std::optional<int64_t> findValueAxis(const SubscriptLayout &layout,
                                            Value value, unsigned dim) {
  int64_t axis = (value ? getRank(value) : 0) + dim - layout.shape.size();
  if (axis < 0 || cast<ShapedType>(value.getType()).getDimSize(axis) == 1)
    return std::nullopt;
  return axis;
}

/// Returns the part of `value` that belongs to a part of the selection.
Value TileBuilder::sliceValue(Value value, BoxRef selection) {
  Box box(getRank(value));
  for (auto [dim, interval] : llvm::enumerate(selection)) {
    std::optional<int64_t> axis = findValueAxis(layout, value, dim);
    if (!interval || !axis)
      continue;
    Value extent = buildSelectionExtent(b, op.getTensor(), layout, dim);
    b.assertThat(b.eq(b.getSize(value, *axis), extent),
                 "value does not have the selection's size on axis " +
                     Twine(*axis));
    box[*axis] = interval;
  }
  return slice(value, box);
}

TilingResult TileBuilder::buildUpdate() {
  Value value = cast<UpdateOpInterface>(*op).getValue();

  // A mask can be sliced unless its k-th true element is paired with the k-th
  // element of an index array or of the value.
  auto masks = layout.getEntries(Entry::Mask);
  const Entry *mask = nullptr;
  if (llvm::hasSingleElement(masks) &&
      layout.getEntries(Entry::Array).empty() &&
      !findValueAxis(layout, value, layout.advancedBegin))
    mask = &*masks.begin();

  Box pending = tile;
  for (const Entry &entry : layout.entries)
    if (isFullSlice(entry))
      pending[entry.axis].reset();
  if (mask)
    std::fill_n(pending.begin() + mask->axis, mask->getShape().size(),
                std::nullopt);
  bool needsPositions = !isWhole(pending);

  if (needsPositions) {
    replaceByPositions(tile);
  } else if (mask) {
    assertMaskShape(b, op.getTensor(), *mask);
    getItem(*mask) = SubscriptItem::index(
        slice(mask->getTensor(),
              ArrayRef(tile).slice(mask->axis, mask->getShape().size())));
  }
  Box selection(layout.shape.size());
  for (const Entry &entry : layout.entries)
    if (needsPositions ? isOuter(entry) : isFullSlice(entry))
      selection[entry.dim] = tile[entry.axis];
  if (value)
    value = sliceValue(value, selection);

  // Unlike `tile`, `result` also slices whole dimensions, so that the type is
  // the one that the caller expects.
  Box result;
  for (auto [offset, size] : llvm::zip_equal(offsets, sizes))
    result.push_back(Interval{offset, size});
  Operation *update =
      cloneOp(slice(op.getTensor(), result), decomposeMixedValues(sizes).first);
  if (value)
    update->getOpOperands().back().set(value);
  if (needsPositions)
    update->setAttr("oob", b.getAttr<OobModeAttr>(OobMode::Drop));
  return {{update}, {update->getResult(0)}, slices};
}

//===----------------------------------------------------------------------===//
// The interface
//===----------------------------------------------------------------------===//

/// Returns why `op` cannot be tiled, or nothing if it can.
static std::optional<StringRef> findObstacle(IndexedOpInterface op) {
  auto type = dyn_cast<TensorType>(op->getResult(0).getType());
  if (!type)
    return "its result is not a tensor";
  // Upstream's verifier would reject the insertion of a tile into the result.
  if (llvm::is_contained(type.getShape(), 0))
    return "its result has a static extent of 0";
  if (op.hasFlag(Flags::Inplace))
    return "it is marked 'inplace', but its tiles would fill a new tensor";
  if (!isMemoryEffectFree(op))
    return "its region has side effects, whose order would change";
  return std::nullopt;
}

/// Returns whether `b` inserts just before a slice of an `scf.for` carry.
/// Upstream's fusion replaces such a slice with a tile of the op that defines
/// the loop's init. Unless that op is destination-style, what earlier
/// iterations wrote is lost, such as the partial sums of a tiled reduction.
static bool isAtSliceOfLoopCarry(OpBuilder &b) {
  if (b.getInsertionPoint() == b.getInsertionBlock()->end())
    return false;
  auto slice = dyn_cast<tensor::ExtractSliceOp>(*b.getInsertionPoint());
  auto source = slice ? dyn_cast<BlockArgument>(slice.getSource()) : nullptr;
  return source && isa<scf::ForOp>(source.getOwner()->getParentOp());
}

namespace {
struct TilingModel
    : TilingInterface::ExternalModel<TilingModel, IndexedOpInterface> {
  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    return SmallVector<utils::IteratorType>(getRank(op->getResult(0)),
                                            utils::IteratorType::parallel);
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    OpBuilder::InsertionGuard restore(b);
    b.setInsertionPoint(op);
    return llvm::map_to_vector(
        *reifyShapeOfResult(b, op, /*resultIndex=*/0), [&](OpFoldResult size) {
          return Range{b.getIndexAttr(0), size, b.getIndexAttr(1)};
        });
  }

  FailureOr<TilingResult>
  getTiledImplementation(Operation *op, OpBuilder &b,
                         ArrayRef<OpFoldResult> offsets,
                         ArrayRef<OpFoldResult> sizes) const {
    auto indexed = cast<IndexedOpInterface>(op);
    if (std::optional<StringRef> obstacle = findObstacle(indexed))
      return op->emitOpError("cannot be tiled: ") << *obstacle;
    TileBuilder tile(b, indexed, offsets, sizes);
    return isa<AtOp>(op) ? tile.buildRead() : tile.buildUpdate();
  }

  /// Fusion is optional, so this fails without a diagnostic.
  FailureOr<TilingResult>
  generateResultTileValue(Operation *op, OpBuilder &b, unsigned number,
                          ArrayRef<OpFoldResult> offsets,
                          ArrayRef<OpFoldResult> sizes) const {
    if (!isOpFusableWithConsumerSlice(op, number, offsets, sizes) ||
        isAtSliceOfLoopCarry(b))
      return failure();
    return getTiledImplementation(op, b, offsets, sizes);
  }

  bool isOpFusableWithConsumerSlice(Operation *op, unsigned,
                                    ArrayRef<OpFoldResult>,
                                    ArrayRef<OpFoldResult>) const {
    return !findObstacle(cast<IndexedOpInterface>(op));
  }

  LogicalResult
  getResultTilePosition(Operation *op, OpBuilder &b, unsigned number,
                        ArrayRef<OpFoldResult> offsets,
                        ArrayRef<OpFoldResult> sizes,
                        SmallVector<OpFoldResult> &resultOffsets,
                        SmallVector<OpFoldResult> &resultSizes) const {
    return getIterationDomainTileFromResultTile(op, b, number, offsets, sizes,
                                                resultOffsets, resultSizes);
  }

  LogicalResult getIterationDomainTileFromResultTile(
      Operation *, OpBuilder &, unsigned, ArrayRef<OpFoldResult> offsets,
      ArrayRef<OpFoldResult> sizes, SmallVectorImpl<OpFoldResult> &loopOffsets,
      SmallVectorImpl<OpFoldResult> &loopSizes) const {
    loopOffsets.assign(offsets.begin(), offsets.end());
    loopSizes.assign(sizes.begin(), sizes.end());
    return success();
  }
};
} // namespace

void iu::registerTilingInterfaceExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, IUDialect *) {
    attachToIndexedOps<TilingModel>(context);
  });
}
