//===- Bitmap.cpp - Numbers the distinct keys of a small range ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Common/Bitmap.h"

#include "Transforms/Common/Access.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr int64_t kWordBits = 64;
static constexpr int64_t kMaxBitsPerKey = 32;

static Value getBit(TensorBuilder &b, Value key) {
  return b.createOrFold<arith::IndexCastOp>(b.getI64Type(),
                                            b.rem(key, kWordBits));
}

Bitmap::Bitmap(TensorBuilder &b, Value size, Value greatest,
               TensorBuilder::Body getKey)
    : b(b), lastWord(b.div(greatest, kWordBits)) {
  Value zero = b.constant(b.getI64Type(), 0);
  Value one = b.constant(b.getI64Type(), 1);
  Value places = b.generate(
      size, [&](ValueRange i) { return b.div(getKey(i), kWordBits); });
  Value bits = b.generate(size, [&](ValueRange i) -> Value {
    return arith::ShLIOp::create(b, one, getBit(b, getKey(i)));
  });
  words =
      Access::trusted(SubscriptItem::index(places))
          .update(b, OperationName(OrOp::getOperationName(), b.getContext()),
                  b.full(b.add(lastWord, 1), zero), bits);
  Value counts = b.map(words, [&](ValueRange word) -> Value {
    return math::CtPopOp::create(b, word[0]);
  });
  totals = CumsumOp::create(b, counts, /*axis=*/0);
}

Value Bitmap::pays(TensorBuilder &b, Value size, Value greatest) {
  return b.inRange(b.div(greatest, kMaxBitsPerKey), size);
}

Value Bitmap::countBelow(Value key) const {
  Value place = b.div(key, kWordBits);
  Value word = tensor::ExtractOp::create(b, words, place);
  Value notBelow = arith::ShRUIOp::create(b, word, getBit(b, key));
  Value total = tensor::ExtractOp::create(b, totals, place);
  return b.sub(total, math::CtPopOp::create(b, notBelow));
}

Value Bitmap::countAll() const {
  return tensor::ExtractOp::create(b, totals, lastWord);
}
