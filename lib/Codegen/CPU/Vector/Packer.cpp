//===- Packer.cpp - Packing flagged elements in vectors -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Vector/Packer.h"

#include "Codegen/CPU/Prefetch.h"
#include "Codegen/CPU/Threads/Tasks.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr int64_t kLanes = 8;
static constexpr int64_t kNumMasks = 1 << kLanes;

static VectorType getLanes(Type element) {
  return VectorType::get(kLanes, element);
}

Packer::Packer(IndexBuilder &b, int64_t blockSize)
    : b(b), blockSize(blockSize), flags(allocate(b.getI8Type())),
      table(allocateOnStack(b, kNumMasks, b.getIndexType())) {
  // The bytes of `table[mask]` list the set bits of `mask`: 0b101 gives 0, 2.
  // That is `table[mask / 2]` plus 1 in each byte, after a 0 if `mask` is odd.
  constexpr int64_t kOnes = 0x0101010101010101;
  memref::StoreOp::create(b, b.index(0), table, b.index(0));
  b.forLoop(1, kNumMasks, 1, [&](Value mask) {
    Value lanes =
        b.add(memref::LoadOp::create(b, table, b.div(mask, 2)), kOnes);
    memref::StoreOp::create(
        b, arith::ShLIOp::create(b, lanes, b.mul(b.rem(mask, 2), 8)), table,
        mask);
  });
}

bool Packer::canPack(Type type) {
  return type.isIndex() || (type.isIntOrFloat() &&
                            llvm::is_contained({8U, 16U, 32U, 64U},
                                               type.getIntOrFloatBitWidth()));
}

int64_t Packer::getBufferSize() const { return blockSize + kLanes; }

Value Packer::allocate(Type element) {
  return allocateOnStack(b, getBufferSize(), element);
}

void Packer::setFlag(Value offset, Value flag) {
  memref::StoreOp::create(b, arith::ExtUIOp::create(b, b.getI8Type(), flag),
                          flags, offset);
}

Value Packer::packWith(Value size, Value begin,
                       function_ref<void(Value, Value, Value)> store) {
  // Multiplying by this gathers the lowest bit of each byte in the top byte.
  constexpr int64_t kGatherBits = 0x0102040810204080;
  VectorType bytes = getLanes(b.getI8Type());
  VectorType word = VectorType::get(1, b.getI64Type());
  Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(bytes));
  vector::StoreOp::create(b, zeros, flags, size);
  auto visit = [&](Value group, ValueRange count) -> IndexBuilder::Values {
    Value first = b.mul(group, kLanes);
    Value bits = vector::BitCastOp::create(
        b, word, vector::LoadOp::create(b, bytes, flags, first));
    bits = b.mul(b.toIndex(vector::ExtractOp::create(b, bits, 0)), kGatherBits);
    Value mask = arith::ShRUIOp::create(b, bits, b.index(64 - kLanes));

    Value entry = arith::IndexCastOp::create(
        b, b.getI64Type(), memref::LoadOp::create(b, table, mask));
    Value lanes = vector::BitCastOp::create(
        b, bytes, vector::BroadcastOp::create(b, word, entry));
    store(first, lanes, count.front());
    return {b.add(count.front(), math::CtPopOp::create(b, mask).getResult())};
  };
  return b.forLoop(0, b.ceilDiv(size, kLanes), begin, visit).front();
}

Value Packer::permute(Value buffer, Value first, Value lanes) {
  // LLVM turns these extractions into one permutation. The lane numbers are
  // masked, since an unused byte of a table entry may be `kLanes`.
  VectorType type = getLanes(getElementTypeOrSelf(buffer));
  Value source = vector::LoadOp::create(b, type, buffer, first);
  VectorType words = getLanes(b.getI32Type());
  lanes = b.both(arith::ExtUIOp::create(b, words, lanes),
                 arith::ConstantOp::create(
                     b, DenseElementsAttr::get(words, int32_t(kLanes - 1))));
  SmallVector<Value> elements;
  for (int64_t i : llvm::seq(kLanes)) {
    Value lane = arith::IndexCastUIOp::create(
        b, b.getIndexType(), vector::ExtractOp::create(b, lanes, i));
    elements.push_back(vector::ExtractOp::create(b, source, lane));
  }
  return vector::FromElementsOp::create(b, type, elements);
}

Value Packer::pack(Value size, ValueRange buffers) {
  return packWith(size, b.index(0), [&](Value first, Value lanes, Value next) {
    for (Value buffer : buffers)
      vector::StoreOp::create(b, permute(buffer, first, lanes), buffer, next);
  });
}

Value Packer::packInto(Value size, Value buffer, Value dest, Value begin,
                       const TargetInfo &target) {
  return packWith(size, begin, [&](Value first, Value lanes, Value next) {
    prefetchSequential(b, dest, next, /*isWrite=*/true, target);
    vector::StoreOp::create(b, permute(buffer, first, lanes), dest, next);
  });
}

Value Packer::listFlagged(Value size, Value buffer) {
  VectorType type = getLanes(getElementTypeOrSelf(buffer));
  return packWith(size, b.index(0), [&](Value first, Value lanes, Value next) {
    Value base = vector::BroadcastOp::create(
        b, type, arith::IndexCastUIOp::create(b, type.getElementType(), first));
    Value offsets =
        b.add(base, arith::ExtUIOp::create(b, type, lanes).getResult());
    vector::StoreOp::create(b, offsets, buffer, next);
  });
}
