//===- OrderToCall.cpp - Sorts as calls of CUB ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders/KernelBody.h"
#include "Codegen/CUDA/Kernels.h"
#include "Codegen/Common/Prepare.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

/// Returns a buffer of `count` point numbers, in the stable order of their
/// keys. `getNumber` gives the number at an offset before the sort.
static Value sortNumbers(IndexBuilder &b, Value count, Type keyType,
                         Value maxKey, function_ref<Value(Value)> getNumber,
                         function_ref<Value(Value)> getKey) {
  Value keys = buildScratch(b, count, keyType);
  Value numbers = buildScratch(b, count, b.getI32Type());
  Value sortedKeys = buildScratch(b, count, keyType);
  Value sortedNumbers = buildScratch(b, count, b.getI32Type());
  buildFill(b, keys, [&](ValueRange i) { return getKey(getNumber(i[0])); });
  buildFill(b, numbers, [&](ValueRange i) -> Value {
    return arith::IndexCastUIOp::create(b, b.getI32Type(), getNumber(i[0]));
  });
  callRuntime(b, "iuCudaSort",
              {buildAddress(b, keys), buildAddress(b, numbers),
               buildAddress(b, sortedKeys), buildAddress(b, sortedNumbers),
               count, b.index(getElementBytes(keys)), maxKey});
  for (Value buffer : {keys, numbers, sortedKeys})
    memref::DeallocOp::create(b, buffer);
  return sortedNumbers;
}

/// Sorts the points of all lines by key, and then by line.
static void sortLines(IndexBuilder &b, OrderOp op, Value count) {
  ValueRange extents = op.getExtents();
  Value lines = b.product(extents.drop_back()), length = extents.back();
  Type keyType = op.getKey().getType();
  auto load = [&](Value numbers, Value offset) -> Value {
    return arith::IndexCastUIOp::create(
        b, b.getIndexType(), memref::LoadOp::create(b, numbers, offset));
  };

  auto getKey = [&](Value number) {
    return KernelBody(op).computeYielded(b, b.delinearize(number, extents))[0];
  };
  Value numbers = sortNumbers(
      b, count, keyType,
      b.index(llvm::maxUIntN(keyType.getIntOrFloatBitWidth())),
      [](Value offset) { return offset; }, getKey);
  if (!isKnownTrue(b.eq(lines, 1))) {
    Value byKey = numbers;
    numbers = sortNumbers(
        b, count, b.getI32Type(), b.sub(lines, 1),
        [&](Value offset) { return load(byKey, offset); },
        [&](Value number) -> Value {
          return arith::IndexCastUIOp::create(b, b.getI32Type(),
                                              b.div(number, length));
        });
    memref::DeallocOp::create(b, byKey);
  }
  buildFill(b, op.getDest(), [&](ValueRange position) -> Value {
    Value number =
        load(numbers, b.linearize(position.take_back(extents.size()), extents));
    Value source =
        arith::IndexCastOp::create(b, b.getI64Type(), b.rem(number, length));
    if (!op.getWithKeys())
      return source;
    Value key = getKey(number);
    if (keyType != source.getType())
      key = arith::ExtUIOp::create(b, source.getType(), key);
    return b.select(b.eq(position.front(), 0), source, key);
  });
  memref::DeallocOp::create(b, numbers);
}

Plan cuda::expandOrder(OrderOp op) {
  IndexBuilder b(op);
  Value count = b.product(op.getExtents());
  b.check(b.le(count, UINT32_MAX), FailureKind::Memory,
          "a sort on the GPU takes fewer than 2^32 keys, but has {}", count);
  if (!isKnownTrue(b.eq(count, 0)))
    b.ifThen(b.ne(count, 0), [&] { sortLines(b, op, count); });
  return {Strategy::Sort, "a radix sort keeps equal keys in order"};
}
