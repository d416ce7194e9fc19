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

namespace {
/// Buffers of keys in their stable order, and of the numbers of their points.
struct Sorted {
  void free(IndexBuilder &b) const {
    for (Value buffer : {keys, numbers})
      memref::DeallocOp::create(b, buffer);
  }

  Value keys, numbers;
};
} // namespace

/// `getNumber` gives the number at an offset before the sort.
static Sorted sortNumbers(IndexBuilder &b, Value count, Type keyType,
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
  Sorted{keys, numbers}.free(b);
  return {sortedKeys, sortedNumbers};
}

/// Returns the part of the destination that is specified.
static Value getKeptPart(IndexBuilder &b, OrderOp op) {
  Value dest = op.getDest();
  if (!op.getKeep())
    return dest;
  SmallVector<OpFoldResult> sizes = memref::getMixedSizes(b, b.getLoc(), dest);
  sizes.back() =
      getAsOpFoldResult(b.min(op.getExtents().back(), *op.getKeep()));
  SmallVector<OpFoldResult> zeros(sizes.size(), b.getIndexAttr(0)),
      ones(sizes.size(), b.getIndexAttr(1));
  return memref::SubViewOp::create(b, dest, zeros, sizes, ones);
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
  Sorted sorted = sortNumbers(
      b, count, keyType,
      b.index(llvm::maxUIntN(keyType.getIntOrFloatBitWidth())),
      [](Value offset) { return offset; }, getKey);
  bool isOneLine = isKnownTrue(b.eq(lines, 1));
  if (!isOneLine) {
    Sorted byKey = sorted;
    sorted = sortNumbers(
        b, count, b.getI32Type(), b.sub(lines, 1),
        [&](Value offset) { return load(byKey.numbers, offset); },
        [&](Value number) -> Value {
          return arith::IndexCastUIOp::create(b, b.getI32Type(),
                                              b.div(number, length));
        });
    byKey.free(b);
  }
  buildFill(b, getKeptPart(b, op), [&](ValueRange position) -> Value {
    Value offset = b.linearize(position.take_back(extents.size()), extents);
    Value number = load(sorted.numbers, offset);
    Value source =
        arith::IndexCastOp::create(b, b.getI64Type(), b.rem(number, length));
    if (!op.getWithKeys())
      return source;
    Value key = isOneLine ? memref::LoadOp::create(b, sorted.keys, offset)
                          : getKey(number);
    if (keyType != source.getType())
      key = arith::ExtUIOp::create(b, source.getType(), key);
    return b.select(b.eq(position.front(), 0), source, key);
  });
  sorted.free(b);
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
