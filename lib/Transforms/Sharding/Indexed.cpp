//===- Indexed.cpp - Reads and updates of sharded tensors -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/Values.h"
#include "Transforms/Sharding/Partitioner.h"
#include "Transforms/Sparse/Keys.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

void Partitioner::rewriteAlongRows(AtOp op, Value shard) {
  TensorBuilder b(op);
  conform(op.getTensorMutable(), shard);
  OpOperand &rows = op.getIndicesMutable()[0];
  size_t rank = getStaticShape(rows.get()).size();
  b.assertThat(
      b.eq(b.getSize(rows.get(), 0), buildExtent(b, *analysis.lookup(shard))),
      "an index and a sharded table differ in their number of rows");
  SmallVector<Value> shape(rank, b.index(1));
  shape.front() = b.getShape(shard).front();
  rows.set(b.generate(shape, [&](ValueRange i) { return toStored(b, i[0]); }));
  for (OpOperand &index : op->getOpOperands().drop_front(2)) {
    ArrayRef<int64_t> extents = getStaticShape(index.get());
    if (extents.size() == rank && extents.front() != 1)
      conform(index, shard);
    else
      requireSame(b, index.get());
  }
}

/// For `table[:, 3]` and `table[table < 0] = 0`.
void Partitioner::rewriteLocal(IndexedOpInterface op) {
  TensorBuilder b(op);
  Value shard = analysis.findSharded(op->getOperands());
  bool hasShardedIndex =
      bool(analysis.findSharded(op.getSubscript().getOperands()));
  if (auto read = dyn_cast<AtOp>(*op); read && hasShardedIndex)
    return rewriteAlongRows(read, shard);
  if (!hasShardedIndex) {
    // A slice that takes all rows may name their number.
    SmallVector<SubscriptItem> items(op.getSubscript().getItems());
    if (!items.empty() && items.front().getKind() == SubscriptItem::Kind::Slice)
      items.front() = SubscriptItem::slice();
    setSubscript(op, Subscript(items));
  }
  requireSameCaptures(b, op);
  conform(op->getOpOperand(0), shard);
  for (Value index : op.getSubscript().getOperands())
    if (!analysis.lookup(index))
      requireSame(b, index);

  auto update = dyn_cast<UpdateOpInterface>(*op);
  if (!update || !update.getValue())
    return;
  OpOperand &value = op->getOpOperands().back();
  ArrayRef<int64_t> shape = getStaticShape(value.get());
  size_t rank =
      op.getSubscript().inferShape(op.getTensor().getType(), nullptr)->size();
  if (!hasShardedIndex && shape.size() == rank && shape.front() != 1)
    conform(value, shard);
  else
    requireSame(b, value.get());
}

/// The keys are read with the subscript of `op` from a tensor of all keys,
/// which fusion never stores. So every index rule and check is that of one
/// process.
Partitioner::Targets Partitioner::findTargets(TensorBuilder &b,
                                              IndexedOpInterface op,
                                              size_t rowRank) {
  Sharding sharding = *analysis.lookup(op.getTensor());
  Access access = {op.getSubscript(), op.getOob(),
                   op.getFlags() & Flags::Absolute};
  SmallVector<int64_t> keyShape(getStaticShape(op.getTensor()).drop_front());
  std::fill(keyShape.end() - rowRank, keyShape.end(), 1);
  for (const KnownTargets &known : knownTargets)
    if (known.block->findAncestorOpInBlock(*op) &&
        known.access.subscript.getItems() == access.subscript.getItems() &&
        known.access.oob == access.oob && known.access.flags == access.flags &&
        known.rowRank == rowRank && known.keyShape == keyShape &&
        ShapedType::isStaticShape(keyShape) &&
        known.sharding.block == sharding.block &&
        known.sharding.rows == sharding.rows &&
        (ShapedType::isStatic(sharding.rows) ||
         known.sharding.table == sharding.table))
      return known.targets;

  SmallVector<Value> shape = b.getShape(op.getTensor());
  shape.front() = buildExtent(b, sharding);
  std::fill(shape.end() - rowRank, shape.end(), b.index(1));
  Value allKeys = b.generate(shape, [&](ValueRange position) {
    return toStored(b, b.linearize(position, shape));
  });
  Value keys = access.read(b, allKeys, b.getI64IntegerAttr(kNoKey));
  if (rowRank != 0) {
    SmallVector<SubscriptItem> items = {SubscriptItem::ellipsis()};
    items.append(rowRank, SubscriptItem::index(0));
    keys = Access::trusted(items).read(b, keys);
  }
  bool isSingle = !isTensor(keys);
  if (isSingle)
    keys = b.full(b.index(1), keys);

  Value numRanks = buildNumRanks(b);
  Value perRow =
      b.max(b.mul(b.product(ArrayRef(shape).drop_front()), sharding.block), 1);
  Value owners = mapIndices(b, keys, [&](ValueRange key) {
    Value owner = b.rem(b.div(key[0], perRow), numRanks);
    return access.oob == OobMode::Drop
               ? b.select(b.eq(key[0], kNoKey), kNoKey, owner)
               : owner;
  });
  Value places = mapIndices(b, keys, [&](ValueRange key) {
    Value row = b.div(b.div(key[0], perRow), numRanks);
    return b.add(b.mul(row, perRow), b.rem(key[0], perRow));
  });
  knownTargets.push_back({op->getBlock(),
                          access,
                          sharding,
                          rowRank,
                          keyShape,
                          {owners, places, isSingle}});
  return knownTargets.back().targets;
}

void Partitioner::rewriteRemote(IndexedOpInterface op) {
  TensorBuilder b(op);
  Value shard = op.getTensor();
  size_t rowRank = countWholeAxes(op);
  auto [owners, places, isSingle] = findTargets(b, op, rowRank);
  SmallVector<Value> shape = b.getShape(owners), own = b.getShape(shard);
  shape.append(own.end() - rowRank, own.end());

  if (auto read = dyn_cast<AtOp>(*op)) {
    auto type = RankedTensorType::get(
        decomposeMixedValues(getAsOpFoldResult(shape)).first,
        getElementTypeOrSelf(shard));
    Value rows =
        FetchOp::create(b, type, shard, places, owners,
                        op.getOob() == OobMode::Drop, read.getFillAttr());
    if (isSingle)
      rows = Access::trusted(SubscriptItem::index(0)).read(b, rows);
    return replace(op, b.castTo(rows, read.getType()));
  }

  requireSameCaptures(b, op);
  if (Value value = cast<UpdateOpInterface>(*op).getValue()) {
    Value rows =
        Access::trusted(SubscriptItem::ellipsis())
            .set(b, b.empty(shape, getElementTypeOrSelf(value)), value);
    op->getOpOperands().back().set(SendOp::create(b, rows, owners));
  }
  Access access =
      selectPlaces(b, shard, SendOp::create(b, places, owners), rowRank);
  setSubscript(op, access.subscript);
  // What one rank promises of its indices does not hold of those of all.
  Flags flags = bitEnumClear(op.getFlags(), Flags::Unique | Flags::Sorted);
  op->setAttr("oob", b.getAttr<OobModeAttr>(access.oob));
  op->setAttr("flags", b.getAttr<FlagsAttr>(flags | access.flags));
}
