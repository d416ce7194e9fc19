//===- Streams.cpp - Prefetching for consecutive accesses -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Hardware finds these streams too, but stops at each page and whenever a loop
// pauses. A prefetch cannot fault, so it may run past the end of its buffer.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Vector/Streams.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::iu;

/// A buffer up to this size is taken to be in cache.
static constexpr int64_t kCachedBytes = 1 << 20;
static constexpr int64_t kBytesAhead = 2048;
/// Hardware tracks few streams at once.
static constexpr size_t kMaxStreams = 8;

bool iu::mayMissCache(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  return !type.hasStaticShape() ||
         type.getNumElements() > kCachedBytes / getElementBytes(buffer);
}

Value iu::isLocal(IndexBuilder &b, Value buffer, Value begin, Value end,
                  function_ref<Value(Value)> getOffset) {
  constexpr int64_t kSamples = 32, kEnough = 28, kCloseBytes = 4096;
  int64_t reach = kCloseBytes / getElementBytes(buffer);
  Value last = b.sub(end, 1), gap = b.div(b.sub(last, begin), kSamples);
  auto visit = [&](Value sample, ValueRange count) -> IndexBuilder::Values {
    Value number = b.add(begin, b.mul(sample, gap));
    Value offset = getOffset(number);
    Value step = b.sub(getOffset(b.min(b.add(number, 1), last)), offset);
    return {b.add(count.front(),
                  b.toIndex(b.inRange(b.add(step, reach), 2 * reach)))};
  };
  return b.le(kEnough, b.forLoop(0, kSamples, b.index(0), visit).front());
}

/// Returns whether data chooses `coordinate`, so that the next row is anywhere.
static bool isIndirect(Value coordinate) {
  BackwardSliceOptions options;
  options.inclusive = options.omitBlockArguments = true;
  options.filter = [&](Operation *op) {
    return op->getParentOfType<scf::ForOp>() && op->getNumRegions() == 0;
  };
  SetVector<Operation *> slice;
  return isa<OpResult>(coordinate) &&
         (failed(getBackwardSlice(coordinate, &slice, options)) ||
          llvm::any_of(slice, llvm::IsaPred<memref::LoadOp>));
}

/// Returns whether the memory past this access is likely to be needed soon.
static bool isStream(scf::ForOp loop, TypedValue<MemRefType> buffer,
                     ValueRange position) {
  int64_t length = buffer.getType().getShape().back();
  std::optional<APInt> count = loop.getStaticTripCount();
  bool skipsMost =
      count && ShapedType::isStatic(length) &&
      2 * count->getSExtValue() * loop.getConstantStep()->getSExtValue() <
          length;
  return !skipsMost && mayMissCache(buffer) &&
         llvm::none_of(position, isIndirect);
}

void iu::prefetchStream(IndexBuilder &b, Value buffer, ValueRange position,
                        bool isWrite) {
  SmallVector<Value> ahead(position);
  ahead.back() = b.add(ahead.back(), kBytesAhead / getElementBytes(buffer));
  memref::PrefetchOp::create(b, buffer, ahead, isWrite, /*localityHint=*/3,
                             /*isDataCache=*/true);
}

void iu::prefetchStreams(scf::ForOp loop) {
  SmallVector<std::pair<Value, ValueRange>> streams;
  auto consider = [&](auto access, bool isWrite) {
    auto [buffer, position] =
        std::pair(access.getBase(), ValueRange(access.getIndices()));
    auto isSame = [&](const auto &stream) {
      return stream.first == access.getBase() &&
             llvm::equal(stream.second, access.getIndices());
    };
    if (streams.size() == kMaxStreams || llvm::any_of(streams, isSame) ||
        !isStream(loop, buffer, position))
      return;
    streams.emplace_back(buffer, position);
    IndexBuilder b(access);
    prefetchStream(b, buffer, position, isWrite);
  };
  for (Operation &op : *loop.getBody()) {
    if (auto load = dyn_cast<vector::LoadOp>(op))
      consider(load, /*isWrite=*/false);
    else if (auto store = dyn_cast<vector::StoreOp>(op);
             store && !store.getNontemporal())
      consider(store, /*isWrite=*/true);
  }
}
