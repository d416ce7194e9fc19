//===- Prefetch.cpp - What the prefetching on the CPU shares --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The hardware prefetches sequential accesses too, but stops at each page and
// whenever a loop pauses. A prefetch cannot fault, so it may run past the end
// of its buffer.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Prefetch.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::iu;

bool iu::mayMissCache(Value buffer, const TargetInfo &target) {
  auto type = cast<MemRefType>(buffer.getType());
  return !type.hasStaticShape() ||
         type.getNumElements() >
             target.coreCacheBytes / getElementBytes(buffer);
}

Value iu::sampleLocality(IndexBuilder &b, Value buffer, Value begin, Value end,
                         const TargetInfo &target,
                         function_ref<Value(Value)> getOffset) {
  constexpr int64_t kSamples = 32, kEnough = 28;
  int64_t reach = target.pageBytes / getElementBytes(buffer);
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

/// Returns whether `coordinate` is computed from a load in a loop.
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
static bool isSequential(scf::ForOp loop, TypedValue<MemRefType> buffer,
                         ValueRange position, const TargetInfo &target) {
  int64_t length = buffer.getType().getShape().back();
  std::optional<APInt> count = loop.getStaticTripCount();
  bool skipsMost =
      count && ShapedType::isStatic(length) &&
      2 * count->getSExtValue() * loop.getConstantStep()->getSExtValue() <
          length;
  // The rows that follow one under a condition may be skipped.
  skipsMost |= count && isa<scf::IfOp>(loop->getParentOp()) &&
               isa<scf::ForOp>(loop->getParentOp()->getParentOp());
  return !skipsMost && mayMissCache(buffer, target) &&
         llvm::none_of(position, isIndirect);
}

void iu::prefetchSequential(IndexBuilder &b, Value buffer, ValueRange position,
                            bool isWrite, const TargetInfo &target) {
  SmallVector<Value> ahead(position);
  ahead.back() = b.add(ahead.back(), target.sequentialPrefetchBytes /
                                         getElementBytes(buffer));
  memref::PrefetchOp::create(b, buffer, ahead, isWrite, /*localityHint=*/3,
                             /*isDataCache=*/true);
}

void iu::prefetchForLater(IndexBuilder &b, Value buffer, ValueRange position) {
  memref::PrefetchOp::create(b, buffer, position, /*isWrite=*/false,
                             /*localityHint=*/2, /*isDataCache=*/true);
}

void iu::prefetchVectorLoop(scf::ForOp loop, const TargetInfo &target) {
  struct Stream {
    Operation *access;
    Value buffer;
    ValueRange position;
    int64_t lanes;
  };
  SmallVector<Stream> streams;
  auto consider = [&](auto access) {
    auto isSame = [&](const Stream &other) {
      return other.buffer == access.getBase() &&
             llvm::equal(other.position, access.getIndices());
    };
    if (int64_t(streams.size()) < target.maxSequentialPrefetches &&
        llvm::none_of(streams, isSame) &&
        isSequential(loop, access.getBase(), access.getIndices(), target))
      streams.push_back({access, access.getBase(), access.getIndices(),
                         access.getVectorType().getNumElements()});
  };
  for (Operation &op : *loop.getBody()) {
    if (auto load = dyn_cast<vector::LoadOp>(op))
      consider(load);
    else if (auto store = dyn_cast<vector::StoreOp>(op);
             store && !store.getNontemporal())
      consider(store);
  }

  for (const Stream &stream : streams) {
    // What lies past a row of a strided buffer may be a gap. So its streams,
    // which each advance more slowly than one alone, share the distance.
    TargetInfo shared = target;
    if (!cast<MemRefType>(stream.buffer.getType()).getLayout().isIdentity())
      shared.sequentialPrefetchBytes /= llvm::count_if(
          streams, [&](const Stream &x) { return x.buffer == stream.buffer; });
    IndexBuilder b(stream.access);
    SmallVector<Value> line = stream.position;
    int64_t step = target.cacheLineBytes / getElementBytes(stream.buffer);
    for (int64_t lane = 0; lane < stream.lanes; lane += step) {
      line.back() = b.add(stream.position.back(), lane);
      prefetchSequential(b, stream.buffer, line,
                         isa<vector::StoreOp>(stream.access), shared);
    }
  }
}
