//===- Routes.cpp - Which rows go to which rank ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sharding/Routes.h"

#include "Transforms/Sparse/Keys.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

Value iu::buildExchange(TensorBuilder &b, Cargo cargo, Value list, Value sent,
                        Value received, Value length) {
  SmallVector<Value> shape = b.getShape(list);
  shape.front() = length;
  Value dest = b.empty(shape, getElementTypeOrSelf(list));
  return ExchangeOp::create(b, dest.getType(), list, dest, sent, received,
                            uint64_t(cargo))
      .getResult(0);
}

Value iu::exchangeOneEach(TensorBuilder &b, Cargo cargo, Value list) {
  Value numRanks = buildNumRanks(b);
  Value ones = b.full(numRanks, b.constant(b.getI64Type(), 1));
  return buildExchange(b, cargo, list, ones, ones, numRanks);
}

/// A plain loop takes far less code than a kernel, and ranks are few.
static Value addUp(TensorBuilder &b, Value counts) {
  auto add = [&](Value rank, ValueRange sum) -> TensorBuilder::Values {
    return {
        b.add(sum[0], b.toIndex(tensor::ExtractOp::create(b, counts, rank)))};
  };
  return b.forLoop(0, b.getSize(counts, 0), b.index(0), add).front();
}

Value iu::countByOwner(TensorBuilder &b, Value owners) {
  Value zero = b.constant(b.getI64Type(), 0);
  return selectRows(owners).add(b, b.full(buildNumRanks(b), zero),
                                b.constant(b.getI64Type(), 1));
}

Route Route::fromCounts(TensorBuilder &b, Value sent) {
  Value received = exchangeOneEach(b, Cargo::Counts, sent);
  return {/*order=*/nullptr, sent, received, addUp(b, sent),
          addUp(b, received)};
}

Route Route::get(TensorBuilder &b, Value owners) {
  Route route = fromCounts(b, countByOwner(b, owners));
  Value last = toStored(b, buildNumRanks(b));
  Value keys = b.map(owners, [&](ValueRange owner) -> Value {
    return arith::TruncIOp::create(
        b, b.getI32Type(), arith::MinUIOp::create(b, owner.front(), last));
  });
  Value order = ArgsortOp::create(b, keys, /*axis=*/0);
  route.order = selectFirst(route.numSent).read(b, order);
  return route;
}
