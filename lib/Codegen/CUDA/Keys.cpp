//===- Keys.cpp - The positions of a scatter's rows, as numbers -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Keys.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

bool Keys::exist(const Rows &rows) {
  return llvm::none_of(rows.combine->getOperands(), [&](Value input) {
    return rows.variesByRow(input) && rows.variesInRow(input);
  });
}

Keys::Keys(Rows &rows) : rows(rows), numRows(rows.countRows()) {
  for (auto [axis, coordinate] : llvm::enumerate(rows.combine.getPosition())) {
    if (!rows.variesByRow(coordinate))
      continue;
    position.push_back(coordinate);
    shape.push_back(rows.b.getSize(rows.op.getDest(), axis));
  }
  conditions =
      llvm::filter_to_vector(rows.combine.getConditions(),
                             [&](Value x) { return rows.variesByRow(x); });
  count = rows.b.product(shape);
}

Value Keys::build(Value row) const {
  IndexBuilder &b = rows.b;
  IRMapping scope;
  rows.bindRow(row, scope);
  Value key = b.linearize(rows.body.compute(b, position, scope), shape);
  return b.select(b.all(rows.body.compute(b, conditions, scope)), key, count);
}

void cuda::forEachChunk(ThreadMapper &mapper, Rows &rows, Value count,
                        int64_t lanes,
                        function_ref<void(Chunk &, Value)> body) {
  IndexBuilder &b = mapper.b;
  Value numChunks = rows.countChunks(lanes);
  mapper.forEach(b.mul(count, numChunks), [&](Value number) {
    SmallVector<Value> pair = b.delinearize(number, {count, numChunks});
    Chunk chunk(rows, lanes, pair[1]);
    body(chunk, pair[0]);
  });
}

void cuda::storeIndex(IndexBuilder &b, Value index, Value buffer,
                      Value offset) {
  memref::StoreOp::create(
      b, arith::IndexCastUIOp::create(b, getElementTypeOrSelf(buffer), index),
      buffer, offset);
}

Value cuda::loadIndex(IndexBuilder &b, Value buffer, Value offset) {
  return arith::IndexCastUIOp::create(
      b, b.getIndexType(), memref::LoadOp::create(b, buffer, offset));
}

Type cuda::getTypeFor(IndexBuilder &b, Value limit) {
  return b.getIntegerType(isKnownTrue(b.inRange(limit, UINT32_MAX)) ? 32 : 64);
}
