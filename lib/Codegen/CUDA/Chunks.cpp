//===- Chunks.cpp - A scatter's rows, in pieces of 16 bytes ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The runtime aligns every buffer to 16 bytes. So a chunk is aligned in a
// buffer of identity layout if the lanes divide the extent of its last axis.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Chunks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

//===----------------------------------------------------------------------===//
// Rows
//===----------------------------------------------------------------------===//

Rows::Rows(IndexBuilder &b, ScatterOp op, bool isUnique)
    : b(b), op(op), combine(op.getCombineOp()), body(op) {
  for (unsigned loop : llvm::seq<unsigned>(op.getExtents().size())) {
    bool isIndex = !isUnique && llvm::is_contained(op.getIndexLoops(), loop);
    (isIndex ? indexLoops : windowLoops).push_back(loop);
  }
  for (auto load : op.getBody().getOps<memref::LoadOp>())
    if (isContiguous(load.getMemRef(), load.getIndices()))
      contiguousLoads.push_back(load);
}

bool Rows::variesByRow(Value value) const {
  return body.variesWith(value, indexLoops);
}

bool Rows::variesInRow(Value value) const {
  return body.variesWith(value, windowLoops);
}

bool Rows::variesByLane(Value value) const {
  return body.getLoops(value).test(windowLoops.back());
}

bool Rows::isContiguous(Value buffer, ValueRange position) const {
  auto type = cast<MemRefType>(buffer.getType());
  Type element = type.getElementType();
  return !windowLoops.empty() && !position.empty() &&
         type.getLayout().isIdentity() && element.isIntOrFloat() &&
         element.getIntOrFloatBitWidth() % 8 == 0 &&
         buffer.getParentRegion()->isProperAncestor(&op.getBody()) &&
         position.back() == body.getCoordinate(windowLoops.back()) &&
         llvm::none_of(position.drop_back(),
                       [&](Value index) { return variesByLane(index); });
}

int64_t Rows::getMaxLanes() const {
  if (!isContiguous(op.getDest(), combine.getPosition()))
    return 1;
  return kChunkBytes / getElementBytes(op.getDest());
}

Value Rows::buildDivides(int64_t lanes) {
  auto getLastSize = [&](Value buffer) {
    return b.getSize(buffer, cast<MemRefType>(buffer.getType()).getRank() - 1);
  };
  Value extent = op.getExtents()[windowLoops.back()];
  // A chunk is stored whole, so even its unselected lanes must be in bounds.
  Value divides = b.le(extent, getLastSize(op.getDest()));
  SmallVector<Value> sizes = {extent, getLastSize(op.getDest())};
  for (Operation *load : contiguousLoads)
    sizes.push_back(getLastSize(load->getOperand(0)));
  for (Value size : sizes)
    divides = b.both(b.eq(b.rem(size, lanes), 0), divides);
  return divides;
}

void Rows::emitWithLanes(int64_t lanes, function_ref<void(int64_t)> wide,
                         function_ref<void()> narrow) {
  Value divides = lanes > 1 ? buildDivides(lanes) : b.boolean(false);
  if (isZeroInteger(divides))
    return narrow();
  b.ifThen(divides, [&] { wide(lanes); }, narrow);
}

Value Rows::countRows() { return b.product(body.getExtents(indexLoops)); }

Value Rows::countChunks(int64_t lanes) {
  return b.div(b.product(body.getExtents(windowLoops)), lanes);
}

void Rows::bindRow(Value number, IRMapping &scope) {
  body.bindNumber(b, indexLoops, number, scope);
}

//===----------------------------------------------------------------------===//
// Chunk
//===----------------------------------------------------------------------===//

Chunk::Chunk(Rows &rows, int64_t lanes, Value number)
    : rows(rows), b(rows.b), lanes(lanes), numberInRow(number) {
  SmallVector<Value> extents = rows.body.getExtents(rows.windowLoops);
  if (lanes > 1)
    extents.back() = b.div(extents.back(), lanes);
  SmallVector<Value> point = b.delinearize(number, extents);
  if (lanes > 1)
    first = b.mul(point.pop_back_val(), lanes);
  rows.body.bind(ArrayRef(rows.windowLoops).take_front(point.size()), point,
                 scope);
}

void Chunk::ifSelected(function_ref<void()> body) {
  SmallVector<Value> shared =
      llvm::filter_to_vector(rows.combine.getConditions(), [&](Value x) {
        return rows.body.isComputable(x, scope);
      });
  b.ifThen(b.all(rows.body.compute(b, shared, scope)), body);
}

SmallVector<Value> Chunk::computePosition() {
  ValueRange position = rows.combine.getPosition();
  SmallVector<Value> computed =
      rows.body.compute(b, position.drop_back(first ? 1 : 0), scope);
  if (first)
    computed.push_back(first);
  return computed;
}

static llvm::Align getAlignment(Value buffer, int64_t lanes) {
  return llvm::Align(std::min(kChunkBytes, lanes * getElementBytes(buffer)));
}

Chunk::Lanes Chunk::load(Value buffer, ValueRange position) {
  if (!first)
    return {memref::LoadOp::create(b, buffer, position)};
  Value vector = vector::LoadOp::create(
      b, VectorType::get(lanes, getElementTypeOrSelf(buffer)), buffer, position,
      /*nontemporal=*/false, getAlignment(buffer, lanes));
  return llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) -> Value {
    return vector::ExtractOp::create(b, vector, lane);
  });
}

Chunk::Lanes Chunk::load() {
  return load(rows.op.getDest(), computePosition());
}

void Chunk::store(const Lanes &elements) {
  Value dest = rows.op.getDest();
  SmallVector<Value> position = computePosition();
  if (!first) {
    memref::StoreOp::create(b, elements.front(), dest, position);
    return;
  }
  Type type = VectorType::get(lanes, elements.front().getType());
  vector::StoreOp::create(b, vector::FromElementsOp::create(b, type, elements),
                          dest, position, /*nontemporal=*/false,
                          getAlignment(dest, lanes));
}

SmallVector<IRMapping> Chunk::getLaneScopes(ValueRange wanted) {
  rows.body.hoist(b, wanted, scope);
  SmallVector<IRMapping> scopes(lanes, scope);
  if (!first)
    return scopes;
  Value coordinate = rows.body.getCoordinate(rows.windowLoops.back());
  for (auto [lane, own] : llvm::enumerate(scopes))
    own.map(coordinate, b.add(first, lane));
  for (Operation *op : rows.body.getSlice(wanted)) {
    if (!llvm::is_contained(rows.contiguousLoads, op))
      continue;
    auto scalar = cast<memref::LoadOp>(op);
    SmallVector<Value> position =
        rows.body.compute(b, scalar.getIndices().drop_back(), scope);
    position.push_back(first);
    for (auto [own, element] :
         llvm::zip_equal(scopes, load(scalar.getMemRef(), position)))
      own.map(scalar.getResult(), element);
  }
  return scopes;
}

Chunk::Lanes Chunk::compute(Value value) {
  Lanes values;
  for (IRMapping &own : getLaneScopes(value))
    values.push_back(rows.body.compute(b, value, own));
  return values;
}

Chunk::Lanes Chunk::combine(const Lanes &old) {
  SmallVector<Value> conditions =
      llvm::filter_to_vector(rows.combine.getConditions(), [&](Value x) {
        return !rows.body.isComputable(x, scope);
      });
  Lanes elements;
  for (auto [own, element] :
       llvm::zip_equal(getLaneScopes(getInputs(rows.combine)), old)) {
    auto apply = [&, &own = own, element = element] {
      return rows.body.computeCombined(b, element, own);
    };
    elements.push_back(
        b.ifElse(b.all(rows.body.compute(b, conditions, own)), apply, element));
  }
  return elements;
}

Value Chunk::combineWith(Value old, ValueRange values, ValueRange known) const {
  IRMapping own = scope;
  own.map(values, known);
  return rows.body.computeCombined(b, old, own);
}

SmallVector<Value> Chunk::computeAll(ValueRange values) {
  SmallVector<Value> all;
  for (IRMapping &own : getLaneScopes(values))
    all.append(rows.body.compute(b, values, own));
  return all;
}
